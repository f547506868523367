"""A student's targets: its teacher's softened outputs for the training rows."""

import numpy as np

from pathcoder.deploy.assembly import Assembly
from pathcoder.deploy.part import Part
from pathcoder.methods.combine import combine
from pathcoder.nn.network import in_batches
from pathcoder.nn.trainer import Examples
from pathcoder.runner.apprentice import Apprentice
from pathcoder.support.arrays import Floats, Ints, positions

#: A row keeps this many of the teacher's likeliest classes, which bounds the memory.
_KEPT = 32
#: The label's share of a target. It keeps a rare class that the teacher has not learnt.
_LABEL_SHARE = 0.2


def taught(apprentice: Apprentice, training: Examples, classes: list[str]) -> Examples:
    """`training` with soft labels over `classes`. The teacher's answer is the mean of its members'."""
    member, corpus, parts = apprentice.member, apprentice.design.corpus, dict[str, Part]()
    needed = apprentice.plan.networks(*member.inputs)
    for other in needed:
        parts[other.name] = apprentice.part(apprentice.input(other.name), [parts[name] for name in other.inputs])
    teacher = Assembly(parts, {other.name: other.inputs for other in needed})
    columns = positions(classes, parts[member.inputs[0]].classes[member.task])

    def soften(rows: Ints) -> list[Ints | Floats]:
        outputs = teacher.score(corpus, rows)
        mean = combine("average", (outputs[name][member.task] for name in member.inputs)).probabilities
        shares = np.where(columns >= 0, mean[:, columns], 0) ** (1 / apprentice.definition.temperature) + 1e-12
        kept = np.argsort(-shares, axis=1, kind="stable")[:, :_KEPT]
        shares = np.take_along_axis(shares, kept, axis=1)
        return [kept.astype(np.int32), (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)]

    batches = []
    for _, batch in in_batches(soften, training.rows, apprentice.group):
        apprentice.pause()
        batches.append(batch)
    kept, shares = map(np.concatenate, zip(*batches, strict=True))
    labels = np.hstack([training.labels, kept], dtype=np.int32)
    weights = np.hstack([np.full((len(shares), 1), _LABEL_SHARE), (1 - _LABEL_SHARE) * shares], dtype=np.float32)
    return Examples(training.rows, labels[:, None], weights[:, None])

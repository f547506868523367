"""Members with generated outputs and no weights, for measuring `gather` and `report` without training."""

import numpy as np
from scipy.special import log_softmax

from pathcoder.corpus.task_data import PREDICTED, TaskData
from pathcoder.learners.predictor import Output
from pathcoder.runner import memberfile
from pathcoder.runner.folder import MEMBER, RunFolder
from pathcoder.study.design import Design
from pathcoder.study.plan import Member
from pathcoder.support.hashing import derive_seed

#: Each class has this many ready-made outputs, from the least sure to the surest.
_LEVELS = 32
_REPORTS_A_BLOCK = 4096


def generate_members(folder: RunFolder) -> None:
    """Write those that are missing. Members that answer alone share one file for each task and fold."""
    manifest = folder.read_manifest()
    design, first = Design(manifest.job, folder.open_corpus(manifest)), dict[tuple[str, str], Member]()
    for member in folder.untrained(manifest.plan):
        like = member if member.full_outputs else first.setdefault((member.task, member.fold), member)
        if like is member:
            _generate(folder, member, design.data(member.fold, member.task))
        else:
            folder.member(member.name).hardlink_to(folder.member(like.name))


def _generate(folder: RunFolder, member: Member, data: TaskData) -> None:
    """About three answers in four are right, and the surer ones more often."""
    random, classes = np.random.default_rng(derive_seed(member.name)), len(data.classes)
    logits = random.standard_normal((_LEVELS, classes, classes), np.float32)
    logits += np.linspace(5, 13, _LEVELS, dtype=np.float32)[:, None, None] * np.eye(classes, dtype=np.float32)
    ready = Output.of(log_softmax(logits.reshape(-1, classes), axis=1))
    usual = data.learnable("train")[1]
    with MEMBER.create(folder.member(member.name)) as file:
        file.attrs.update(full_outputs=member.full_outputs, device="CPU", device_seconds=0.0)
        for part in PREDICTED:
            rows = data.rows(part)
            truth, levels = data.places(rows), random.integers(_LEVELS, size=len(rows))
            right = (truth >= 0) & (random.random(len(rows)) < 0.5 + 0.5 * levels / _LEVELS)
            chosen = levels * classes + np.where(right, truth, random.choice(usual, len(rows)))
            for start in range(0, len(rows), _REPORTS_A_BLOCK):
                block = slice(start, start + _REPORTS_A_BLOCK)
                output = Output(ready.log_probabilities[chosen[block]], ready.predicted[chosen[block]])
                memberfile.write_output(file, member.task, part, rows, rows[block], output)
        memberfile.write_context(file, member.task, data, lambda _: 0.0)

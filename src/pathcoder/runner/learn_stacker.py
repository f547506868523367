"""Training the MLP over an ensemble's outputs."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from pathcoder.codes.iccc import SUBGROUPS
from pathcoder.corpus.task_data import PREDICTED, union
from pathcoder.deploy.stored import Stored
from pathcoder.methods.combine import Output
from pathcoder.nn.mlp import MLP, Features
from pathcoder.nn.network import in_batches
from pathcoder.runner.apprentice import Apprentice, Trained
from pathcoder.runner.learn_textcnn import examples
from pathcoder.runner.stack_input import StackInput
from pathcoder.study.fine_tuning import widened_stacker
from pathcoder.support.arrays import Floats


def learn_stacker(apprentice: Apprentice, scratch: IO[bytes]) -> Trained:
    """`scratch` must stay open for as long as the result scores rows."""
    member, corpus, settings = apprentice.member, apprentice.design.corpus, apprentice.design.job.stacker
    task, data = member.task, apprentice.data(member.task)
    if apprentice.plan.by_name[member.inputs[0]].kind == "recode":
        data = data.knowing(SUBGROUPS)
    training, stopping = examples([data], "train"), examples([data], "validation")
    if settings.rows == "validation":
        stops = corpus.patient_keys[stopping.rows] % np.uint64(4) == 0
        stops &= not stops.all()
        training, stopping = (stopping.take(np.flatnonzero(chosen)) for chosen in (~stops, stops))
    rows = union([training.rows, *map(data.rows, PREDICTED)])

    def log_probabilities(name: str) -> Iterator[Floats]:
        part = apprentice.part(apprentice.input(name))
        batches = in_batches(lambda own: [part.score(corpus, own, ())[task].log_probabilities], rows, apprentice.group)
        for _, (scores,) in batches:
            apprentice.pause()
            yield scores

    features = StackInput(scratch, rows, len(member.inputs), len(data.classes))
    features.fill(map(log_probabilities, member.inputs))
    if apprentice.base:
        network = MLP.from_weights(widened_stacker(apprentice.base, data.codes), settings.dropout)
    else:
        widths = settings.widths(len(member.inputs) * len(data.classes), len(data.classes))
        network = MLP(widths, settings.dropout, apprentice.seed("weights"))
    inputs: Features = features
    apprentice.fit(network, inputs, [(training, stopping)])
    stored = Stored("stacker", {task: data.codes}, [], network.get_weights())
    return Trained(
        stored,
        stored.classes,
        lambda own: {task: Output.of(network.log_probabilities(features, own)[0])},
        apprentice.vocabulary((task,)),
    )

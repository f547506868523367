"""The stacker: an MLP over an ensemble's outputs."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field, PositiveInt

from pathcoder.corpus.labels import Task
from pathcoder.corpus.task_data import PREDICTED, union
from pathcoder.learners.context import FitContext
from pathcoder.learners.learner import Cost, Learner, MemberSpec, Size
from pathcoder.learners.networks import network_cost, train_network, widen_output
from pathcoder.learners.predictor import MemberScores, Predictor, Reports, Runtime
from pathcoder.learners.stack_input import StackInput, stacker_features
from pathcoder.learners.state import ModelState
from pathcoder.learners.targets import Targets, examples
from pathcoder.support.arrays import Floats, State, positions
from pathcoder.support.settings import Settings

if TYPE_CHECKING:
    from pathcoder.nn.frozen import FrozenMLP
    from pathcoder.nn.mlp import MLP


class StackerSettings(Settings):
    """The `[stacker]` table of a job. It trains by the `[train]` table."""

    #: The rows that train it. With "validation", a quarter of those patients decide when to stop instead.
    rows: Literal["training", "validation"] = "training"
    #: By default the published 4,000 and 3,000 for 7,740 inputs, and in proportion for other sizes.
    hidden: tuple[PositiveInt, ...] | None = Field(default=None, min_length=1)
    dropout: float = Field(default=0.5, ge=0, lt=1)

    def widths(self, inputs: int, classes: int) -> list[int]:
        """The size of every layer, from the input to the output."""
        return [inputs, *(self.hidden or (max(round(inputs * width / 7740), 64) for width in (4000, 3000))), classes]


class StackerPredictor(Predictor):
    def __init__(
        self, network: "MLP | FrozenMLP", classes: Mapping[Task, list[str]], kept: StackInput | None = None
    ) -> None:
        self._network, self.classes, self._kept, self.has_inputs = network, classes, kept, kept is not None

    def score(self, reports: Reports, inputs: Sequence[MemberScores]) -> dict[Task, Floats]:
        [task] = self.classes
        if self._kept:
            return {task: self._network.log_probabilities(self._kept, reports.rows)[0]}
        features = stacker_features(np.hstack([member.outputs[task].log_probabilities for member in inputs]))
        return {task: self._network.log_probabilities(features.__getitem__, np.arange(len(reports)))[0]}

    def state(self) -> ModelState:
        return ModelState(self.classes, [], self._network.get_weights())


class StackerLearner(Learner[StackerSettings]):
    name = "stacker"
    Settings = StackerSettings
    reads = ("members",)
    supports = ("phases", "teacher", "fine-tuning")

    def cost(self, spec: MemberSpec[StackerSettings], size: Size) -> Cost:
        width = size.inputs * size.classes
        weights = sum(before * after for before, after in pairwise(spec.settings.widths(width, size.classes)))
        seconds = size.inputs * size.training_tokens * size.predict_seconds_a_token
        seconds += 6 * size.epochs * size.training_reports * weights / size.operations_a_second
        scratch = 2 * (size.training_reports + size.scored_reports) * width
        return network_cost(seconds, weights)._replace(scratch_bytes=scratch)

    def fit(self, context: FitContext[StackerSettings]) -> Predictor:
        from pathcoder.nn.mlp import MLP

        settings, [task], [first, *_] = context.spec.settings, context.spec.tasks, context.inputs
        data = context.data(task).knowing(context.graph([first])[first].predictor.classes[task])
        training, stopping = examples([data], "train"), examples([data], "validation")
        if settings.rows == "validation":
            stops = context.corpus.patient_keys[stopping.rows] % np.uint64(4) == 0
            stops &= not stops.all()
            training, stopping = (stopping.take(np.flatnonzero(chosen)) for chosen in (~stops, stops))
        rows = union([training.rows, *map(data.rows, PREDICTED)])

        def log_probabilities(name: str) -> Iterator[Floats]:
            graph = context.graph([name])  # memory holds one member at a time
            for [scores] in context.in_batches(lambda own: [graph.score(own)[name].outputs[task][0]], rows):
                yield scores

        features = StackInput(context.scratch(), rows, len(context.inputs), len(data.classes))
        features.fill(map(log_probabilities, context.inputs))
        if context.base:
            network = MLP.from_weights(widened(context.base, data.codes), settings.dropout)
        else:
            widths = settings.widths(len(context.inputs) * len(data.classes), len(data.classes))
            network = MLP(widths, settings.dropout, context.seed("weights"))
        train_network(context, network, features.__call__, [Targets(training, stopping)])
        return StackerPredictor(network, {task: data.codes}, features)

    def load(self, state: ModelState, runtime: Runtime) -> Predictor:
        if runtime.cores:
            from pathcoder.nn.frozen import FrozenMLP  # Numba is slow to import

            return StackerPredictor(FrozenMLP(state.values), state.classes)
        runtime.device()
        from pathcoder.nn.mlp import MLP

        return StackerPredictor(MLP.from_weights(state.values), state.classes)


def widened(base: ModelState, classes: Sequence[str]) -> State:
    """The members' outputs for a new code start with no say."""
    state, [codes] = dict(base.values), base.classes.values()
    places, first = positions(classes, codes), state["layer_0"]
    by_member = first.reshape(-1, len(codes), first.shape[1])
    state["layer_0"] = (by_member[:, places] * (places >= 0)[:, None]).reshape(-1, first.shape[1])
    widen_output(state, f"layer_{len(state) // 2 - 1}", places)
    return state

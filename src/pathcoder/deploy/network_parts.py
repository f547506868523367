"""The parts of a model that are networks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathcoder.codes.iccc import SUBGROUPS
from pathcoder.corpus.labels import ICDO_TASKS, Task
from pathcoder.corpus.vocabulary import Vocabulary
from pathcoder.deploy.part import Evidence, Outputs, Part
from pathcoder.deploy.stored import Stored
from pathcoder.methods.combine import Output
from pathcoder.methods.recode import Recoder
from pathcoder.nn.batch import Texts
from pathcoder.nn.convpool import Kernel
from pathcoder.nn.mlp import MLP, stacker_features
from pathcoder.nn.settings import ModelSettings
from pathcoder.nn.textcnn import TextCNN
from pathcoder.support.arrays import Floats, Ints
from pathcoder.text.tokenized import Tokenized


class Engine(NamedTuple):
    """What a part needs besides its stored state."""

    network: ModelSettings
    kernel: Kernel


class CnnPart(Part):
    def __init__(self, stored: Stored, engine: Engine) -> None:
        super().__init__(stored)
        self._heads, self._words = stored.classes, stored.words
        self._network = TextCNN.from_weights(engine.network, stored.state, engine.kernel)
        self._last: tuple[Tokenized, Texts] | None = None

    def score(self, reports: Tokenized, rows: Ints, inputs: Sequence[Outputs]) -> Outputs:
        heads = self._network.log_probabilities(self._texts(reports), rows)
        return {task: Output.of(head) for task, head in zip(self._heads, heads, strict=True)}

    def evidence(self, reports: Tokenized, rows: Ints, task: Task, codes: Sequence[str]) -> list[Evidence]:
        """A filter's winning window gets its whole term in the code's logit, less the mean over the codes."""
        if task not in self._heads:
            return super().evidence(reports, rows, task, codes)
        features, starts, ends = self._network.windows(self._texts(reports), rows)
        head = self._network.variables[f"head_{list(self._heads).index(task)}"].numpy()
        towards = dict(zip(self._heads[task], (head - head.mean(axis=1, keepdims=True)).T, strict=True))
        terms = (row * towards.get(code, 0) for row, code in zip(features, codes, strict=True))
        return [_by_span(*report) for report in zip(starts, ends, terms, strict=True)]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self._words)}

    def _texts(self, reports: Tokenized) -> Texts:
        if self._last is None or self._last[0] is not reports:
            self._last = reports, Texts(reports.tokens, reports.offsets, Vocabulary.named(self._rows, reports.words))
        return self._last[1]


class RecodePart(CnnPart):
    def __init__(self, stored: Stored, engine: Engine) -> None:
        super().__init__(stored, engine)
        self.classes = {"iccc": SUBGROUPS}
        self._recoder = Recoder(*(stored.classes[task] for task in ICDO_TASKS))

    def score(self, reports: Tokenized, rows: Ints, inputs: Sequence[Outputs]) -> Outputs:
        heads = super().score(reports, rows, inputs)
        return {"iccc": self._recoder(*(heads[task] for task in ICDO_TASKS))}

    def evidence(self, reports: Tokenized, rows: Ints, task: Task, codes: Sequence[str]) -> list[Evidence]:
        """That for the histology, which does most to settle the subgroup."""
        best = super().score(reports, rows, ())["histology"].predicted
        return super().evidence(reports, rows, "histology", [self._heads["histology"][i] for i in best])


class StackerPart(Part):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._network = MLP.from_weights(stored.state)

    def score(self, reports: Tokenized, rows: Ints, inputs: Sequence[Outputs]) -> Outputs:
        [task] = self.classes
        features = stacker_features(np.hstack([outputs[task].log_probabilities for outputs in inputs]))
        return {task: Output.of(self._network.log_probabilities(lambda _: features, rows)[0])}


def _by_span(starts: Ints, ends: Ints, terms: Floats) -> Evidence:
    evidence: Evidence = defaultdict(float)
    active = np.flatnonzero(terms)
    for start, end, term in zip(starts[active].tolist(), ends[active].tolist(), terms[active].tolist(), strict=True):
        evidence[start, end] += term
    return evidence

"""The parts of a model that are not networks: a linear model, and the blend of it with networks and term evidence."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pathcoder.corpus.labels import Task
from pathcoder.deploy.part import Evidence, Outputs, Part
from pathcoder.deploy.stored import Stored
from pathcoder.learners.blend.features import ClassScores, TaskScores
from pathcoder.learners.blend.model import Blend, Inputs
from pathcoder.learners.linear.svm import Linear
from pathcoder.methods.combine import Output
from pathcoder.support.arrays import Ints, State
from pathcoder.text.tokenized import Span, Tokenized

#: The tasks that can constrain each one, the better first.
_PARTNERS: dict[Task, tuple[Task, ...]] = {
    "histology": ("subsite", "site"),
    "subsite": ("histology",),
    "site": ("histology",),
}
#: What a name that is always right counts for among the phrases, in logits. A blend's features are not additive
#: over spans, so this only ranks it beside the networks' windows.
_NAME_WEIGHT = 10.0


class LinearPart(Part):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        [self._task], self._linear = stored.classes, Linear.from_state(stored.state)

    def score(self, reports: Tokenized, rows: Ints, inputs: Sequence[Outputs]) -> Outputs:
        return {self._task: Output.of(self._linear.log_probabilities(reports, rows))}

    def evidence(self, reports: Tokenized, rows: Ints, task: Task, codes: Sequence[str]) -> list[Evidence]:
        if task != self._task:
            return super().evidence(reports, rows, task, codes)
        return [_summed(self._linear.spans(reports, row, code)) for row, code in zip(rows.tolist(), codes, strict=True)]


class BlendPart(Part):
    def __init__(self, stored: Stored, inputs: Sequence[Part]) -> None:
        super().__init__(stored)
        self._inputs, self._blends = inputs, stored_blends(stored)

    def score(self, reports: Tokenized, rows: Ints, inputs: Sequence[Outputs]) -> Outputs:
        return {
            task: Output.of(blend.log_probabilities(blend_inputs(task, reports, rows, self._inputs, inputs)))
            for task, blend in self._blends.items()
        }

    def evidence(self, reports: Tokenized, rows: Ints, task: Task, codes: Sequence[str]) -> list[Evidence]:
        if task not in self._blends or not (terms := self._blends[task].evidence):
            return super().evidence(reports, rows, task, codes)
        named = (terms.spans(reports, row, code) for row, code in zip(rows.tolist(), codes, strict=True))
        return [_summed(spans, _NAME_WEIGHT) for spans in named]


def partner_of(task: Task, parts: Sequence[Part]) -> Task | None:
    return next((other for other in _PARTNERS.get(task, ()) if any(other in part.classes for part in parts)), None)


def blend_inputs(
    task: Task, reports: Tokenized, rows: Ints, parts: Sequence[Part], outputs: Sequence[Outputs]
) -> Inputs:
    """What the blend of `task` reads, from its `parts` and their `outputs` for `rows`."""

    def given(task: Task) -> TaskScores:
        found: dict[bool, list[ClassScores]] = {True: [], False: []}
        for part, own in zip(parts, outputs, strict=True):
            if task in own:
                found[isinstance(part, LinearPart)].append(ClassScores(part.classes[task], own[task].log_probabilities))
        return TaskScores(found[False], *found[True])

    partner = partner_of(task, parts)
    return Inputs(reports, rows, given(task), given(partner) if partner else None)


def blends_stored(blends: Mapping[Task, Blend]) -> Stored:
    state = {f"{task}.{key}": value for task, blend in blends.items() for key, value in blend.state().items()}
    return Stored("blend", {task: blend.codes for task, blend in blends.items()}, [], state)


def stored_blends(stored: Stored) -> dict[Task, Blend]:
    states: dict[str, State] = defaultdict(dict)
    for name, value in stored.state.items():
        task, _, key = name.partition(".")
        states[task][key] = value
    return {task: Blend.from_state(states[task]) for task in stored.classes}


def _summed(spans: Iterable[Span], factor: float = 1.0) -> Evidence:
    evidence: Evidence = defaultdict(float)
    for start, end, weight in spans:
        evidence[start, end] += factor * weight
    return evidence

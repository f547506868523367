"""The blend as a learner: one fitted blend for each of its tasks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pathcoder.corpus.labels import CODING_TASKS, Task
from pathcoder.ingest.term_lists import terms_for
from pathcoder.learners.blend.features import ClassScores, TaskScores
from pathcoder.learners.blend.model import MOST_VALIDATION, Blend, BlendSettings, Inputs
from pathcoder.learners.blend.term_evidence import TermEvidence
from pathcoder.learners.context import FitContext
from pathcoder.learners.learner import Cost, Learner, MemberSpec, Size
from pathcoder.learners.linear.learner import LinearLearner
from pathcoder.learners.predictor import Evidence, MemberScores, Output, Predictor, Reports, Runtime, summed
from pathcoder.learners.state import ModelState
from pathcoder.nn.batch import PREDICT_BATCH
from pathcoder.nn.group import pieces
from pathcoder.support.arrays import Floats, Ints

#: The tasks that can constrain each one, the better first.
_PARTNERS = {"histology": ("subsite", "site"), "subsite": ("histology",), "site": ("histology",)}
#: What a name that is always right counts for among the phrases, in logits. A blend's features are not additive
#: over spans, so this only ranks it beside the networks' windows.
_NAME_WEIGHT = 10.0


class BlendPredictor(Predictor):
    def __init__(self, blends: Mapping[Task, Blend]) -> None:
        self._blends, self.classes = blends, {task: blend.codes for task, blend in blends.items()}

    def score(self, reports: Reports, inputs: Sequence[MemberScores]) -> dict[Task, Floats]:
        return {task: blend.log_probabilities(_inputs(task, reports, inputs)) for task, blend in self._blends.items()}

    def evidence(self, reports: Reports, task: Task, codes: Sequence[str]) -> list[Evidence]:
        if task not in self._blends or not (terms := self._blends[task].evidence):
            return super().evidence(reports, task, codes)
        pairs = zip(reports.rows, codes, strict=True)
        return [summed(terms.spans(reports.source, *pair), _NAME_WEIGHT) for pair in pairs]

    def state(self) -> ModelState:
        values = {f"{task}.{key}": value for task, own in self._blends.items() for key, value in own.state().items()}
        return ModelState(self.classes, [], values)


class BlendLearner(Learner[BlendSettings]):
    name = "blend"
    Settings = BlendSettings
    reads = ("members", "tokens")
    supports = ("multitask", "teacher", "fine-tuning")

    def uses_terms(self, settings: BlendSettings) -> bool:
        return settings.uses_terms

    def dependencies(self, spec: MemberSpec[BlendSettings]) -> list[tuple[str, tuple[Task, ...]]]:
        return [(LinearLearner.name, (task,)) for task in spec.tasks if spec.settings.linear]

    def identity(self, spec: MemberSpec[BlendSettings]) -> list[Any]:
        """Members were first named when `match` was a table of its own, and `penalty` was `pull`."""
        own = {key.replace("penalty", "pull"): value for key, value in spec.settings.changed().items()}
        match, terms = own.pop("match", {}), [terms_for(task, spec.terms) for task in spec.tasks]
        return [own, match, terms] if spec.settings.uses_terms and any(terms) else [own]

    def cost(self, spec: MemberSpec[BlendSettings], size: Size) -> Cost:
        return Cost(super().cost(spec, size).seconds + size.inputs * size.scored_tokens * size.predict_seconds_a_token)

    def fit(self, context: FitContext[BlendSettings]) -> Predictor:
        spec, rows = context.spec, context.fold.rows("validation")
        reports = context.reports(rows[:: len(rows) // MOST_VALIDATION + 1])
        members = [_scores(context, name, reports.rows) for name in context.inputs]
        earlier, blends = _blends(context.base) if context.base else {}, {}
        for task in spec.tasks:
            data, partner, settings = context.data(task), _partner(task, members), spec.settings
            training, evidence = data.rows("train"), earlier[task].evidence if earlier else None
            if settings.uses_terms and (terms := terms_for(task, spec.terms)):
                evidence = TermEvidence.fit(terms, context.corpus, data.labels, training, context.words, settings.match)
            if task not in CODING_TASKS:  # its classes' first characters mean nothing
                settings = settings.model_copy(update={"hierarchy": False})
            inputs, others = _inputs(task, reports, members), context.labels(partner) if partner else None
            blends[task] = Blend.fit(settings, data.labels, training, inputs, evidence, others, earlier.get(task))
            context.pause()
        return BlendPredictor(blends)

    def load(self, state: ModelState, runtime: Runtime) -> Predictor:
        return BlendPredictor(_blends(state))


def _blends(state: ModelState) -> dict[Task, Blend]:
    values = [(*name.rsplit(".", 1), value) for name, value in state.values.items()]
    return {task: Blend.from_state({key: v for own, key, v in values if own == task}) for task in state.classes}


def _scores(context: FitContext[BlendSettings], name: str, rows: Ints) -> MemberScores:
    """Every rank of a group computes them all, and so fits the same blend."""
    graph = context.graph([name])
    batches = [graph.score(context.reports(some))[name] for some in pieces(rows, PREDICT_BATCH)]
    columns = {task: zip(*(own.outputs[task] for own in batches), strict=True) for task in batches[0].classes}
    return batches[0]._replace(outputs={task: Output(*map(np.concatenate, own)) for task, own in columns.items()})


def _partner(task: Task, members: Sequence[MemberScores]) -> Task | None:
    return next((other for other in _PARTNERS.get(task, ()) if any(other in own.classes for own in members)), None)


def _inputs(task: Task, reports: Reports, members: Sequence[MemberScores]) -> Inputs:
    def given(task: Task) -> TaskScores:
        found: dict[bool, list[ClassScores]] = {True: [], False: []}
        for learner, classes, outputs in members:
            if task in outputs:
                found[learner == LinearLearner.name].append(ClassScores(classes[task], outputs[task].log_probabilities))
        return TaskScores(found[False], *found[True])

    partner = _partner(task, members)
    return Inputs(reports.source, reports.rows, given(task), given(partner) if partner else None)

"""The blend as a learner: one fitted blend for each of its tasks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pathcoder.corpus.labels import CODING_TASKS, Task
from pathcoder.corpus.task_data import union
from pathcoder.ingest.term_lists import terms_for
from pathcoder.learners.blend.belief import Belief, stored_weights
from pathcoder.learners.blend.confidence import STARTING_WEIGHTS
from pathcoder.learners.blend.features import ClassScores, TaskScores
from pathcoder.learners.blend.habits import Habits
from pathcoder.learners.blend.model import MOST_VALIDATION, Blend, BlendSettings, Inputs
from pathcoder.learners.blend.term_evidence import TermEvidence
from pathcoder.learners.context import FitContext
from pathcoder.learners.learner import Cost, Learner, MemberSpec, Size
from pathcoder.learners.linear.learner import LinearLearner
from pathcoder.learners.linear.svm import class_sample
from pathcoder.learners.predictor import Evidence, MemberScores, Output, Predictor, Reports, Runtime, summed
from pathcoder.learners.state import ModelState
from pathcoder.nn.batch import PREDICT_BATCH
from pathcoder.nn.group import pieces
from pathcoder.support.arrays import Floats, Ints
from pathcoder.text.diagnosis.name_list import NameList
from pathcoder.text.diagnosis.reader import TASKS, DiagnosisReader, reader_digest
from pathcoder.text.diagnosis.stated import Stated
from pathcoder.text.tokenized import Span, blocks

#: The tasks that can constrain each one, the better first.
_PARTNERS = {"histology": ("subsite", "site"), "subsite": ("histology",), "site": ("histology",)}
#: What a name that is always right counts for among the phrases, in logits. A blend's features are not additive
#: over spans, so this only ranks it beside the networks' windows.
_NAME_WEIGHT = 10.0
#: Past this many training reports, the commonest classes' habits are counted on a sample.
_MOST_READ = 50_000
_NAMES = "shared.names"
#: Roughly: to set up the names, to read a token, and to score one task of a report.
_SET_UP_SECONDS, _READ_SECONDS, _SCORE_SECONDS = 0.6, 2e-7, 1.5e-4


class BlendPredictor(Predictor):
    def __init__(self, blends: Mapping[Task, Blend], reader: DiagnosisReader | None) -> None:
        self.blends, self._reader = blends, reader
        self.classes = {task: blend.codes for task, blend in blends.items()}

    def score(self, reports: Reports, inputs: Sequence[MemberScores]) -> dict[Task, Floats]:
        scores = {task: np.empty((len(reports), len(codes)), np.float32) for task, codes in self.classes.items()}
        for block, own in self.inputs(reports, inputs):
            for task, blend in self.blends.items():
                scores[task][block] = blend.log_probabilities(own[task])
        return dict(scores)

    def inputs(self, reports: Reports, members: Sequence[MemberScores]) -> Iterator[tuple[slice, dict[Task, Inputs]]]:
        """What each task's blend reads, a block of the reports at a time."""
        whole = {task: _inputs(task, reports, members) for task in self.blends}
        for block in blocks(len(reports)):
            stated = self._reader.read(reports.source, reports.rows[block]) if self._reader else {}
            yield block, {task: own.take(block)._replace(stated=stated.get(task)) for task, own in whole.items()}

    def evidence(self, reports: Reports, task: Task, codes: Sequence[str]) -> list[Evidence]:
        spans: list[list[Span]] = [[] for _ in codes]
        if task in self.blends and self._reader:
            spans = self._reader.spans(reports.source, reports.rows, task, codes)
        if task in self.blends and (terms := self.blends[task].evidence):
            each = zip(spans, reports.rows, codes, strict=True)
            spans = [own or terms.spans(reports.source, row, code) for own, row, code in each]
        return [summed(own, _NAME_WEIGHT) for own in spans]

    def state(self) -> ModelState:
        values = {f"{task}.{key}": value for task, own in self.blends.items() for key, value in own.state().items()}
        if not self._reader:
            return ModelState(self.classes, [], values)
        return ModelState(self.classes, self._reader.names.words(), values | {_NAMES: self._reader.names.model_dump()})


class BlendLearner(Learner[BlendSettings]):
    name = "blend"
    Settings = BlendSettings
    reads = ("members", "tokens")
    supports = ("multitask", "teacher", "fine-tuning")

    def uses_terms(self, settings: BlendSettings) -> bool:
        return settings.uses_terms and not settings.shipped_names

    def dependencies(self, spec: MemberSpec[BlendSettings]) -> list[tuple[str, tuple[Task, ...]]]:
        return [(LinearLearner.name, (task,)) for task in spec.tasks if spec.settings.linear]

    def identity(self, spec: MemberSpec[BlendSettings]) -> list[Any]:
        """Members were first named when `match` was a table of its own, and `penalty` was `pull`."""
        own = {key.replace("penalty", "pull"): value for key, value in spec.settings.changed().items()}
        match, terms = own.pop("match", {}), [terms_for(task, spec.terms) for task in spec.tasks]
        own.pop("shipped_names", None)
        identity: list[Any] = [own, match, terms] if spec.settings.uses_terms and any(terms) else [own]
        return [*identity, reader_digest(), spec.breaks_digest, spec.terms] if _reads_diagnosis(spec) else identity

    def cost(self, spec: MemberSpec[BlendSettings], size: Size) -> Cost:
        fitted = min(size.validation_reports, MOST_VALIDATION)
        networks = size.inputs - len(self.dependencies(spec))
        running = networks * (fitted + size.scored_reports) * size.report_tokens * size.predict_seconds_a_token
        read = (min(size.training_reports, _MOST_READ) + fitted + size.scored_reports) * size.report_tokens
        scored = len(spec.tasks) * (3 * fitted + size.scored_reports)
        return Cost(running + _SET_UP_SECONDS + read * _READ_SECONDS + scored * _SCORE_SECONDS, network_seconds=running)

    def fit(self, context: FitContext[BlendSettings]) -> Predictor:
        spec, rows = context.spec, context.fold.rows("validation")
        reports = context.reports(rows[:: len(rows) // MOST_VALIDATION + 1])
        members = [_scores(context, name, reports.rows) for name in context.inputs]
        earlier, blends = _blends(context.base) if context.base else {}, {}
        reader = _reader(context) if _reads_diagnosis(spec) else None
        beliefs = _beliefs(context, reader) if reader else {}
        stated = reader.read(reports.source, reports.rows) if reader else {}
        fewest = spec.vocabulary.min_patients if spec.vocabulary.is_private else 1
        for task in spec.tasks:
            data, partner, settings = context.data(task), _partner(task, members), spec.settings
            training, evidence = data.rows("train"), earlier[task].evidence if earlier else None
            if settings.uses_terms and (terms := terms_for(task, spec.terms)):
                evidence = TermEvidence.fit(terms, context.corpus, data.labels, training, context.words, settings.match)
            if task not in CODING_TASKS:  # its classes' first characters mean nothing
                settings = settings.model_copy(update={"hierarchy": False})
            inputs, others = (
                _inputs(task, reports, members, stated.get(task)),
                context.labels(partner) if partner else None,
            )
            blends[task] = Blend.fit(
                settings, data.labels, training, inputs, evidence, others, earlier.get(task), beliefs.get(task), fewest
            )
            if task in beliefs and task in STARTING_WEIGHTS:
                start = (earlier[task].confidence if task in earlier else None) or STARTING_WEIGHTS[task]
                blends[task] = blends[task].with_confidence(start, data.labels, inputs)
            context.pause()
        return BlendPredictor(blends, reader)

    def load(self, state: ModelState, runtime: Runtime) -> Predictor:
        names = NameList.model_validate(state.values[_NAMES]) if _NAMES in state.values else None
        return BlendPredictor(_blends(state), DiagnosisReader(names) if names else None)


def _reads_diagnosis(spec: MemberSpec[BlendSettings]) -> bool:
    return spec.settings.reads_diagnosis and any(task in TASKS for task in spec.tasks)


def _reader(context: FitContext[BlendSettings]) -> DiagnosisReader:
    """Fine-tuning keeps the first model's names, unless the job gives terms."""
    terms = context.spec.terms
    if context.base and _NAMES in context.base.values and not terms:
        return DiagnosisReader(NameList.model_validate(context.base.values[_NAMES]))
    return DiagnosisReader(NameList.shipped(terms.get("histology", ()), terms.get("site", ())))


def _beliefs(context: FitContext[BlendSettings], reader: DiagnosisReader) -> dict[Task, Belief]:
    """With the habits of the training reports, which are read once for all tasks."""
    corpus, data = context.corpus, {task: context.data(task) for task in context.spec.tasks if task in TASKS}
    learnable = (own.learnable("train") for own in data.values())
    rows = union(own[class_sample(labels, _MOST_READ)] for own, labels in learnable)
    habits = {task: Habits.empty(reader.codes[task], own.codes) for task, own in data.items()}
    truth = {task: own.places(rows) for task, own in data.items()}
    read = {task: np.bincount(truth[task] + 1, minlength=len(own.codes) + 1)[1:] for task, own in data.items()}
    weights = {task: own.counts("train") / np.maximum(read[task], 1) for task, own in data.items()}
    for block in blocks(len(rows)):
        stated = reader.read(corpus, rows[block])
        for task, own in habits.items():
            own.count(stated[task], truth[task][block], weights[task])
        context.pause()
    shortest = max(float(np.percentile(np.diff(corpus.offsets)[context.fold.rows("train")], 2)), 1.0)
    unseen = context.spec.settings.unseen_codes
    return {task: Belief(own, stored_weights(task), shortest, unseen) for task, own in habits.items()}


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


def _inputs(task: Task, reports: Reports, members: Sequence[MemberScores], stated: Stated | None = None) -> Inputs:
    def given(task: Task) -> TaskScores:
        found: dict[bool, list[ClassScores]] = {True: [], False: []}
        for learner, classes, outputs in members:
            if task in outputs:
                found[learner == LinearLearner.name].append(ClassScores(classes[task], outputs[task].log_probabilities))
        return TaskScores(found[False], *found[True])

    partner = _partner(task, members)
    return Inputs(reports.source, reports.rows, given(task), given(partner) if partner else None, stated)

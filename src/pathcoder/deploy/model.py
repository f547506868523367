"""A saved model, loaded and ready to code reports."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from pathcoder.cluster.placement import Placement, place
from pathcoder.cluster.world import World
from pathcoder.corpus.chunk import Chunk
from pathcoder.corpus.labels import SCREEN, Task, task_labels
from pathcoder.corpus.store import MISSING
from pathcoder.deploy.coded import Answer, CodedReport, Unit, answers_of, why_uncoded
from pathcoder.deploy.columns import Layout
from pathcoder.deploy.saved import SavedModel
from pathcoder.deploy.screening import Screen, chances_of
from pathcoder.deploy.tumors import by_tumor
from pathcoder.ingest.report import Report
from pathcoder.learners.graph import ModelGraph, load_node
from pathcoder.learners.predictor import Reports, Runtime
from pathcoder.methods.combine import combine
from pathcoder.nn.batch import PREDICT_BATCH
from pathcoder.nn.device import claim_device
from pathcoder.support.arrays import Floats
from pathcoder.support.errors import InputError

#: A chunk ends at this many reports or characters, which bounds the memory.
_REPORTS, _CHARACTERS = PREDICT_BATCH, 3 << 24
#: An input starts with smaller ones, so that a short one still reaches several ranks.
_FIRST_REPORTS = 1024


class Model(SavedModel):
    """The model in the folder `path`. Its weights, and any library they need, load when it first codes a report."""

    def __init__(self, path: str | Path, threads: int | None = None, placement: Placement | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"--threads {threads}: give a number from 1 up")
        super().__init__(Path(path))
        own = placement or place(World())
        self._placement = Placement(threads or own.threads, own.gpu_slot)
        self._words: set[str] = set()

    def code(
        self, reports: str | Iterable[str | Report], *, top: int = 1, phrases: bool = False, by: Unit = "report"
    ) -> pd.DataFrame:
        """The table that `predict` writes, for texts or `Report`s in memory. Texts get the ids "1", "2", ..."""
        layout = Layout(self.spec, top, phrases, by)
        given = enumerate([reports] if isinstance(reports, str) else reports, 1)
        cases = self.cases((_as_report(report, number) for number, report in given), phrases)
        return pd.DataFrame(map(layout.row, by_tumor(cases) if by == "tumor" else cases), columns=layout.header)

    def cases(self, reports: Iterable[Report], phrases: bool = False) -> Iterator[CodedReport]:
        """One case for each report, in order."""
        for chunk in chunks(reports):
            yield from self.code_chunk(chunk, phrases)

    def code_chunk(self, reports: Sequence[Report], phrases: bool = False) -> list[CodedReport]:
        on = self.spec.screens
        return [coded.screened(on) for coded in self.unscreened(reports, self.spec.screen if on else None, phrases)]

    def unscreened(self, reports: Sequence[Report], screen: Screen | None, phrases: bool = False) -> list[CodedReport]:
        """With the answers of `screen`, which have had no effect yet."""
        chunk = Chunk(reports, self.spec.tokenizer)
        scores = self._graph.score(batch := Reports(chunk, np.arange(len(reports))))
        answers: dict[Task, list[Answer]] = {}
        for task, own in self.spec.tasks.items():
            prediction = combine(self.spec.definition.combine, (scores[name].outputs[task] for name in own.parts))
            answers[task] = answers_of(prediction, own.classes)
            if phrases:
                found = self._graph.phrases(batch, task, [answer.codes[0] for answer in answers[task]])
                answers[task] = [one._replace(phrases=words) for one, words in zip(answers[task], found, strict=True)]
        labels = {task: task_labels(chunk, task, own.classes) for task, own in self.spec.tasks.items()}
        lengths, unknown = np.diff(chunk.offsets).tolist(), unknown_shares(batch, self._words).tolist()
        learnt = scores[screen.part] if screen and screen.part else None
        chances = chances_of(learnt.classes[SCREEN], learnt.outputs[SCREEN].log_probabilities) if learnt else None
        cases, said = [], screen.answers(batch, chances) if screen else [""] * len(reports)
        for row, report in enumerate(reports):
            reason = report.problem or why_uncoded(lengths[row], unknown[row])
            given = {} if reason else {task: own[row] for task, own in answers.items()}
            truth = {task: own.values[own.codes[row]] for task, own in labels.items() if own.codes[row] != MISSING}
            ids = report.report_id, report.registry, report.patient_id, report.tumor_id
            cases.append(CodedReport(*ids, given, reason, truth, lengths[row], unknown[row], screen=said[row]))
        return cases

    @cached_property
    def _graph(self) -> ModelGraph:
        device = partial(claim_device, self._placement.threads, self._placement.gpu_slot)
        graph, runtime = ModelGraph(), Runtime(self.spec.network, device)
        for name, spec in self.spec.parts.items():
            state = self.part(name)
            self._words.update(state.words)
            graph[name] = load_node(state, runtime, spec.inputs)
        return graph


def chunks(reports: Iterable[Report]) -> Iterator[list[Report]]:
    chunk: list[Report] = []
    characters = 0
    for count, report in enumerate(reports, 1):
        chunk.append(report)
        characters += len(report.text)
        if len(chunk) >= (_REPORTS if count > _REPORTS else _FIRST_REPORTS) or characters >= _CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def unknown_shares(reports: Reports, known: set[str]) -> Floats:
    """The share of each report's tokens that are not `known`. A model that lists no words knows them all."""
    unknown = np.array([bool(known) and word not in known for word in reports.source.words], bool)
    return np.array([np.count_nonzero(unknown[text]) / max(len(text), 1) for text in reports.tokens()])


def _as_report(report: object, number: int) -> Report:
    """A missing value, as in a column of pandas, is an empty report."""
    if isinstance(report, Report):
        return report
    if not isinstance(report, str) and pd.isna([report]).all():
        report = ""
    if not isinstance(report, str):
        raise InputError(f"report {number}: is of type {type(report).__name__}; give a string or a Report")
    return Report(str(number), report)

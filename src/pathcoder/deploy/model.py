"""A saved model, loaded and ready to code reports."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pathcoder.cluster.placement import Placement, place
from pathcoder.cluster.world import World
from pathcoder.corpus.chunk import Chunk
from pathcoder.corpus.labels import SCREEN, Task, task_labels
from pathcoder.deploy.coded import Answer, CodedReport, Unit, answers_of, why_uncoded
from pathcoder.deploy.columns import Layout
from pathcoder.deploy.saved import SavedModel
from pathcoder.deploy.screening import Screen, chances_of
from pathcoder.ingest.masking import mask_codes
from pathcoder.ingest.report import Report
from pathcoder.learners.graph import ModelGraph, load_node
from pathcoder.learners.predictor import MemberScores, Reports, Runtime
from pathcoder.methods.combine import Prediction, combine
from pathcoder.nn.batch import PREDICT_BATCH
from pathcoder.nn.device import claim_device, has_gpu
from pathcoder.support.arrays import Floats
from pathcoder.support.errors import InputError
from pathcoder.text import structure

if TYPE_CHECKING:
    import pandas as pd

#: A chunk ends at this many reports or characters, which bounds the memory.
_REPORTS, _CHARACTERS = PREDICT_BATCH, 3 << 24
#: An input starts with smaller ones, so that a short one still reaches several ranks.
_FIRST_REPORTS = 1024
_FACTS = ("age", "sex", "corrects", "laboratory", "date", "patient_issuer")


class Model(SavedModel):
    """The model in the folder `path`. Its weights, and any library they need, load when it first codes a report."""

    def __init__(self, path: str | Path, threads: int | None = None, placement: Placement | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"--threads {threads}: give a number from 1 up")
        super().__init__(Path(path))
        own = placement or place(World())
        self._placement = Placement(threads or own.threads, own.gpu_slot)
        self._words: set[str] = set()
        self._graphs: dict[bool, ModelGraph] = {}

    def code(
        self,
        reports: "str | pd.DataFrame | Iterable[str | Report]",
        *,
        top: int = 1,
        phrases: bool = False,
        by: Unit = "report",
        accuracy: float | None = None,
    ) -> "pd.DataFrame":
        """Code reports in memory.

        Parameters
        ----------
        reports : Texts, which get the ids "1", "2" and so on, `Report`s, or a DataFrame with a column `text`.
        top, phrases, by, accuracy : As for `predict`.

        Returns
        -------
        The table that `predict` writes. By report, a DataFrame's index is kept.

        Raises
        ------
        InputError : The model is damaged, or a report is no text.

        Examples
        --------
        >>> api.Model("model").code("Liver, resection: hepatocellular carcinoma.").histology[0]
        '8170'
        """
        import pandas as pd  # slow to import, and `predict` needs none

        from pathcoder.ingest.frames import reports_in

        layout, cases = self.layout(top, phrases, by, accuracy), self.cases(reports_in(reports), phrases)
        rows = map(layout.row, self.spec.tumors(cases) if by == "tumor" else cases)
        index = reports.index if isinstance(reports, pd.DataFrame) and by == "report" else None
        return pd.DataFrame(rows, index, layout.header)

    def layout(self, top: int = 1, phrases: bool = False, by: Unit = "report", accuracy: float | None = None) -> Layout:
        """`accuracy` is a promise to keep in place of the model's own."""
        if accuracy is not None and not 0 < accuracy < 1:
            raise InputError(f"--accuracy {accuracy:g}: give a share between 0 and 1, such as 0.95")
        try:
            spec = self.spec if accuracy in (None, self.spec.abstain.accuracy) else self.spec.at(accuracy or 0)
        except ValueError as error:
            raise InputError(f"{self.path}: --accuracy: {error}") from None
        return Layout(spec, top, phrases, by)

    def cases(self, reports: Iterable[Report], phrases: bool = False) -> Iterator[CodedReport]:
        """One case for each report, in order."""
        for chunk in chunks(reports):
            yield from self.code_chunk(chunk, phrases)

    def code_chunk(self, reports: Sequence[Report], phrases: bool = False) -> list[CodedReport]:
        screen = self.spec.screen if self.spec.screens else None
        return list(map(self.spec.settled, self.unscreened(reports, screen, phrases)))

    def screened(self, reports: Sequence[Report]) -> list[CodedReport]:
        """Its own answers, before local habits and the edits."""
        screen = self.spec.screen if self.spec.screens else None
        return [coded.screened(self.spec.screens) for coded in self.unscreened(reports, screen)]

    def unscreened(self, reports: Sequence[Report], screen: Screen | None, phrases: bool = False) -> list[CodedReport]:
        """With the answers of `screen`, which have had no effect yet, and before the edits."""
        if self.spec.origin.masked:
            reports = [replace(report, text=mask_codes(report.text)) for report in reports]
        chunk, rows = Chunk(reports, self.spec.tokenizer), np.arange(len(reports))
        batch = Reports(structure.read(chunk, rows) if screen else chunk, rows)  # once, for the screen and a blend
        answers, chances = self.answers(batch, phrases)
        labels = {task: task_labels(chunk, task, own.classes).at(rows) for task, own in self.spec.tasks.items()}
        lengths, unknown = np.diff(chunk.offsets).tolist(), unknown_shares(batch, self._words).tolist()
        said = screen.answers(batch, chances) if screen else [""] * len(reports)
        cases, reportable = [], task_labels(chunk, SCREEN).at(rows)
        for row, report in enumerate(reports):
            reason = report.problem or why_uncoded(lengths[row], unknown[row])
            given = {} if reason else {task: own[row] for task, own in answers.items()}
            truth = {task: label for task, own in labels.items() if (label := own[row])}
            ids = report.report_id, report.registry, report.patient_id, report.tumor_id
            facts: dict[str, Any] = {name: getattr(report, name) for name in _FACTS}
            facts["reportable"] = None if reportable[row] is None else reportable[row] == "yes"
            cases.append(CodedReport(*ids, given, reason, truth, lengths[row], unknown[row], screen=said[row], **facts))
        return cases

    def answers(self, reports: Reports, phrases: bool = False) -> tuple[dict[Task, list[Answer]], Floats | None]:
        """Each task's, and the chances of being reportable if its screen has learnt to give them."""
        graph = self._graph(len(reports))
        scores, answers = graph.score(reports), {}
        for task, prediction in self.predictions(reports, scores).items():
            answers[task] = answers_of(prediction, self.spec.tasks[task].classes)
            if phrases:
                found = graph.phrases(reports, task, [answer.codes[0] for answer in answers[task]])
                answers[task] = [one._replace(phrases=words) for one, words in zip(answers[task], found, strict=True)]
        learnt = scores[part] if self.spec.screen and (part := self.spec.screen.part) else None
        return answers, chances_of(learnt.classes[SCREEN], learnt.outputs[SCREEN].log_probabilities) if learnt else None

    def predictions(self, reports: Reports, scores: Mapping[str, MemberScores] | None = None) -> dict[Task, Prediction]:
        """Each task's, over all its classes. `scores` are its parts', if they are known already."""
        scores, way = scores or self._graph(len(reports)).score(reports), self.spec.definition.combine
        tasks = self.spec.tasks.items()
        return {task: combine(way, (scores[name].outputs[task] for name in own.parts)) for task, own in tasks}

    def _graph(self, reports: int) -> ModelGraph:
        """A GPU needs TensorFlow, whose start only a large input repays. Once in use, it codes all."""
        on_gpu = True in self._graphs or (reports >= _FIRST_REPORTS and has_gpu())
        if on_gpu not in self._graphs:
            self._graphs[on_gpu] = self._load(None if on_gpu else self._placement.threads)
        return self._graphs[on_gpu]

    def _load(self, cores: int | None) -> ModelGraph:
        device = partial(claim_device, self._placement.threads, self._placement.gpu_slot)
        graph, runtime = ModelGraph(), Runtime(self.spec.network, device, cores)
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
    unknown = ~np.fromiter(map(known.__contains__, reports.source.words), bool) & bool(known)
    return np.array([np.count_nonzero(unknown.take(text)) / max(len(text), 1) for text in reports.tokens()])

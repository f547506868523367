"""What a model said of one report, or of all the reports of a tumour."""

from collections.abc import Collection, Mapping, Sequence
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np

from pathcoder.corpus.labels import Task
from pathcoder.deploy.screen import NOT_REPORTABLE, UNCLEAR
from pathcoder.ingest.persons import person_key
from pathcoder.methods.combine import Prediction

Unit = Literal["report", "tumor"]
#: How many of its likeliest codes an answer keeps.
MOST_CODES = 20
#: The most that a shortlist has.
SHORTLIST = 10
#: The tasks whose codes are grouped by their first three characters, and what such a group is called.
GROUPS = {"subsite": "organ", "histology": "family"}
#: The confidence of a case that could not be coded. No threshold accepts it.
UNCODED = -1.0


class Answer(NamedTuple):
    #: The code that is given, then the likeliest others.
    codes: list[str]
    probabilities: list[float]
    phrases: Sequence[str] = ()


class CodedReport(NamedTuple):
    report_id: str
    registry: str | None
    patient_id: str | None
    tumor_id: str | None
    #: Empty if it could not be coded, for `reason`.
    answers: Mapping[Task, Answer]
    reason: str
    #: Its known codes, when labels were read.
    truth: Mapping[Task, str]
    tokens: int
    #: The share of its tokens that the model does not know.
    unknown: float
    reports: int = 1
    #: Empty where the model has no screen.
    screen: str = ""
    age: int | None = None
    #: `female` or `male`.
    sex: str | None = None
    #: Whether it says that it corrects an earlier report.
    corrects: bool = False
    #: The edit that its codes fail, if any.
    edit: str = ""
    #: Whether it truly holds a reportable cancer, if that is known.
    reportable: bool | None = None
    laboratory: str | None = None
    date: str | None = None
    #: A factor on the record's confidence, which is under 1 if training had few reports of its histology.
    familiarity: float = 1.0
    patient_issuer: str | None = None

    @property
    def person(self) -> list[str] | None:
        return person_key(self.registry, self.patient_id, self.patient_issuer)

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> "CodedReport":
        case = cls(*fields)
        return case._replace(answers={task: Answer(*answer) for task, answer in case.answers.items()})

    def best(self, task: Task) -> tuple[str | None, float]:
        """The code, and the confidence that a threshold is held against."""
        if not (answer := self.answers.get(task)):
            return None, UNCODED
        return answer.codes[0], UNCODED if self._is_held else answer.probabilities[0]

    def group(self, task: Task) -> tuple[str | None, float]:
        """The same for the code's organ or family."""
        if not (answer := self.answers.get(task)):
            return None, UNCODED
        group, pairs = answer.codes[0][:3], zip(answer.codes, answer.probabilities, strict=True)
        return group, UNCODED if self._is_held else sum(share for code, share in pairs if code[:3] == group)

    def record_confidence(self, tasks: Collection[Task]) -> float:
        confidences = [self.best(task)[1] for task in tasks]
        return UNCODED if UNCODED in confidences else prod(confidences) * self.familiarity

    def is_right(self, tasks: Collection[Task]) -> bool | None:
        """Whether its record would be right to load. None if the labels do not tell."""
        if self.reportable is False:
            return False
        return all(self.truth[it] == self.best(it)[0] for it in tasks) if self.truth.keys() >= set(tasks) else None

    @property
    def _is_held(self) -> bool:
        return self.screen == UNCLEAR or bool(self.edit)

    def screened(self, on: bool) -> "CodedReport":
        """A report with no reportable cancer loses its codes. One that could not be read is `unclear`."""
        if on and self.screen == NOT_REPORTABLE and self.tokens:
            return self._replace(answers={}, reason="it holds no reportable cancer")
        return self._replace(screen="" if not on else UNCLEAR if self.reason else self.screen)


def answers_of(prediction: Prediction, classes: Sequence[str]) -> list[Answer]:
    # A probability's bits sort as it does. With the class below them no two keys tie, so the quickest sort will do.
    keys = (np.asarray(prediction.probabilities, np.float32).view(np.int32) * np.int64(-1 << 32)) + np.arange(
        len(classes)
    )
    keys[np.arange(len(keys)), prediction.predicted] = np.iinfo(np.int64).min + prediction.predicted.astype(np.int64)
    order = np.sort(keys, axis=1)[:, :MOST_CODES] & 0xFFFFFFFF
    codes, probabilities = np.array(classes, object)[order], np.take_along_axis(prediction.probabilities, order, axis=1)
    return list(map(Answer, codes.tolist(), probabilities.tolist()))


def why_uncoded(tokens: int, unknown: float) -> str:
    """The reason not to code a report that could be read, or else an empty string."""
    return "the report is empty" if not tokens else "the model knows none of its words" if unknown == 1 else ""

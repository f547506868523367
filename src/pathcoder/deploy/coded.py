"""What a model said of one report, or of all the reports of a tumour."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from pathcoder.corpus.labels import Task
from pathcoder.deploy.screen import NOT_REPORTABLE, UNCLEAR
from pathcoder.methods.combine import Prediction

Unit = Literal["report", "tumor"]
#: How many of its likeliest codes an answer keeps.
MOST_CODES = 20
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

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> "CodedReport":
        case = cls(*fields)
        return case._replace(answers={task: Answer(*answer) for task, answer in case.answers.items()})

    def best(self, task: Task) -> tuple[str | None, float]:
        """The code, and the confidence that a threshold is held against."""
        if not (answer := self.answers.get(task)):
            return None, UNCODED
        return answer.codes[0], UNCODED if self.screen == UNCLEAR else answer.probabilities[0]

    def screened(self, on: bool) -> "CodedReport":
        """A report with no reportable cancer loses its codes. One that could not be read is `unclear`."""
        if on and self.screen == NOT_REPORTABLE and self.tokens:
            return self._replace(answers={}, reason="it holds no reportable cancer")
        return self._replace(screen="" if not on else UNCLEAR if self.reason else self.screen)


def answers_of(prediction: Prediction, classes: Sequence[str]) -> list[Answer]:
    keys = -prediction.probabilities
    keys[np.arange(len(keys)), prediction.predicted] = -np.inf
    order = np.argsort(keys, axis=1, kind="stable")[:, :MOST_CODES]
    codes, probabilities = np.array(classes, object)[order], np.take_along_axis(prediction.probabilities, order, axis=1)
    return list(map(Answer, codes.tolist(), probabilities.tolist()))


def why_uncoded(tokens: int, unknown: float) -> str:
    """The reason not to code a report that could be read, or else an empty string."""
    return "the report is empty" if not tokens else "the model knows none of its words" if unknown == 1 else ""

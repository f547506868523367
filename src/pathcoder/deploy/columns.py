"""The columns that `predict` writes."""

from dataclasses import dataclass
from typing import Any, get_args

from pathcoder.deploy.coded import MOST_CODES, Answer, CodedReport, Unit
from pathcoder.deploy.saved import ModelSpec
from pathcoder.support.errors import InputError, suggest


def check_unit(by: str) -> None:
    if by not in get_args(Unit):
        raise InputError(f"--by {by!r}: {suggest(by, get_args(Unit))}")


@dataclass(frozen=True)
class Layout:
    spec: ModelSpec
    top: int = 1
    phrases: bool = False
    by: Unit = "report"

    def __post_init__(self) -> None:
        check_unit(self.by)
        if not 1 <= self.top <= MOST_CODES:
            raise InputError(f"--top {self.top}: give a number from 1 to {MOST_CODES}")

    @property
    def header(self) -> list[str]:
        names = ["report_id", *(["registry", "patient_id", "tumor_id", "reports"] if self.by == "tumor" else [])]
        for task in self.spec.tasks:
            names += [task, f"{task}_confidence", f"{task}_accepted"]
            names += [f"{task}_{place}{end}" for place in range(2, self.top + 1) for end in ("", "_confidence")]
            names += [f"{task}_phrases"] * self.phrases
        return [*names, "reason"]

    def row(self, case: CodedReport) -> list[Any]:
        """None is an empty cell."""
        cells: list[Any] = [case.report_id]
        if self.by == "tumor":
            cells += [case.registry, case.patient_id, case.tumor_id, case.reports]
        for task, own in self.spec.tasks.items():
            answer = case.answers.get(task, Answer([], []))
            pairs = [*zip(answer.codes, answer.probabilities, strict=True), *[(None, None)] * self.top][: self.top]
            cells += [*pairs[0], bool(own.cutoffs[self.by].accepts(case.best(task)[1]))]
            cells += [cell for pair in pairs[1:] for cell in pair]
            cells += [" | ".join(answer.phrases) or None] * self.phrases
        return [*cells, case.reason or None]

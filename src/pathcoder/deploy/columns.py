"""The columns that `predict` writes."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, get_args

from pathcoder.codes.knowledge import code_name
from pathcoder.corpus.labels import Task
from pathcoder.deploy.coded import MOST_CODES, Answer, CodedReport, Unit
from pathcoder.deploy.saved import ModelSpec
from pathcoder.support.errors import InputError, suggest


def check_unit(by: str) -> None:
    if by not in get_args(Unit):
        raise InputError(f"--by {by!r}: {suggest(by, get_args(Unit))}")


def task_columns(task: Task, top: int = 1, phrases: bool = False) -> list[str]:
    others = (f"{task}_{place}{end}" for place in range(2, top + 1) for end in ("", "_confidence"))
    return [task, f"{task}_confidence", f"{task}_accepted", *others, *[f"{task}_phrases"] * phrases]


def header(tasks: Collection[Task], top: int = 1, phrases: bool = False, by: Unit = "report") -> list[str]:
    """Raises `InputError` if a task has the name of another column."""
    names = ["report_id", *(["registry", "patient_id", "tumor_id", "reports"] if by == "tumor" else [])]
    names += [*(name for task in tasks for name in task_columns(task, top, phrases)), "reason"]
    names += [*["patient_id"] * (by == "report"), "screen", *(f"{task}_name" for task in tasks)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"tasks: `predict` has a column {name!r} of its own; rename yours, and train on that")
    return names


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
        header(self.spec.tasks, self.top, self.phrases, self.by)

    @property
    def header(self) -> list[str]:
        return header(self.spec.tasks, self.top, self.phrases, self.by)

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
        cells += [case.reason or None, *[case.patient_id] * (self.by == "report"), case.screen or None]
        return [*cells, *(code_name(task, case.best(task)[0], case.best("behavior")[0]) for task in self.spec.tasks)]

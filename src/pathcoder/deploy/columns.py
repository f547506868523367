"""The columns that `predict` writes."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, get_args

from pathcoder.codes.knowledge import code_name
from pathcoder.corpus.labels import Task
from pathcoder.deploy.coded import GROUPS, MOST_CODES, SHORTLIST, Answer, CodedReport, Unit
from pathcoder.deploy.consistency import childhood_group
from pathcoder.deploy.decision import decide
from pathcoder.deploy.saved import ModelSpec
from pathcoder.support.errors import InputError, suggest


def check_unit(by: str) -> None:
    if by not in get_args(Unit):
        raise InputError(f"--by {by!r}: {suggest(by, get_args(Unit))}")


def columns(tasks: Collection[Task], top: int = 1, phrases: bool = False, by: Unit = "report") -> dict[str, type]:
    """Each one's name and type. Raises `InputError` if a task has the name of another."""

    def texts(*names: str) -> list[tuple[str, type]]:
        return [(name, str) for name in names]

    found = texts("report_id")
    if by == "tumor":
        found += [*texts("registry", "patient_id", "tumor_id"), ("reports", int)]
    for task in tasks:
        found += [(task, str), (f"{task}_confidence", float), (f"{task}_accepted", bool)]
        for place in range(2, top + 1):
            found += [(f"{task}_{place}", str), (f"{task}_{place}_confidence", float)]
        found += texts(f"{task}_phrases") * phrases
    found += texts("reason", *["patient_id"] * (by == "report"), "screen", *(f"{task}_name" for task in tasks))
    found += [*texts("decision", "decision_reason"), ("decision_confidence", float)]
    found += texts(*(f"{task}_shortlist" for task in tasks))
    found += texts(*(f"{task}_{GROUPS[task]}" for task in tasks if task in GROUPS))
    found += texts("iccc_group", "iccc_group_name") * _gives_childhood_group(tasks)
    for name, count in Counter(name for name, _ in found).items():
        if count > 1:
            raise InputError(f"tasks: `predict` has a column {name!r} of its own; rename yours, and train on that")
    return dict(found)


def _gives_childhood_group(tasks: Collection[Task]) -> bool:
    return "histology" in tasks and ("subsite" in tasks or "site" in tasks)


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
        columns(self.spec.tasks, self.top, self.phrases, self.by)

    @cached_property
    def types(self) -> dict[str, type]:
        return columns(self.spec.tasks, self.top, self.phrases, self.by)

    @property
    def header(self) -> list[str]:
        return list(self.types)

    def row(self, coded: CodedReport) -> list[Any]:
        """None is an empty cell."""
        tasks, by = self.spec.tasks, self.by
        cells: list[Any] = [coded.report_id]
        if by == "tumor":
            cells += [coded.registry, coded.patient_id, coded.tumor_id, coded.reports]
        for task, own in tasks.items():
            answer = coded.answers.get(task, Answer([], []))
            pairs = [*zip(answer.codes, answer.probabilities, strict=True), *[(None, None)] * self.top][: self.top]
            cells += [*pairs[0], own.accepts(by, coded.best(task)[1])]
            cells += [cell for pair in pairs[1:] for cell in pair]
            cells += [" | ".join(answer.phrases) or None] * self.phrases
        cells += [coded.reason or None, *[coded.patient_id] * (by == "report"), coded.screen or None]
        cells += [code_name(task, coded.best(task)[0], coded.best("behavior")[0]) for task in tasks]
        decision, reason = decide(coded, tasks, self.spec.record, by)
        shares = [answer.probabilities[0] for answer in coded.answers.values()]
        confidence = prod(shares) * coded.familiarity if shares else None
        cells += [decision, reason or None, confidence, *(self._shortlist(coded, task) for task in tasks)]
        cells += [self._group(coded, task) for task in tasks if task in GROUPS]
        if _gives_childhood_group(tasks):
            cells += [group := childhood_group(coded), code_name("iccc", group)]
        return cells

    def _shortlist(self, coded: CodedReport, task: Task) -> str | None:
        answer, shortlist = coded.answers.get(task), self.spec.tasks[task].shortlists.get(self.by)
        if not (answer and shortlist):
            return None
        return " | ".join(answer.codes[: shortlist.length(answer.probabilities[:SHORTLIST])])

    def _group(self, coded: CodedReport, task: Task) -> str | None:
        """Only where it can be accepted."""
        (group, confidence), thresholds = coded.group(task), self.spec.tasks[task].group
        return group if thresholds and thresholds.accepts(self.by, confidence) else None

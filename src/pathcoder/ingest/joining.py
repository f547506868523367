"""Giving each report the codes that came in a file of their own."""

import json
import logging
import sqlite3
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pathcoder.ingest.headers import header_key
from pathcoder.ingest.report import ICCC, Report
from pathcoder.support.errors import InputError

log = logging.getLogger(__name__)

#: The labels' values replace a report's own.
CODES = ("site", "histology", "behavior", "laterality")
#: These only fill a gap.
_FILLED = ("registry", "patient_id", "tumor_id", "date", "age", "sex")
_UNUSED = -1
#: Where a row keeps its codes, beside its tasks' classes. No header has this key.
_CODES = ""


@dataclass
class Joined:
    """How the reports and the rows of labels met."""

    labels: int = 0
    #: Rows of labels that no report took.
    unused: int = 0
    matched: int = 0
    #: Of the matched reports, those that had another code of their own.
    overruled: int = 0
    unmatched: int = 0
    #: Of the unmatched reports, those whose id differs from a label's in leading zeros alone.
    near: int = 0
    #: Reports that fit several rows which disagree, or a row that could not be read.
    ambiguous: int = 0

    @property
    def reports(self) -> int:
        return self.matched + self.unmatched + self.ambiguous

    def __str__(self) -> str:
        notes = [
            (self.overruled, "had other codes of their own, which were replaced"),
            (self.unmatched, "match no row"),
            (self.near, "of those would match but for leading zeros"),
            (self.ambiguous, "fit rows that disagree or are unreadable, and took none"),
        ]
        parts = [f"{self.matched:,} of {self.reports:,} reports matched"]
        parts += [f"{count:,} {words}" for count, words in notes if count]
        return "; ".join([*parts, f"{self.unused:,} of {self.labels:,} rows of labels were not used"])


class LabelRow(NamedTuple):
    report: Report
    #: By header, the further columns to be joined.
    classes: dict[str, str]
    #: Whether it has a column of codes, even an empty one.
    has_codes: bool


class Match(NamedTuple):
    """How one report met the labels, in the words of `Joined`."""

    outcome: Literal["matched", "overruled", "unmatched", "near", "ambiguous"]
    #: The rows that it took, and its registry.
    rows: Sequence[int] = ()
    registry: str | None = None


class _Label(NamedTuple):
    number: int
    report_id: str
    patient_id: str | None
    tumor_id: str | None
    registry: str | None
    #: JSON of its codes and classes, or None for a row that could not be read.
    codes: str | None
    date: str | None
    age: int | None
    sex: str | None


class Labels:
    """Rows of labels, which wait in a private, nameless database in `TMPDIR`. A row with no report id has ""."""

    def __init__(
        self, name: str, rows: Iterable[LabelRow], database: sqlite3.Connection, tasks: Mapping[str, str]
    ) -> None:
        self._name, self._database = name, database
        #: By `header_key`, the spelling of each further column that is joined.
        self.headers = dict(tasks)
        self._has_values = False
        # Ids are found without their leading zeros, so that a near miss can be told of.
        database.execute(f"create table labels (report_key, patient_key, {', '.join(_Label._fields)})")
        insert = f"insert into labels values (?, ?{', ?' * len(_Label._fields)})"
        count = database.executemany(insert, (self._stored(number, row) for number, row in enumerate(rows))).rowcount
        #: Whether there are rows, and none has anything to give.
        self.are_blank = bool(count) and not self._has_values
        for key in ("report_key", "patient_key"):
            database.execute(f"create index by_{key} on labels ({key}) where {key} is not null")
        self._joined = Joined(labels=count, unused=count)
        #: For each row, the registry of the reports that took it.
        self._takers = array("i", [_UNUSED]) * count
        self._registries: dict[str | None, int] = {}

    def apply(self, report: Report, is_named: bool) -> Match:
        """Give `report` its codes, if they are certain. `is_named` says whether its id came from its file."""
        report_id = _bare(report.report_id)
        named = self._find("report_key", report_id, report)
        rows = [row for row in named if row.report_id == report_id and _agree(row.patient_id, report.patient_id)]
        own = [] if rows else self._find("patient_key", report.patient_id, report)
        # A row for another report of the patient could be of another tumour, unless both say that it is not.
        own = [row for row in own if not (row.report_id and is_named) or (row.tumor_id and report.tumor_id)]
        rows = rows or [row for row in own if row.patient_id == report.patient_id]
        if not rows:
            return Match("near" if own or any(row.report_id != report_id for row in named) else "unmatched")
        if (values := _agreed(rows)) is None or len({report.registry or row.registry for row in rows}) > 1:
            return Match("ambiguous")
        taken = [row.number for row in rows], report.registry or rows[0].registry
        return Match("overruled" if self._give(rows, values, report) else "matched", *taken)

    def count(self, match: Match) -> None:
        """Call it for each report, in order."""
        joined, outcome = self._joined, match.outcome
        joined.matched += bool(match.rows)
        joined.overruled += outcome == "overruled"
        joined.unmatched += outcome in ("unmatched", "near")
        joined.near += outcome == "near"
        joined.ambiguous += outcome == "ambiguous"
        registry = self._registries.setdefault(match.registry, len(self._registries))
        for row in match.rows:
            if self._takers[row] not in (_UNUSED, registry):
                raise InputError(
                    f"{self._name}: one row fits reports of two registries, since an id is unique only within its "
                    "own; add a 'registry' column to the labels, or say whose they are with --registry"
                )
            joined.unused -= self._takers[row] == _UNUSED
            self._takers[row] = registry

    def finish(self) -> Joined:
        """Say how it went."""
        if not self._joined.matched:
            raise InputError(
                f"{self._name}: labels no report ({self._joined}); both need the same report_id, or the same "
                "registry, patient_id and tumor_id, and `pathcoder inspect` shows those of the reports"
            )
        is_clean = self._joined.matched == self._joined.reports and not self._joined.overruled
        log.log(logging.INFO if is_clean else logging.WARNING, "labels: %s", self._joined)
        return self._joined

    def _stored(self, number: int, row: LabelRow) -> tuple[object, ...]:
        own, report_id = row.report, _bare(row.report.report_id)
        iccc = next((cell for name, cell in own.extra.items() if name.casefold() == ICCC), None)
        codes = {name: getattr(own, name) for name in CODES} | {ICCC: iccc}
        values: dict[str, object] = {}
        for name, cell in row.classes.items():
            self.headers.setdefault(header_key(name), name)
            values[header_key(name)] = cell
        if row.has_codes or not row.classes:
            values[_CODES] = {name: code for name, code in codes.items() if code}
        self._has_values |= bool(own.problem) or any(values.values())
        written = None if own.problem else json.dumps(values)
        ids = report_id, own.patient_id, own.tumor_id, own.registry
        label = _Label(number, *ids, written, own.date, own.age, own.sex)
        return _key(report_id), _key(own.patient_id), *label

    def _find(self, key: str, value: str | None, report: Report) -> list[_Label]:
        """The rows with this id whose registry and tumour could be the report's."""
        if not value:
            return []
        found = self._database.execute(f"select * from labels where {key} = ?", (_key(value),))
        rows, tumor = (_Label(*row[2:]) for row in found), _tumor(report.tumor_id)
        return [row for row in rows if _agree(row.registry, report.registry) and _agree(_tumor(row.tumor_id), tumor)]

    def _give(self, rows: list[_Label], values: dict[str, Any], report: Report) -> bool:
        """Returns whether it had other codes of its own."""
        codes = values.pop(_CODES, {})
        overruled = any(not _agree(getattr(report, name), codes.get(name)) for name in CODES)
        for key, cell in values.items():
            for name in [name for name in report.extra if header_key(name) == key] or [self.headers[key]]:
                own = report.extra.get(name, "")
                report.extra[name] = cell or own
                overruled |= bool(own) and own != report.extra[name]
        for name, code in codes.items():
            if name == ICCC:
                report.extra[name] = code
            else:
                setattr(report, name, code)
        for name in _FILLED:
            known = {getattr(row, name) for row in rows if name != "sex" or row.sex}
            if getattr(report, name) is None and len(known) == 1:
                setattr(report, name, known.pop())
        return overruled


def _agreed(rows: list[_Label]) -> dict[str, Any] | None:
    """What the rows say, unless two disagree. One from a file without a task's column says nothing of that task."""
    agreed: dict[str, Any] = {}
    for row in rows:
        if not row.codes or any(agreed.setdefault(key, said) != said for key, said in json.loads(row.codes).items()):
            return None
    return agreed


def _bare(report_id: str) -> str:
    """A text file's report is named without its ending, and its label may be named with it."""
    return report_id.removesuffix(".txt")


def _key(value: str | None) -> str | None:
    return value.lstrip("0") if value else None


def _tumor(value: str | None) -> str | None:
    """Tumours are numbered within a patient, so `01` is `1`."""
    return value and (value.lstrip("0") or "0")


def _agree(one: str | None, other: str | None) -> bool:
    return one is None or other is None or one == other

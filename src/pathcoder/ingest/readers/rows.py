"""From a row's cells to an `Entry`, for tables and JSON Lines alike."""

import re
from collections.abc import Sequence

from pathcoder.codes.missing import means_unknown
from pathcoder.ingest.exports import Convert
from pathcoder.ingest.headers import Columns, Wanted
from pathcoder.ingest.readers.entry import Entry

#: A column is judged by its first rows.
_JUDGED = 100
_CODES = {
    "site": re.compile(r"C[0-8]\d\.?\d(?:\W.*)?", re.I),
    "histology": re.compile(r"(?:M-?)?[89]\d{3}(?:/\d\d?(?:\W.*)?|\.0)?", re.I),
}


class RowReader:
    """It adds to `notices` what the user should know of the file's columns."""

    def __init__(self, name: str, wanted: Wanted, notices: list[str]) -> None:
        self._name, self._notices, self._rows = name, notices, 0
        self._fields = [field for field in _CODES if wanted.reads(field) and field not in wanted.chosen.ignored]
        #: By header, the fields that all its values so far would fit.
        self._fits: dict[str, list[str]] = {}

    def entry(self, place: str, columns: Columns, cells: Sequence[str]) -> Entry:
        if columns.converters:
            cells = list(cells)
            for column, convert in columns.converters.items():
                cells[column] = self._converted(convert, column, cells[column])
        if self._rows < _JUDGED and self._fields:
            self._rows += 1
            for name, column in columns.others.items():
                if not (name.startswith("suggested_") or means_unknown(cell := cells[column].strip())):  # a worklist's
                    self._fits[name] = [it for it in self._fits.get(name, self._fields) if _CODES[it].fullmatch(cell)]
        return Entry(
            place,
            {field: cells[column] for field, column in columns.standard.items()},
            {name: cells[column] for name, column in columns.further.items()},
            stated=[(name, cells[column]) for name, column in columns.stated],
        )

    def end(self) -> None:
        self._notices += (
            f"{self._name}: the column {name!r} looks like {field} codes, and is not read as such; "
            f"if it holds the labels, give --column {field}=HEADER (in a job, read.column.{field})"
            for name, fields in self._fits.items()
            for field in fields
        )

    def _converted(self, convert: Convert, column: int, cell: str) -> str:
        try:
            return "" if means_unknown(cell.strip()) else convert(cell)
        except ValueError as error:
            notice = f"{self._name}: some cells of column {column + 1} count as empty, since each {error}"
            self._notices += [notice] * (notice not in self._notices)
            return ""

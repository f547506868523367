"""Reads reports from a delimited table, one row at a time."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from pathcoder.corpus.cells import CellParser, ReadSettings
from pathcoder.corpus.headers import field_of
from pathcoder.corpus.record import Report
from pathcoder.errors import InputError

#: The most characters in one cell. It bounds the memory that a stray quotation mark can take.
LONGEST_CELL = 1 << 24
_DELIMITERS = ",\t;|"
#: The header may follow a title and empty lines.
_HEADER_WITHIN = 30


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    names: list[str]

    @property
    def fields(self) -> list[str | None]:
        return [field_of(name) for name in self.names]


def read_csv(path: Path, lines: Iterator[str], settings: ReadSettings) -> Iterator[Report]:
    """The reports in `lines`, which are those of `path` with their line ends."""
    top = list(islice(lines, _HEADER_WITHIN))
    header = _find_header(path, top)
    standard, further = _columns(path, header)
    needed = 1 + max(chain(standard.values(), further.values()))
    parser = CellParser(settings)
    count = 0
    for line, row in _rows(path, chain(top[header.line :], lines), header):
        if len(row) < needed or any(cell.strip() for cell in row[len(header.names) :]):
            fix = "the file may be truncated; export it again" if len(row) < needed else "put text in quotes"
            raise InputError(f"{path}, line {line}: has {len(row)} cells, the header {len(header.names)}; {fix}")
        count += 1
        try:
            cells = {field: row[column] for field, column in standard.items()}
            yield parser.report(cells, {name: row[column] for name, column in further.items()}, f"{path.name}:{count}")
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not count:
        raise InputError(f"{path}, line {header.line}: no report follows the header; export the file again")


def _find_header(path: Path, top: list[str]) -> _Header:
    """The first line, and the delimiter, that give the most known column names."""
    if not "".join(top).strip():
        raise InputError(f"{path}: is empty; export the file again")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    candidates = [
        _Header(
            number, delimiter, [name.strip() for name in next(csv.reader([line[:100_000]], delimiter=delimiter), [])]
        )
        for number, line in enumerate(top, 1)
        for delimiter in _DELIMITERS
    ]
    header = max(candidates, key=lambda candidate: len(set(candidate.fields) - {None}))
    if "text" not in header.fields:
        raise InputError(f"{path}, line {header.line}: no column is named 'text'; give the reports' column that header")
    if len(header.names) == 1 and header.line > 1:  # a lone word in some report, not a header
        raise InputError(f"{path}, line 1: is not a header; start the file with column names, 'text' among them")
    return header


def _columns(path: Path, header: _Header) -> tuple[dict[str, int], dict[str, int]]:
    """The position of each standard field, and of each further column that has a name."""
    standard: dict[str, int] = {}
    further: dict[str, int] = {}
    for column, (name, field) in enumerate(zip(header.names, header.fields, strict=True)):
        first = standard.setdefault(field, column) if field else further.setdefault(name, column) if name else column
        if first != column:
            raise InputError(
                f"{path}, line {header.line}: columns {first + 1} and {column + 1} are both {field or name!r}; "
                "rename or remove one"
            )
    return standard, further


def _rows(path: Path, lines: Iterator[str], header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each row that is neither empty nor a repeat of the header, with the line that it starts on."""
    reader = csv.reader(lines, delimiter=header.delimiter, strict=True, skipinitialspace=True)
    while True:
        line = header.line + reader.line_num + 1
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {_explain(error)}") from None
        cells = [cell.strip() for cell in row]
        if any(cells) and cells != header.names:
            yield line, row


def _explain(error: csv.Error) -> str:
    if "end of data" in str(error):
        return "a quoted cell never ends, so the file is truncated or has a stray quote; export it again"
    if "field limit" in str(error):
        return f"a cell has over {LONGEST_CELL:,} characters; look for a stray quote"
    return 'a quote is out of place; within a quoted cell, write each " as ""'

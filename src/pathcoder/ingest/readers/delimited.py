"""CSV, and its kin with tabs, semicolons or bars."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from pathcoder.ingest.decoding import Lines
from pathcoder.ingest.headers import Wanted
from pathcoder.ingest.readers.limits import LONGEST_REPORT
from pathcoder.ingest.readers.table import HEADER_WITHIN, Header, Row, Table, likeliest
from pathcoder.support.errors import InputError

_DELIMITERS = ",\t;|"
_LONGEST_HEADER = 100_000
#: From here on `split_simple` is the faster.
_LONG_LINE = 500


def delimited_table(lines: Lines, wanted: Wanted) -> Table:
    stream = iter(lines)
    top = list(islice(stream, HEADER_WITHIN))
    if not "".join(top).strip():
        raise InputError(f"{lines.path}: is empty; export the file again")
    header, delimiter = _find_header(top, wanted)
    if problem := lines.problem(header.number):
        raise InputError(f"{lines.path}, line {header.number}: {problem}")
    if _is_a_word(header) and not wanted.lacking(header.names):
        raise InputError(f"{lines.path}, line 1: is not a header; start the file with column names, 'text' among them")
    rows = _rows(lines, chain(top[header.number :], stream), header.number, delimiter)
    return Table(str(lines.path), "line", header, rows, wanted)


def looks_like_table(top: Sequence[str], wanted: Wanted, fewest_columns: int) -> bool:
    """Whether these first lines have the header that is wanted, or else a known name over even columns."""
    header, delimiter = _find_header(top, wanted)
    if not wanted.lacking(header.names):
        return len(header.names) >= fewest_columns and not _is_a_word(header)
    widths = [len(_cells(line, delimiter)) for line in top if line.strip()]
    return (
        header.number == 1 and bool(wanted.found(header.names)) and len(widths) > 1 and 1 < min(widths) == max(widths)
    )


def _is_a_word(header: Header) -> bool:
    """A lone word below the first line belongs to some report."""
    return len(header.names) == 1 and header.number > 1


def _find_header(top: Sequence[str], wanted: Wanted) -> tuple[Header, str]:
    """The first line, and the delimiter, that give the most known column names."""
    places = [
        (number, delimiter)
        for number, line in enumerate(top, 1)
        for delimiter in _DELIMITERS
        if delimiter in line or delimiter == _DELIMITERS[0]
    ]
    candidates = [_header_at(top, number, delimiter) for number, delimiter in places]
    best = likeliest(candidates, wanted)
    return candidates[best], places[best][1]


def _header_at(top: Sequence[str], number: int, delimiter: str) -> Header:
    """A name that was wrapped in a spreadsheet has a line break in it. The header's number is that of its last line."""
    lines = (line[:_LONGEST_HEADER] for line in top[number - 1 :])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        names = [cell.strip() for cell in next(reader)]
    except csv.Error:
        return Header(number, _cells(top[number - 1], delimiter))
    return Header(number + reader.line_num - 1, names)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _rows(lines: Lines, rest: Iterator[str], above: int, delimiter: str) -> Iterator[Row]:
    """It raises where rows cannot be told apart."""
    # The limit also bounds the memory that a stray quotation mark can take.
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_REPORT))
    dialect = csv.reader((), delimiter=delimiter, strict=True, skipinitialspace=True).dialect
    last = above
    for line in rest:
        first, problem = last + 1, None
        if _LONG_LINE < len(line) <= LONGEST_REPORT and (cells := split_simple(line, delimiter)):
            last = first
        else:
            reader = csv.reader(chain((line,), rest), dialect)
            try:
                cells = next(reader)
            except csv.Error as error:
                cells, problem = [], _explain(error)
                if reader.line_num > 1 or "end of data" in str(error):
                    raise InputError(f"{lines.path}, line {first}: {problem}") from None
            last += reader.line_num
        yield Row(first, cells, lines.problem(last) or problem)


def split_simple(line: str, delimiter: str) -> list[str] | None:
    """The cells of a line that is a whole row with at most one quoted cell, and otherwise None.

    It gives what `csv` would, several times sooner, since that takes a character at a time.
    """
    head, opened, rest = line.rstrip("\r\n").partition('"')
    body, closed, tail = rest.rpartition('"')
    if opened and not (closed and head[-1:] in delimiter and tail[:1] in delimiter):
        return None
    if '"' in body:
        pieces = body.split('"')
        if len(pieces) % 2 == 0 or any(pieces[1::2]):  # a quote that is not doubled
            return None
        body = '"'.join(pieces[::2])
    cells = [cell.lstrip(" ") for cell in (head + tail).split(delimiter)]
    if opened:
        cells[head.count(delimiter)] = body
    return cells


def _explain(error: csv.Error) -> str:
    if "end of data" in str(error):
        return "a quoted cell never ends, so the file is truncated or has a stray quote; export it again"
    if "field limit" in str(error):
        return f"a cell has over {LONGEST_REPORT:,} characters; look for a stray quote"
    return 'a quote is out of place; within a quoted cell, write each " as ""'

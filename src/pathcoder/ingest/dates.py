"""Dates as registries and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import date, datetime
from typing import Literal

DateOrder = Literal["mdy", "dmy"]

_TIME = r"(?:[T\s]+\d\d?:\d\d.*)?"
_COMPACT = re.compile(r"(\d{4})(?:(\d\d)(?:(\d\d)(?:\d{4}|\d{6})?)?)?(?:\.0)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?" + _TIME)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})" + _TIME)
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_NOT_A_DATE = "is not a date; write it like 2019-03-04, 20190304, 2019-03 or 2019"


def parse_date(cell: str, order: DateOrder | None = None) -> str | None:
    """`2019-03-04`, `2019-03` or `2019`. NAACCR's 9s for an unknown part are left off."""
    if match := _COMPACT.fullmatch(cell) or _YEAR_FIRST.fullmatch(cell):
        parts = [int(part) for part in match.groups() if part]
        while parts and parts[-1] == (99 if len(parts) > 1 else 9999):
            parts.pop()
        return _iso(*parts) if parts else None
    if match := _YEAR_LAST.fullmatch(cell):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        order = order or ("dmy" if match[2] == "." else None)  # nobody writes the month first with dots
        if order is None and first != second and max(first, second) <= 12:
            raise ValueError("could be month or day first; say which with --date-order (in a job, read.date_order)")
        day_first = order == "dmy" if order else first > 12
        return _iso(year, second, first) if day_first else _iso(year, first, second)
    if re.fullmatch(r"\d{5}(?:\.\d+)?", cell):
        raise ValueError("looks like a spreadsheet's count of days, whose start differs; format the column as dates")
    for layout in _NAMED_MONTHS:
        with suppress(ValueError):
            return _iso(*datetime.strptime(re.sub(r"[-,.\s]+", " ", cell), layout).timetuple()[:3])
    raise ValueError(_NOT_A_DATE)


def _iso(year: int, *rest: int) -> str:
    with suppress(ValueError):
        if 1850 <= year <= 2200:
            return date(year, *(*rest, 1, 1)[:2]).isoformat()[: 4 + 3 * len(rest)]
    raise ValueError(_NOT_A_DATE)

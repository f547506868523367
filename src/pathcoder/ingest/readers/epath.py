"""What HL7 and NAACCR XML share: a pathology report's sections, and its dates."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pathcoder.codes.missing import means_unknown
from pathcoder.ingest.dates import parse_date

#: A day, then perhaps a time and a zone. NAACCR pads an unknown part with blanks or 9s, and HL7 senders with zeros.
_STAMP = re.compile(r"(\d{4}(?:\d\d){0,2})[\d ]{0,6}(?:\.\d+)?(?:[-+]\d{4})?", re.A)


class Section(NamedTuple):
    """A part of a report, by its NAACCR XML item and its LOINC and older codes in OBX-3."""

    item: str
    codes: tuple[str, ...]


#: Answers to questions, which only HL7 has.
SYNOPTIC = Section("", ())
COMMENTS = Section("textPathComments", ("22638-1", "CM"))
#: In the order of the text. A network reads only the start of a long report, so the diagnosis leads.
SECTIONS = (
    Section("textPathFormalDx", ("22637-3", "FD")),
    Section("textPathFullText", ("33746-9", "FP", "FT")),
    Section("textPathSuppReportsAddenda", ("22639-9", "35265-8", "SR")),
    COMMENTS,
    SYNOPTIC,
    Section("textStagingParams", ("PR",)),
    Section("textPathNatureOfSpecimens", ("22633-2", "NS")),
    Section("textPathClinicalHistory", ("22636-5", "CH")),
    Section("textPathMicroscopicDesc", ("22635-7", "MP")),
    Section("textPathGrossPathology", ("22634-0", "GP")),
)
#: Those that say what was sent and why, or add a note.
BESIDE_THE_FINDINGS = tuple(section for section in SECTIONS if {"CM", "NS", "CH", "GP"} & set(section.codes))


def report_text(sections: Mapping[Section, Sequence[str]]) -> str:
    """The lines of the sections that have any text. No heading is added."""
    return "\n".join(line for section in SECTIONS if any(lines := sections.get(section, ())) for line in lines)


def date_cells(date: str, birth: str) -> tuple[dict[str, str], str | None]:
    """The cells `date` and `age`, from dates as written, and what is wrong with a birth date that cannot be right."""
    try:
        date = _iso(date)
    except ValueError:
        return {"date": date}, None  # the cell's parser may know more, and says what is wrong if not
    try:
        birth = _iso(birth)
    except ValueError:
        return {"date": date}, "the patient's birth date is not a date; write it like 20190304"
    try:
        return {"date": date, "age": _years_between(birth, date)}, None
    except ValueError as error:
        return {"date": date}, str(error)


def _iso(written: str) -> str:
    if means_unknown(written) or not written.strip("0"):
        return ""
    if stamp := _STAMP.fullmatch(written):
        written = stamp[1][:4] + stamp[1][4:].removesuffix("00").removesuffix("00")
    return parse_date(written) or ""


def _years_between(birth: str, date: str) -> str:
    """Empty if a missing day or month leaves it open."""
    known = min(len(birth), len(date))
    if not known:
        return ""
    birthday, day = birth[4:known], date[4:known]
    years = int(date[:4]) - int(birth[:4]) - (day < birthday)
    if not 0 <= years <= 120:
        raise ValueError("the patient's birth date is after the report's, or over 120 years before it; correct one")
    return "" if years and day == birthday and known < len("2019-03-04") else str(years)

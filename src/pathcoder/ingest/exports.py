"""The exports of registries' and researchers' software, each known by its headers."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

Convert = Callable[[str], str]


class Export(NamedTuple):
    #: A table is of this kind if it has so many of these headers.
    marks: re.Pattern[str]
    fewest: int
    #: For each field, its headers, the best first. Only the best that a table has is read.
    headers: Mapping[str, tuple[str, ...]]
    #: By header, what turns a cell into one of ours. It may raise `ValueError`, and the cell is then missing.
    converters: Mapping[str, Convert] = {}


def _three_digits(cell: str) -> str:
    """This column is always a subsite, so `19` has lost a zero."""
    return re.sub(r"^\d\d?(?=(?:\.0)?$)", lambda digits: digits[0].zfill(3), cell.strip())


def _years(days: str) -> str:
    return str(int(float(days) / 365.25)) if re.fullmatch(r"\s*\d{1,5}(?:\.\d+)?\s*", days) else days


def _site_in_words(cell: str) -> str:
    from pathcoder.codes.site_names import site_named

    if re.search(r"\d\d", cell):
        return cell
    if site := site_named(cell):
        return site
    raise ValueError("names no site that is known here; for such rows, add a column 'site' with the codes")


#: Headers are given by `header_key`, and without a prefix such as `diagnoses.0.`.
_EXPORTS = {
    "SEER*Stat": Export(
        re.compile("primarysitelabeled|icdo3histbehav.*|(?:behavior|age|site)recode.*"),
        1,
        {
            "site": ("primarysitelabeled", "primarysite"),
            "histology": ("histologictypeicdo3", "icdo3histbehav", "icdo3histbehavmalignant"),
            "age": ("ageatdiagnosis", *(f"agerecodewithsingleagesand{most}" for most in (100, 90, 85))),
        },
        {"primarysite": _three_digits},
    ),
    "GDC": Export(
        re.compile("(?:case)?submitterid|tissueororganoforigin|siteofresectionorbiopsy|ageatindex"),
        1,
        {
            "patient_id": ("patientid", "casesubmitterid", "submitterid", "bcrpatientbarcode"),
            "site": ("site", "icdo3site", "tissueororganoforigin", "primarysite"),
            "age": ("ageatdiagnosis",),
        },
        {"ageatdiagnosis": _years, "tissueororganoforigin": _site_in_words, "primarysite": _site_in_words},
    ),
    "REDCap": Export(
        re.compile("redcap.*|repeatinst(?:ance|rument)"), 1, {"patient_id": ("patientid", "recordid", "studyid")}
    ),
    "CanReg5": Export(
        re.compile("top|mor|beh|incid|regno"),
        2,
        {
            "patient_id": ("patientid", "regno", "patientidtumourtable"),
            "site": ("top",),
            "histology": ("mor",),
            "behavior": ("beh",),
            "date": ("incid",),
        },
        {"top": _three_digits},
    ),
}
#: GDC's tables, as a header starts with them. A diagnosis or a treatment has a `submitter_id` of its own.
GDC_PREFIX = re.compile(r"^(?:cases\.|(?:diagnoses|demographic)(?:\.\d+)?\.(?!submitter_id))", re.I)


def export_of(keys: Collection[str]) -> Export | None:
    """The kind of the table that has these headers."""
    kinds = _EXPORTS.values()
    return next((it for it in kinds if sum(bool(it.marks.fullmatch(key)) for key in keys) >= it.fewest), None)

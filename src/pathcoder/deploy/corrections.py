"""Which version stands, of a report that was sent more than once."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from pathcoder.deploy.coded import CodedReport
from pathcoder.deploy.leading import has_diagnosis
from pathcoder.deploy.screen import NOT_REPORTABLE, UNCLEAR

#: What a reader calls a report that has no id of its own.
_DEFAULT_ID = re.compile(r".*\.[^\W\d]\w*:\d+|", re.DOTALL)
#: A version with less than this share of an earlier one's tokens is a note on it, and not the report again.
_WHOLE = 0.5


@dataclass
class Versions:
    """All that came under one report id."""

    #: By their places in the input.
    sent: dict[int, CodedReport]
    #: Those that were not replaced. `corrects` is left only where the report that was corrected is not among them.
    standing: list[CodedReport]
    #: Whether a later one, which did not replace them, may have withdrawn their diagnosis.
    doubted: bool

    @property
    def corrects_another(self) -> bool:
        return any(report.corrects for report in self.standing)

    @property
    def has_diagnosis(self) -> bool:
        return any(map(has_diagnosis, self.standing))


def versions_of(reports: Mapping[int, CodedReport]) -> list[Versions]:
    """For one patient's reports, by their places in the input."""
    by_id: dict[str | int, dict[int, CodedReport]] = defaultdict(dict)
    for place, report in reports.items():
        by_id[place if _DEFAULT_ID.fullmatch(report.report_id) else report.report_id][place] = report
    return list(map(_resolved, by_id.values()))


def _resolved(sent: dict[int, CodedReport]) -> Versions:
    first, *later = sorted(sent.values(), key=lambda report: report.corrects)
    standing, doubted, longest = [first], False, first.tokens
    for report in later:
        is_read = bool(report.answers) or report.screen == NOT_REPORTABLE
        whole, diagnosed = is_read and report.tokens >= _WHOLE * longest, has_diagnosis(report)
        if (whole or diagnosed) if report.corrects else (whole and diagnosed):
            standing, doubted, longest = [report], False, report.tokens
        else:
            standing.append(report)
            doubted |= report.corrects or (whole and report.screen in (UNCLEAR, NOT_REPORTABLE))
    return Versions(sent, [report._replace(corrects=first.corrects) for report in standing], doubted)

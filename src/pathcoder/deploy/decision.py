"""From a report's answers to a record, and the one decision on it, for calibration, studies and `predict` alike."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from pathcoder.codes.edits import Edits, Pair, SiteTypes
from pathcoder.corpus.labels import Task
from pathcoder.deploy.coded import CodedReport, Unit
from pathcoder.deploy.consistency import FIELDS, consistent, consistent_truth
from pathcoder.deploy.screen import NOT_REPORTABLE, UNCLEAR
from pathcoder.deploy.thresholds import Thresholds

ACCEPT, REVIEW = "accept", "review"
DECISIONS = ACCEPT, REVIEW, NOT_REPORTABLE
#: A site, a histology, a behavior and an age.
Record = tuple[str | None, str | None, str | None, int | None]
#: The edits of histologies are left out if more than this share of the true records fail them.
_MOST_FAILING = 0.05
_PRIOR_PATIENTS = 2


def settled(coded: CodedReport, edits: Edits | None, histologies: Mapping[str, int]) -> CodedReport:
    """A screened report or a tumour, with its fields chosen together. `histologies` counts the training patients.

    A plain name makes the model sure of a rare histology, but a registry often codes such a report otherwise.
    """
    if edits:
        coded = consistent(coded._replace(truth=consistent_truth(coded.truth, edits)) if coded.truth else coded, edits)
    if histologies and (code := coded.best("histology")[0]):
        patients = histologies.get(code, 0)
        coded = coded._replace(familiarity=(patients + _PRIOR_PATIENTS) / (patients + 2 * _PRIOR_PATIENTS))
    return coded


def decide(coded: CodedReport, tasks: Collection[Task], record: Thresholds | None, unit: Unit) -> tuple[str, str]:
    """One of `DECISIONS`, and the reason if it is not `accept`. Scripts match these words."""
    if coded.screen == NOT_REPORTABLE:
        return NOT_REPORTABLE, "no reportable cancer"
    if not coded.answers:
        return REVIEW, "unreadable"
    if coded.screen == UNCLEAR:
        return REVIEW, "screen unclear"
    if coded.edit:
        return REVIEW, f"fails edit: {coded.edit}"
    if not record:
        return REVIEW, "not calibrated"
    if record.cutoffs[unit].threshold is None:
        return REVIEW, "nothing certified"
    if not record.accepts(unit, coded.record_confidence(tasks)):
        return REVIEW, f"low confidence: {min(tasks, key=lambda task: coded.best(task)[1])}"
    return ACCEPT, ""


def edits_for(
    tasks: Collection[Task], pairs: Mapping[Pair, int], table: SiteTypes | None, records: Iterable[Record]
) -> Edits | None:
    """None if they check no task. Those of histologies are left out if they would often fail the true `records`.

    That happens with synthetic reports, and with codes that only look like ICD-O's.
    """
    if set(tasks).isdisjoint(FIELDS):
        return None
    edits, counts = Edits.of(pairs, table), Counter(records)
    failing = sum(count for record, count in counts.items() if edits.failed(*record[:3], age=record[3]))
    if failing <= _MOST_FAILING * counts.total():
        return edits
    return Edits.model_validate(edits.model_dump() | {"morphologies": {}, "ages": ()})

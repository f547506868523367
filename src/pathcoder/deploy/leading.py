"""The answers for one tumour: its decisive report's, made less sure by any report that contradicts them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import prod

from pathcoder.corpus.labels import Task
from pathcoder.deploy.coded import MOST_CODES, Answer, CodedReport
from pathcoder.deploy.primaries import ILL_DEFINED, NODES, SURE, Primary, differ, narrows
from pathcoder.deploy.screen import NOT_REPORTABLE, UNCLEAR

#: An answer up to this confidence contradicts nothing. From `SURE` it counts as much as the leading one.
_VAGUE = 0.6
#: A report that is vague on all of these has no diagnosis, however sure it is of a side or a grade.
_DIAGNOSIS = ("histology", "site", "subsite", "iccc")


def heard(reports: Iterable[CodedReport]) -> list[CodedReport]:
    """Those that have a say, the surest first. An unclear report has none beside a reportable one."""
    coded = [report for report in reports if report.answers and report.screen != NOT_REPORTABLE]
    clear = [report for report in coded if report.screen != UNCLEAR]
    return sorted(clear or coded, key=sureness, reverse=True)


def sureness(report: CodedReport) -> float:
    return prod(answer.probabilities[0] for answer in report.answers.values())


def has_diagnosis(report: CodedReport) -> bool:
    return report.screen not in (UNCLEAR, NOT_REPORTABLE) and _strength(report) > 0


def led(reports: Sequence[CodedReport]) -> CodedReport:
    """The decisive one of these `heard` reports, with the tumour's answers."""
    candidates = [report for report in reports if report.corrects and has_diagnosis(report)] or reports
    leader = candidates[0]
    for task in ("histology", "behavior", "site", "subsite"):
        for report in candidates:
            if _improves(task, report, leader) and not _same_organ(task, report, leader):
                leader = report
    return leader._replace(answers={task: _answer(task, leader, candidates, reports) for task in leader.answers})


def mixed(answers: Sequence[tuple[Answer, float]]) -> Answer:
    """The weighted sum of the probabilities, which keeps the first answer's code."""
    totals: dict[str, float] = defaultdict(float)
    for answer, weight in answers:
        for code, probability in zip(answer.codes, answer.probabilities, strict=True):
            totals[code] += probability * weight
    first = answers[0][0]
    codes = sorted(totals, key=lambda code: (code != first.codes[0], -totals[code]))[:MOST_CODES]
    return Answer(codes, [totals[code] for code in codes], first.phrases)


def _answer(
    task: Task, leader: CodedReport, candidates: Sequence[CodedReport], reports: Sequence[CodedReport]
) -> Answer:
    """The leader's code, as the surest report gave it. Another report may say where in the same organ it lies."""
    for report in candidates:
        if _same_organ(task, report, leader) and _improves(task, report, leader):
            leader = report
    code, given = leader.answers[task].codes[0], [report for report in reports if task in report.answers]
    own = max((it.answers[task] for it in given if it.best(task)[0] == code), key=lambda it: it.probabilities[0])
    rivals = [it for it in given if it.best(task)[0] != code and not _is_narrower(task, leader, it)]
    rival = max(rivals, key=lambda report: _weight(task, report), default=None)
    if not rival or not (weight := _weight(task, rival)):
        return own
    return mixed([(own, 1 / (1 + weight)), (rival.answers[task], weight / (1 + weight))])


def _improves(task: Task, report: CodedReport, leader: CodedReport) -> bool:
    return _is_narrower(task, report, leader) and _weight(task, report) == 1


def _is_narrower(task: Task, report: CodedReport, other: CodedReport) -> bool:
    """Whether the code of `report` says more than that of `other`, and does not contradict it."""
    specific, general = report.best(task)[0], other.best(task)[0]
    if not specific or not general or specific == general:
        return False
    if task in ("site", "subsite") and specific[:3] == general[:3]:
        return general[3:] == "9"
    if task in ("site", "subsite"):  # a node is the primary site of a lymphoma, and only a deposit of another cancer
        solid = "histology" in other.answers and not Primary.of(other).is_systemic
        vague = (*ILL_DEFINED, NODES) if solid else ILL_DEFINED
        return general.startswith(vague) and not specific.startswith((*ILL_DEFINED, NODES))
    narrower = narrows(general, specific) if task == "histology" else task == "behavior" and general + specific == "23"
    return narrower and not differ(Primary.of(report), Primary.of(other))


def _same_organ(task: Task, one: CodedReport, other: CodedReport) -> bool:
    return task == "subsite" and (one.best(task)[0] or "")[:3] == (other.best(task)[0] or "")[:3]


def _weight(task: Task, report: CodedReport) -> float:
    """How much its answer counts against another, from 0 to 1."""
    return min(_scaled(report.answers[task]), _strength(report))


def _strength(report: CodedReport) -> float:
    answers = [report.answers[task] for task in _DIAGNOSIS if task in report.answers] or report.answers.values()
    return max(map(_scaled, answers), default=0)


def _scaled(answer: Answer) -> float:
    return min(max((answer.probabilities[0] - _VAGUE) / (SURE - _VAGUE), 0), 1)

"""From the answers for reports to one for each tumour. `docs/tumors.md` gives the rules."""

import json
import logging
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import count, groupby
from operator import itemgetter

from pathcoder.corpus.labels import Task
from pathcoder.deploy.coded import MOST_CODES, Answer, CodedReport
from pathcoder.deploy.corrections import Versions, versions_of
from pathcoder.deploy.leading import heard, led, mixed, sureness
from pathcoder.deploy.primaries import Primary, differ
from pathcoder.deploy.screen import NOT_REPORTABLE, REPORTABLE, UNCLEAR
from pathcoder.ingest.persons import tumor_key

log = logging.getLogger(__name__)

#: The true code of a row that repeats another of its patient's. No model gives it.
NO_TUMOR = "(no such tumour)"
_SCREENS = ("", REPORTABLE, UNCLEAR, NOT_REPORTABLE)


def by_tumor(cases: Iterable[CodedReport], average: bool = False) -> Iterator[CodedReport]:
    """One case for each tumour, in the order of their first reports.

    `average` gives the mean answer for each (registry, patient_id, tumor_id), on which older models' thresholds were
    set. A tumour's reports can be anywhere in the input, so they wait in a private, nameless database in `TMPDIR`.
    """
    without_patient = without_tumor = 0
    with closing(sqlite3.connect("")) as spool:
        spool.execute("create table cases (patient text, place integer, fields text, primary key (patient, place))")
        spool.execute("create table tumors (first integer primary key, fields text)")
        for place, case in enumerate(cases):
            without_patient += not case.patient_id
            without_tumor += bool(case.patient_id and not case.tumor_id)
            patient = json.dumps(case.person or place)
            spool.execute("insert into cases values (?, ?, ?)", (patient, place, json.dumps(case)))
        if without_patient:
            log.info("%d reports have no patient_id; each counts as a tumour of its own", without_patient)
        if without_tumor:
            unless = "" if average else ", unless they are clearly of different primaries"
            log.info("%d reports have no tumor_id; those of one patient count as one tumour%s", without_tumor, unless)
        for _, rows in groupby(spool.execute("select * from cases order by patient, place"), itemgetter(0)):
            reports = {place: CodedReport.from_json(json.loads(fields)) for _, place, fields in rows}
            tumors = ((first, json.dumps(tumor)) for first, tumor in _of_patient(reports, average))
            spool.executemany("insert into tumors values (?, ?)", tumors)
        for (fields,) in spool.execute("select fields from tumors order by first"):
            yield CodedReport.from_json(json.loads(fields))


def _of_patient(reports: Mapping[int, CodedReport], average: bool) -> Iterator[tuple[int, CodedReport]]:
    """Each tumour, with the place of its first report."""
    by_id: dict[str | None, dict[int, CodedReport]] = defaultdict(dict)
    for place, report in reports.items():
        by_id[tumor_key(report.tumor_id)][place] = report
    free = (f"{number:02}" for number in count(1) if str(number) not in by_id)
    for tumor_id, own in by_id.items():
        if average:
            yield min(own), _averaged(list(own.values()))
            continue
        versions = versions_of(own)
        groups = [versions] if tumor_id else _primaries(versions)
        # A correction that has no diagnosis, and names no report that is here, could withdraw any of them.
        withdrawals = [it for it in versions if it.corrects_another and not it.has_diagnosis]
        rows = [_merged(group, withdrawals) for group in groups]
        for group, row in zip(groups, rows if tumor_id else _marked(groups, rows), strict=True):
            yield min(group[0].sent), row._replace(tumor_id=next(free)) if len(groups) > 1 else row


def _primaries(versions: Sequence[Versions]) -> list[list[Versions]]:
    """The reports of each primary, all in the order of the input. One with no say goes with the report before it."""
    best = {number: own[0] for number, it in enumerate(versions) if (own := heard(it.standing))}
    screen = min((report.screen for report in best.values()), key=_SCREENS.index, default="")
    speaking = [number for number, report in best.items() if report.screen == screen]
    founders: list[CodedReport] = []
    members: list[set[Primary]] = []
    chosen: dict[int, int] = {}
    for number in sorted(speaking, key=lambda number: (best[number].corrects, -sureness(best[number]))):
        primary = Primary.of(report := best[number])
        fitting = [tumor for tumor, own in enumerate(members) if not any(differ(primary, it) for it in own)]
        if report.corrects:  # what it disagrees with may be just what it corrects
            fitting = fitting or [tumor for tumor, founder in enumerate(founders) if not founder.corrects]
        if not fitting:
            fitting = [len(founders)]
            founders.append(report)
            members.append(set())
        chosen[number] = max(fitting, key=lambda tumor: _likeness(report, founders[tumor]))
        members[chosen[number]].add(primary)
    groups: dict[int, list[Versions]] = defaultdict(list)
    tumor = chosen[speaking[0]] if speaking else 0
    for number, it in enumerate(versions):
        groups[tumor := chosen.get(number, tumor)].append(it)
    return list(groups.values())


def _likeness(report: CodedReport, founder: CodedReport) -> float:
    """The probability that `report` gives to the codes of `founder`, summed over the tasks."""
    return sum(
        dict(zip(answer.codes, answer.probabilities, strict=True)).get(founder.best(task)[0] or "", 0)
        for task, answer in report.answers.items()
    )


def _merged(group: Sequence[Versions], withdrawals: Sequence[Versions]) -> CodedReport:
    """It has the ids of its first report, and the lowest age among those that have a say."""
    standing, sent = _standing(group), [report for it in group for report in it.sent.values()]
    if speaking := heard(standing):
        row = led(speaking)
    else:
        row = min(standing, key=lambda report: _SCREENS.index(report.screen))._replace(answers={})
    doubted = any(it.doubted and heard(it.standing) for it in group)
    if row.answers and (doubted or (withdrawals and any(it.has_diagnosis for it in group))):
        halved = {task: mixed([(answer, 0.5)]) for task, answer in row.answers.items()}
        row = row._replace(answers=halved, screen=row.screen and UNCLEAR)
    ages = [it.age for it in speaking if it.age is not None] or [it.age for it in sent if it.age is not None]
    sexes = {it.sex for it in standing if it.sex} or {it.sex for it in sent if it.sex}
    return row._replace(
        report_id=sent[0].report_id,
        truth=_commonest_truth(sent) | _commonest_truth(standing),
        reports=len(sent),
        age=min(ages, default=None),
        sex=sexes.pop() if len(sexes) == 1 else None,
        corrects=any(it.corrects for it in sent),
        reportable=max((it.reportable for it in standing if it.reportable is not None), default=None),
    )


def _marked(groups: Sequence[Sequence[Versions]], rows: Sequence[CodedReport]) -> list[CodedReport]:
    """The rows of a patient with no tumour ids, with truths that count a wrong grouping against them.

    A row is wrong where it took in a labelled primary that has no row. Of rows with the same truth, one can be right.
    """
    truths = [
        {**row.truth, **_commonest_truth(heard(_standing(group)))} for group, row in zip(groups, rows, strict=True)
    ]
    right = [
        {task for task in truth if truth[task] == row.best(task)[0]} for truth, row in zip(truths, rows, strict=True)
    ]
    marked = []
    for number, (group, row) in enumerate(zip(groups, rows, strict=True)):
        truth = dict(truths[number])
        for report in _standing(group):
            if not any(_agree(report.truth, other) for other in truths):
                truth |= {task: code for task, code in report.truth.items() if code != row.best(task)[0]}
        twins = (other for other, own in enumerate(truths) if own.keys() & truth.keys() and _agree(own, truths[number]))
        if max(twins, key=lambda other: len(right[other]), default=number) != number:
            truth |= dict.fromkeys(right[number], NO_TUMOR)
        marked.append(row._replace(truth=truth))
    return marked


def _agree(one: Mapping[Task, str], other: Mapping[Task, str]) -> bool:
    return (bool(other) or not one) and all(other.get(task, code) == code for task, code in one.items())


def _standing(group: Iterable[Versions]) -> list[CodedReport]:
    return [report for it in group for report in it.standing]


def _commonest_truth(cases: Iterable[CodedReport]) -> dict[Task, str]:
    labels: dict[Task, Counter[str]] = defaultdict(Counter)
    for case in cases:
        for task, code in case.truth.items():
            labels[task][code] += 1
    return {task: counts.most_common(1)[0][0] for task, counts in labels.items()}


def _averaged(cases: Sequence[CodedReport]) -> CodedReport:
    """Reports that could not be coded have no say, and nor have unclear ones beside a reportable one. The true code
    is the one that most reports carry."""
    screen = min((case.screen for case in cases), key=_SCREENS.index)
    alike = [case for case in cases if case.screen == screen]
    tasks = dict.fromkeys(task for case in alike for task in case.answers)
    answers = {task: _mean([case.answers[task] for case in alike if task in case.answers]) for task in tasks}
    truth = _commonest_truth(cases)
    return cases[0]._replace(
        answers=answers, reason="" if answers else alike[0].reason, screen=screen, truth=truth, reports=len(cases)
    )


def _mean(answers: Sequence[Answer]) -> Answer:
    """The mean probabilities. The phrases are those of the surest report that gave the same code."""
    totals: dict[str, float] = defaultdict(float)
    for answer in answers:
        for code, probability in zip(answer.codes, answer.probabilities, strict=True):
            totals[code] += probability / len(answers)
    given = {answer.codes[0] for answer in answers}
    codes = sorted(totals, key=lambda code: (given != {code}, -totals[code]))[:MOST_CODES]
    agreeing = [answer for answer in answers if answer.codes[0] == codes[0]]
    phrases = max(agreeing, key=lambda answer: answer.probabilities[0]).phrases if agreeing else ()
    return Answer(codes, [totals[code] for code in codes], phrases)

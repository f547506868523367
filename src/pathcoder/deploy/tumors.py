"""From the answers for reports to one for each tumour."""

import json
import logging
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter

from pathcoder.corpus.labels import Task
from pathcoder.deploy.coded import MOST_CODES, Answer, CodedReport
from pathcoder.deploy.screen import NOT_REPORTABLE, REPORTABLE, UNCLEAR

log = logging.getLogger(__name__)


def by_tumor(cases: Iterable[CodedReport]) -> Iterator[CodedReport]:
    """One case for each (registry, patient_id, tumor_id), in the order of their first reports.

    A tumour's reports can be anywhere in the input, so they wait in a private, nameless database in `TMPDIR`.
    """
    without_patient = without_tumor = 0
    with closing(sqlite3.connect("")) as spool:
        spool.execute("create table tumors (key text primary key, first integer) without rowid")
        spool.execute("create table cases (first integer, place integer, fields text, primary key (first, place))")
        for place, case in enumerate(cases):
            without_patient += not case.patient_id
            without_tumor += bool(case.patient_id and not case.tumor_id)
            key = json.dumps([case.registry, case.patient_id, case.tumor_id] if case.patient_id else place)
            spool.execute("insert or ignore into tumors values (?, ?)", (key, place))
            spool.execute(
                "insert into cases select first, ?, ? from tumors where key = ?", (place, json.dumps(case), key)
            )
        if without_patient:
            log.info("%d reports have no patient_id; each counts as a tumour of its own", without_patient)
        if without_tumor:
            log.info("%d reports have no tumor_id; those of one patient count as one tumour", without_tumor)
        for _, rows in groupby(spool.execute("select first, fields from cases order by first, place"), itemgetter(0)):
            yield _merge([CodedReport.from_json(json.loads(fields)) for _, fields in rows])


def _merge(cases: Sequence[CodedReport]) -> CodedReport:
    """Reports that could not be coded have no say, and nor have unclear ones beside a reportable one. The true code
    is the one that most reports carry."""
    screen = min((case.screen for case in cases), key=["", REPORTABLE, UNCLEAR, NOT_REPORTABLE].index)
    heard = [case for case in cases if case.screen == screen]
    tasks = dict.fromkeys(task for case in heard for task in case.answers)
    answers = {task: _mean([case.answers[task] for case in heard if task in case.answers]) for task in tasks}
    labels: dict[Task, Counter[str]] = defaultdict(Counter)
    for case in cases:
        for task, code in case.truth.items():
            labels[task][code] += 1
    truth = {task: counts.most_common(1)[0][0] for task, counts in labels.items()}
    return cases[0]._replace(
        answers=answers, reason="" if answers else heard[0].reason, screen=screen, truth=truth, reports=len(cases)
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

"""For a study with a guarantee: how sure each method is of a report's whole record, and whether all of it is right."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache

import numpy as np

from pathcoder.corpus.splits import Split
from pathcoder.corpus.task_data import PREDICTED
from pathcoder.deploy.decision import settled
from pathcoder.deploy.sample import Sample
from pathcoder.deploy.screen import screen
from pathcoder.deploy.screening import Screen
from pathcoder.runner.folder import MEMBER, RECORDS, Manifest, RunFolder, keep_if_whole
from pathcoder.runner.memberfile import head
from pathcoder.runner.screen_check import checked_screen
from pathcoder.runner.stored_reports import StoredReports, stored_answers
from pathcoder.study.design import Design
from pathcoder.study.plan import Member, Result
from pathcoder.support.hashing import digest

#: Of a larger part of a fold, only the reports of a sample of the patients are decided.
MOST_DECIDED = 20_000


def planned_records(manifest: Manifest) -> dict[str, list[Result]]:
    """By the name of its file, the results of one method and fold."""
    job, together = manifest.job, defaultdict(list)
    for result in manifest.plan.results if job.abstain.accuracy and job.study != "deploy" else ():
        if not result.candidates:
            together[result.fold, result.method].append(result)
    rules = job.screen, manifest.plan.site_types
    return {f"records-{digest([it.name for it in own], *rules)[:16]}": own for own in together.values()}


def gather_records(folder: RunFolder, manifest: Manifest, usable: Callable[[Member], bool]) -> None:
    """Write those that are missing, if their members are `usable`."""
    by_fold: dict[str, dict[str, list[Result]]] = defaultdict(dict)
    for name, results in planned_records(manifest).items():
        members = (manifest.plan.by_name[member] for result in results for member in result.members)
        if not keep_if_whole(folder.result(name)) and all(map(usable, members)):
            by_fold[results[0].fold][name] = results
    if by_fold:
        design = Design(manifest.job, folder.open_corpus(manifest))
        reports = StoredReports(design)
        for fold, files in by_fold.items():
            _gather_fold(folder, manifest, design, reports, fold, files)


def _gather_fold(
    folder: RunFolder,
    manifest: Manifest,
    design: Design,
    reports: StoredReports,
    fold: str,
    files: dict[str, list[Result]],
) -> None:
    job, corpus, training = design.job, design.corpus, design.fold(fold).rows("train")
    edits, histologies = reports.edits(training, manifest.plan.site_table), reports.histologies(training)
    screens = not checked_screen(design, Screen(wanted=job.screen), training).notice

    @cache
    def screened(part: Split) -> dict[int, str]:
        rows = design.patient_sample(design.fold(fold).rows(part), MOST_DECIDED)
        return dict(zip(rows.tolist(), screen(corpus, rows) if screens else [""] * len(rows), strict=True))

    for name, results in files.items():
        with ExitStack() as stack, RECORDS.create(folder.result(name)) as file:
            opened = cache(lambda member: stack.enter_context(MEMBER.open(folder.member(member))))
            heads = {own.task: [head(opened(member), own.task) for member in own.members] for own in results}
            for part in PREDICTED:
                said = screened(part)
                answers = stored_answers(heads, part, job.definition(results[0].method).combine, np.array(list(said)))
                rows = np.array(sorted(answers), np.int64)
                coded = reports.coded(rows, answers, [said[row] for row in rows.tolist()], np.zeros(len(rows)))
                marked = Sample(
                    job.tasks, (settled(it.screened(screens), edits, histologies) for it in coded)
                ).records()
                file.create_group(part).update(vars(marked))

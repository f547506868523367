"""The steps that take labelled reports: `evaluate` and `calibrate`."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from pathcoder.corpus.labels import CODING_TASKS, Task, needed_columns, with_tasks
from pathcoder.deploy.adapting.labels import fingerprint, read_labels
from pathcoder.deploy.adapting.worklist import DOUBTFUL, RANDOM, how_drawn, key_of
from pathcoder.deploy.calibration import calibrated
from pathcoder.deploy.card import write_description
from pathcoder.deploy.coded import CodedReport, Unit
from pathcoder.deploy.columns import check_unit
from pathcoder.deploy.decision import Record, edits_for
from pathcoder.deploy.model import Model, chunks
from pathcoder.deploy.sample import Marked, Sample
from pathcoder.deploy.saved import LABELS, ModelSpec, new_model_folder
from pathcoder.deploy.screening import Screen
from pathcoder.deploy.thresholds import Thresholds
from pathcoder.evaluate.abstention import AbstainSettings
from pathcoder.evaluate.acceptance import SELECTIVE, Acceptance
from pathcoder.evaluate.intervals import Estimate, columns
from pathcoder.evaluate.tally import METRICS
from pathcoder.ingest.cells import ReadSettings
from pathcoder.ingest.reading import reading
from pathcoder.ingest.report import REPORTABLE, Report
from pathcoder.support.errors import InputError

log = logging.getLogger(__name__)

_Code = Callable[[list[Report]], list[CodedReport]]


def evaluate_files(model: Model, paths: Sequence[Path], by: Unit, read: ReadSettings | None) -> pd.DataFrame:
    """A row for each task that the reports have labels of. `accuracy` is among the accepted.

    The columns that begin with `decision_` are of whole records, and so the same in every row.
    """
    check_unit(by)
    spec, cases = model.spec, _labelled_cases("evaluate", model, model.code_chunk, paths, read)
    sample, rows, decisions = Sample(spec.tasks, spec.tumors(cases) if by == "tumor" else cases), [], {}
    if spec.record and len(sample.records().right):
        counts, scores = _accepted(spec.record, by, sample.records())
        decisions = {f"decision_{name}": value for name, value in (counts | columns(SELECTIVE, scores)).items()}
    for task in filter(sample.has, spec.tasks):
        counts, scores = _accepted(spec.tasks[task], by, sample.field(task))
        figures = columns([*METRICS, *SELECTIVE], sample.tally(task).scores() | scores)
        rows.append({"task": task, "by": by} | counts | figures | {"synthetic": spec.origin.synthetic} | decisions)
    return pd.DataFrame(rows)


def _accepted(thresholds: Thresholds, by: Unit, marked: Marked) -> tuple[dict[str, Any], dict[str, Estimate]]:
    acceptance = Acceptance.of(thresholds.cutoffs[by].accepts(marked.confidences), marked.right, marked.patients)
    return {"n": acceptance.reports, "accepted": acceptance.accepted}, acceptance.scores()


def calibrate_files(
    model: Model, paths: Sequence[Path], output: Path, abstain: AbstainSettings, read: ReadSettings | None
) -> None:
    """Write a copy of `model` whose thresholds come from `paths` alone. What `abstain` leaves unset is the model's."""
    abstain = model.spec.abstain.model_copy(update=abstain.model_dump(exclude_unset=True, exclude_none=True))
    if abstain.accuracy is None:
        raise InputError(f"{model.path}: has no target accuracy; give one, as in --accuracy 0.97")
    model.require_outside(output)
    with new_model_folder(output) as folder:
        spec = model.spec.model_copy(update={"abstain": abstain, "calibrated_on": "sample"})
        screen = spec.screen or Screen()
        code = partial(model.unscreened, screen=screen if screen.applies(spec.tasks) else None)
        coded = list(_labelled_cases("calibrate", model, _only_random(model, code), paths, read, output))
        cancers = ((tuple(it.person or [row]), it.screen) for row, it in enumerate(coded) if it.reportable)
        edits = spec.edits or edits_for(spec.tasks, {}, None, map(_true_record, coded))
        spec = calibrated(
            spec.model_copy(update={"screen": screen.checked(spec.tasks, cancers), "edits": edits}), coded
        )
        model.copy_parts(folder)
        if spec.adaptation:
            shutil.copy(model.path / LABELS, folder)
        write_description(folder, spec)


def with_labels(read: ReadSettings | None, spec: ModelSpec) -> ReadSettings:
    """So that the model's tasks are read, and whether a report is reportable."""
    tasks = [*spec.tasks, *[REPORTABLE] * (not set(spec.tasks).isdisjoint(CODING_TASKS))]
    return with_tasks(read or ReadSettings(), tasks)


def _only_random(model: Model, code: _Code) -> _Code:
    """Reports that `review` chose are no random sample, and those that taught the model would flatter it."""
    taught = {own for own, label in read_labels(model).items() if not label.is_random}

    def is_chosen(report: Report) -> bool:
        return how_drawn(report) == DOUBTFUL or bool(taught and (key_of(report) or [fingerprint(report)])[0] in taught)

    def code_others(reports: list[Report]) -> list[CodedReport]:
        others = [report for report in reports if not is_chosen(report)]
        if left_out := len(reports) - len(others):
            log.warning("%d reports are left out, since they were chosen for review or taught the model", left_out)
        coded = code(others) if others else []
        for report, own in zip(others, coded, strict=True):
            if how_drawn(report) == RANDOM and own.is_right(model.spec.tasks) is None:
                raise InputError(
                    "calibrate: a worklist's audit has empty rows; give it to `pathcoder adapt`, which allows for them"
                )
        return coded

    return code_others


def _true_record(coded: CodedReport) -> Record:
    site, subsite, histology, behavior = map(coded.truth.get, ("site", "subsite", "histology", "behavior"))
    return subsite or site, histology, behavior, coded.age


def _labelled_cases(
    title: str,
    model: Model,
    code: _Code,
    paths: Sequence[Path],
    read: ReadSettings | None,
    output: Path | None = None,
) -> Iterator[CodedReport]:
    if not paths:
        raise InputError(f"{title}: there is nothing to read; give at least one file of reports")
    labelled: set[Task] = set()
    with reading(paths, with_labels(read, model.spec), title=title, output=output) as reports:
        for case in chain.from_iterable(map(code, chunks(reports))):
            labelled.update(case.truth)
            yield case
    for task in model.spec.tasks:
        if task not in labelled:
            files = f"{paths[0]}{' and others' * (len(paths) > 1)}"
            problem = f"{files}: no report has a {task}; add {needed_columns(task)}, or give --labels"
            if not labelled:
                raise InputError(problem)
            log.warning("%s", problem)

"""Setting a model's thresholds, and its idea of normal input, from labelled reports."""

import logging
from collections.abc import Iterable

from pathcoder.corpus.labels import Task
from pathcoder.deploy.card import UNLINKED
from pathcoder.deploy.coded import GROUPS, CodedReport, Unit
from pathcoder.deploy.explaining import describe_cutoff, describe_records
from pathcoder.deploy.sample import Sample
from pathcoder.deploy.saved import ModelSpec, TaskSpec
from pathcoder.deploy.thresholds import Thresholds

log = logging.getLogger(__name__)


def calibrated(spec: ModelSpec, unscreened: Iterable[CodedReport]) -> ModelSpec:
    """`spec` with thresholds for its `abstain`. The reports pass its screen and its edits as those of a feed will."""
    spec, reports = spec.model_copy(update={"record": Thresholds()}), Sample(spec.tasks)
    tumors = Sample(spec.tasks, spec.tumors(map(reports.add, map(spec.settled, unscreened))))
    samples: dict[Unit, Sample] = {"report": reports, "tumor": tumors}
    record = Thresholds().fitted({unit: sample.records() for unit, sample in samples.items()}, spec.abstain)
    tasks = {task: _task(spec, task, samples) for task in spec.tasks}

    if (screen := spec.screen) and screen.notice:
        log.log(logging.WARNING if screen.applies(tasks) else logging.INFO, "the screen is off: %s", screen.notice)
    for task, own in tasks.items():
        log.log(_level(own), "%s: %s", task, describe_cutoff(own.cutoffs["report"], spec.abstain))
    log.log(_level(record), "whole records: %s", describe_records(record, "report", spec.abstain))
    if reports.unlinked and spec.abstain.accuracy:
        log.warning("%d calibration reports have no patient_id. %s", reports.unlinked, UNLINKED)
    found = {"tasks": tasks, "record": record, "unlinked": reports.unlinked, "reference": reports.reference()}
    return spec.model_copy(update=found | {"no_guarantee": ""})


def _task(spec: ModelSpec, task: Task, samples: dict[Unit, Sample]) -> TaskSpec:
    abstain, tally, group = spec.abstain, samples["report"].tally(task), None
    if task in GROUPS:
        group = Thresholds().fitted({unit: own.group(task) for unit, own in samples.items()}, abstain)
    scores = {name: estimate.value for name, estimate in tally.scores().items()} if len(tally) else {}
    shortlists = {unit: own.shortlist(task, abstain.shortlist, abstain.confidence) for unit, own in samples.items()}
    fitted = spec.tasks[task].fitted({unit: own.field(task) for unit, own in samples.items()}, abstain)
    return fitted.model_copy(update={"scores": {"n": len(tally), **scores}, "group": group, "shortlists": shortlists})


def _level(thresholds: Thresholds) -> int:
    return logging.WARNING if thresholds.cutoffs["report"].threshold is None else logging.INFO

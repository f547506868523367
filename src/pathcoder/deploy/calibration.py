"""Setting a model's thresholds, and its idea of normal input, from labelled cases."""

import logging
from collections.abc import Iterable

from pathcoder.deploy.card import UNLINKED, describe_cutoff
from pathcoder.deploy.coded import CodedReport, Unit
from pathcoder.deploy.sample import Marked, Sample
from pathcoder.deploy.saved import ModelSpec, TaskSpec
from pathcoder.deploy.tumors import by_tumor
from pathcoder.evaluate.abstention import AbstainSettings, Cutoff, bayes_cutoff, guarantee

log = logging.getLogger(__name__)


def calibrated(spec: ModelSpec, cases: Iterable[CodedReport]) -> ModelSpec:
    """`spec` with thresholds for its `abstain`. A tumour's answer is surer than a report's, so it has its own."""
    reports = Sample()
    samples: dict[Unit, Sample] = {"report": reports, "tumor": Sample.of(by_tumor(map(reports.add, cases)))}
    tasks = {}
    for task, own in spec.tasks.items():
        marks = {unit: sample.marked(task) for unit, sample in samples.items()}
        cutoffs = {unit: _cutoff(marked, own, spec.abstain) for unit, marked in marks.items()}
        tally = marks["report"].tally
        scores = {name: estimate.value for name, estimate in tally.scores().items()} if len(tally) else {}
        tasks[task] = own.model_copy(update={"cutoffs": cutoffs, "scores": {"n": len(tally), **scores}})
        level = logging.WARNING if cutoffs["report"].threshold is None else logging.INFO
        log.log(level, "%s: %s", task, describe_cutoff(cutoffs["report"], spec.abstain))
    if reports.unlinked and spec.abstain.accuracy:
        log.warning("%d calibration reports have no patient_id. %s", reports.unlinked, UNLINKED)
    return spec.model_copy(update={"tasks": tasks, "unlinked": reports.unlinked, "reference": reports.reference()})


def _cutoff(marked: Marked, task: TaskSpec, abstain: AbstainSettings) -> Cutoff:
    if abstain.accuracy is None:
        return bayes_cutoff(marked.confidences, marked.right)
    answers = marked.confidences, marked.right, marked.patients
    return guarantee(*answers, task.candidates, abstain.accuracy, abstain.confidence)

"""The tables about abstention: each rule, the whole trade-off, and recalibrating at a held-out registry."""

import math
from collections.abc import Iterator

import pandas as pd

from pathcoder.evaluate.abstention import PUBLISHED_LEVEL, fewest_cases
from pathcoder.evaluate.acceptance import SELECTIVE, Acceptance
from pathcoder.evaluate.intervals import columns
from pathcoder.report.abstention import COVERAGES, RARE, Recalibration
from pathcoder.report.decisions import decision_tables
from pathcoder.report.local_labels import adaptation_tables
from pathcoder.report.measure import Study
from pathcoder.report.table import Row, Table

_COUNTS = {"n": ["coverage", "accuracy", "macro_f1"], "accepted": ["coverage", "accuracy", "macro_f1"]}


def abstention_tables(study: Study) -> Iterator[Table]:
    yield from (table for table in (_rules(study), _curves(study), _recalibration(study)) if not table.data.empty)
    yield from decision_tables(study.manifest, study.decisions)
    yield from adaptation_tables(study.manifest, study.adaptations)


def _rare(study: Study) -> str:
    whose = "the children's" if study.manifest.plan.census else "a fold's training"
    return f"A rare class has under {RARE:.0%} of {whose} reports."


def _counts(acceptance: Acceptance) -> Row:
    return {"n": acceptance.reports, "accepted": acceptance.accepted}


def _rules(study: Study) -> Table:
    rows = []
    for (task, method), measures in study.measures.items():
        found = measures.abstention
        for (split, rule, classes), acceptance in found.rules.items():
            scores = acceptance.scores()
            if classes == "all" and (split, rule) in found.macro_f1:
                scores["macro_f1"] = found.macro_f1[split, rule]
            where = {"task": task, "method": method, "split": split, "classes": classes, "rule": rule}
            folds = study.coverage(len(measures.scores[split]))
            rows.append(where | folds | _counts(acceptance) | columns([*SELECTIVE, "macro_f1"], scores))
    note = (
        f"Coverage is the share of reports accepted, and the scores are of those, with the folds pooled. "
        f"{_rare(study)} "
        f"The published rule, bayes, accepts where validation rows put p(right | score) at {PUBLISHED_LEVEL} or more; "
        f"softmax cuts the raw score at {PUBLISHED_LEVEL}. {_guarantee_note(study)}"
    )
    keys, shown = ("task", "method", "classes", "rule"), (*SELECTIVE, "macro_f1")
    return Table(
        "abstention", "Abstention", note, pd.DataFrame(rows), keys, shown, "split", counts=_COUNTS, absent="n/a"
    )


def _guarantee_note(study: Study) -> str:
    abstain = study.manifest.job.abstain
    if not abstain.accuracy:
        return "Set abstain.accuracy in the job to add a rule with a guarantee."
    note = (
        f"The guarantee is for {100 * abstain.accuracy:g}% accuracy with {100 * abstain.confidence:g}% confidence, "
        "overall and not per class, on patients like each fold's calibration patients: not at a held-out registry."
    )
    if study.manifest.job.split.unit == "report":
        note += " It is void here if a patient has several reports, since the split is by report."
    failed = [needed for measures in study.measures.values() for needed in measures.abstention.uncertified.values()]
    if failed:
        note += (
            f" In {len(failed)} of {len(study.manifest.plan.results)} results it certified nothing, and so accepts "
            f"nothing: that takes at least {fewest_cases(abstain.accuracy, abstain.confidence)} calibration patients"
        )
        note += f", and up to about {max(filter(None, failed)):,} at the accuracies seen." if any(failed) else "."
    return note


def _curves(study: Study) -> Table:
    rows = [
        {"task": task, "method": method, "split": split, "classes": classes}
        | study.coverage(len(measures.scores[split]))
        | {"accepted": math.ceil(share * measures.abstention.rules[split, "none", classes].reports)}
        | {"coverage": share, "accuracy": accuracy}
        for (task, method), measures in study.measures.items()
        for (split, classes), accuracies in measures.abstention.curves.items()
        for share, accuracy in zip(COVERAGES, accuracies, strict=True)
    ]
    return Table(
        "accuracy_coverage",
        "Accuracy against coverage",
        f"The accuracy of each share of the reports, the most confident first, with the folds pooled. {_rare(study)}",
        pd.DataFrame(rows),
        keys=("task", "split", "classes", "coverage"),
        shown=["accuracy"],
        across="method",
        counts={"accepted": ["accuracy"]},
    )


def _recalibration(study: Study) -> Table:
    rows = []
    for (task, method), measures in study.measures.items():
        for target, folds in measures.abstention.recalibrations.items():
            patients, acceptances = zip(*folds.values(), strict=True)
            pooled = Recalibration(sum(patients), sum(acceptances, Acceptance()))
            for fold, own in (*folds.items(), ("(pooled)", pooled)):
                where = {"task": task, "method": method, "fold": fold, "target": f"{100 * target:g}%"}
                where |= study.coverage(len(folds) if own is pooled else len(study.manifest.plan.folds))
                counts = {"calibration_patients": own.patients, **_counts(own.acceptance)}
                rows.append(where | counts | columns(SELECTIVE, own.acceptance.scores()))
    note = (
        "What `pathcoder calibrate` gives at a registry that training never saw. Half of its patients set a threshold "
        f"that is guaranteed, with {100 * study.manifest.job.abstain.confidence:g}% confidence, to reach the target. "
        "The other half is scored: coverage, and accuracy among the accepted. Where a half certifies nothing, nothing "
        "is accepted."
    )
    keys, counts = ("task", "method", "fold", "calibration_patients"), {**_COUNTS, "calibration_patients": []}
    title = "Recalibrating at a held-out registry"
    return Table(
        "recalibration", title, note, pd.DataFrame(rows), keys, SELECTIVE, "target", counts=counts, absent="n/a"
    )

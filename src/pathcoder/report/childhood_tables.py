"""The tables of the childhood study alone."""

from collections.abc import Iterator

import pandas as pd

from pathcoder.codes.iccc import main_group
from pathcoder.codes.iccc_rules import MAIN_GROUPS
from pathcoder.evaluate.intervals import columns
from pathcoder.report.measure import Study
from pathcoder.report.table import Table


def childhood_tables(study: Study) -> Iterator[Table]:
    return (table for table in (_cases(study), _ages(study), _after_abstention(study)) if not table.data.empty)


def _cases(study: Study) -> Table:
    settings = study.manifest.job.childhood
    years = settings.max_age + 1
    rows = [
        {"task": "iccc", "class": code, "n": sum(ages[:years]), "added": sum(ages[years:])}
        for code, ages in study.manifest.plan.census.items()
        if any(ages)
    ]
    note = (
        f"Reports of patients aged up to {settings.max_age}, on whom every model is scored. Augmentation adds to the "
        f"training rows those aged up to {settings.augment_max_age} with "
        f"{', '.join(settings.augment_codes) or 'no code'}."
    )
    return Table(
        "cases", "Reports per code", note, pd.DataFrame(rows), ["class"], ("n", "added"), counts={"n": (), "added": ()}
    )


def _ages(study: Study) -> Table:
    years = study.manifest.job.childhood.max_age + 1
    rows = [
        {"task": "iccc", "main_group": f"{main_group(code)} {MAIN_GROUPS[main_group(code)]}", "age": age, "n": reports}
        for code, ages in study.manifest.plan.census.items()
        if any(ages[:years])
        for age, reports in enumerate(ages[:years])
    ]
    data = pd.DataFrame(rows).groupby(["task", "main_group", "age"], as_index=False).sum()
    note = "The scored reports, by ICCC main group and age at diagnosis."
    return Table("ages", "Reports per main group and age", note, data, ["main_group"], ["n"], "age", counts={"n": ()})


def _after_abstention(study: Study) -> Table:
    rows = []
    for (task, method), measures in study.measures.items():
        for (split, rule), classes in measures.abstention.classes.items():
            for code, (reports, _) in measures.classes[split].items() if rule != "none" else ():
                accepted, f1 = classes.get(code, (0, None))
                where = {"task": task, "method": method, "rule": rule, "class": code}
                counts = study.coverage(len(measures.folds)) | {"n": reports, "accepted": accepted}
                rows.append(where | counts | columns(["f1"], {"f1": f1} if f1 else {}))
    return Table(
        "per_class_accepted",
        "F1 by class after abstention",
        "Each class's accepted reports and their F1, by each rule, with the folds pooled. The CSV has the intervals.",
        pd.DataFrame(rows),
        keys=("method", "class", "n"),
        shown=("accepted", "f1"),
        across="rule",
        intervals=False,
        counts={"n": ["f1"], "accepted": ["f1"]},
        absent="n/a",
    )

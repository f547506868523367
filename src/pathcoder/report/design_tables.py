"""The tables of sweeps, learning and training curves, and where a registry's loss comes from."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pathcoder.evaluate.intervals import columns, mean
from pathcoder.evaluate.loss_sources import SOURCES
from pathcoder.evaluate.tally import METRICS
from pathcoder.methods.grids import points
from pathcoder.report.measure import Study, fold_mean
from pathcoder.report.table import Row, Table

_MAIN = METRICS[:2]


def design_tables(study: Study) -> Iterator[Table]:
    yield from _sweeps(study)
    yield from _learning_curves(study)
    yield from _loss_sources(study)
    yield from _training(study)


def _scored(study: Study, task: str, method: str, split: str) -> Row:
    folds = study.main_scores(task, method, split)
    sizes = {"split": split, "n": sum(fold.n for fold in folds.values())}
    return sizes | study.coverage(len(study.measures[task, method].folds)) | columns(METRICS, fold_mean(folds))


def _sweeps(study: Study) -> Iterator[Table]:
    job, rows = study.manifest.job, []
    for task, sweep in study.measures:
        for name, point in zip(job.sweeps.get(sweep, ()), points(job.definition(sweep).grid), strict=True):
            shown = {key: value.rpartition("/")[2] if isinstance(value, str) else value for key, value in point.items()}
            settings = ", ".join(f"{key} = {json.dumps(value)}" for key, value in shown.items())
            where = {"task": task, "method": name, "settings": settings}
            where["folds_won"] = str(study.measures[task, sweep].chosen.count(name))
            rows += [where | _scored(study, task, name, split) for split in ("validation", study.splits[-1])]
    if rows:
        note = (
            "Each fold chooses the candidate that is best on its own validation reports, and the sweep's rows in the "
            "other tables are of those choices. Choosing by the other scores here would flatter the winner."
        )
        data, keys = pd.DataFrame(rows).drop_duplicates(), ("task", "method", "settings", "folds_won")
        yield Table("sweeps", "Sweeps", note, data, keys, _MAIN, "split", counts={"n": METRICS})


def _learning_curves(study: Study) -> Iterator[Table]:
    """A curve joins the methods that differ in their share alone, and has the name of the one with the largest."""
    job, rows = study.manifest.job, []
    methods = sorted(job.trained_methods, key=lambda name: -job.definition(name).training_share)
    whole = {name: job.definition(name).model_copy(update={"training_share": 1.0}) for name in methods}
    curves = {name: next(other for other in methods if whole[other] == whole[name]) for name in methods}
    shrunk = {curves[name] for name in methods if job.definition(name).training_share < 1}
    for task in job.tasks:
        for name in sorted(methods, key=lambda name: (curves[name], job.definition(name).training_share)):
            if curves[name] in shrunk and (sizes := study.measures[task, name].training_reports):
                where: Row = {"task": task, "curve": curves[name], "method": name}
                where |= {
                    "training_share": job.definition(name).training_share,
                    "training_reports": round(np.mean(sizes)),
                }
                rows += [where | _scored(study, task, name, split) for split in study.splits]
    if rows:
        note = (
            "Only the training patients are fewer, and each share is part of the next. The same reports validate and "
            "are scored at every share. Training reports are the mean over the folds."
        )
        keys, counts = tuple(where), {"n": METRICS, "training_reports": ()}
        yield Table("learning_curves", "Learning curves", note, pd.DataFrame(rows), keys, _MAIN, "split", counts=counts)


def _loss_sources(study: Study) -> Iterator[Table]:
    rows = []
    for (task, method), measures in study.measures.items():
        if folds := measures.loss_sources:
            rates = {fold: study.profiles[task, fold].unknown_word_rates for fold in folds}
            words = {fold: (own["test"], own["ood"]) for fold, own in rates.items()}
            sizes = {fold: min(measures.scores[split][fold].n for split in study.splits) for fold in folds}
            means = {name: mean(own[name] for own in folds.values()) for name in SOURCES}
            words["(mean)"], sizes["(mean)"] = tuple(np.mean(list(words.values()), axis=0)), sum(sizes.values())
            for fold, own in (folds | {"(mean)": means}).items():
                row: Row = {"task": task, "method": method, "fold": fold, "n": sizes[fold]} | columns(SOURCES, own)
                rows.append(row | {"more_unknown_words": words[fold][1] - words[fold][0]})
    if rows:
        note = (
            "Test accuracy minus held-out accuracy, in two parts. The mix is what follows from the registry's other "
            "shares of the classes, with those of under 50 training reports pooled by size. The rest is lost within "
            "the same classes: to other words, or to other habits of coding. Beside it is how much larger the "
            "registry's share of unknown words is than the test reports'."
        )
        keys, shown = ("task", "method", "fold"), (*SOURCES, "more_unknown_words")
        data = pd.DataFrame(rows)
        yield Table(
            "loss_sources", "Where the loss comes from", note, data, keys, shown, signed=True, counts={"n": shown}
        )


def _training(study: Study) -> Iterator[Table]:
    rows = [
        {"task": task, "method": method, "fold": fold, "epoch": number, "phase": epoch["phase"] + 1}
        | {"training_loss": epoch["training_loss"], "validation_loss": epoch["validation_loss"]}
        for (task, method), measures in study.measures.items()
        for fold, history in measures.histories.items()
        for number, epoch in enumerate(history, 1)
    ]
    if rows:
        note = (
            "The log loss of each method's first network, after each epoch. Training keeps the weights of the epoch "
            "with the least validation loss. If that is the last, more epochs could help."
        )
        keys, shown = ("task", "method", "fold", "epoch", "phase"), ("training_loss", "validation_loss")
        yield Table("training", "Training curves", note, pd.DataFrame(rows), keys, shown)

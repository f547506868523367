"""The score tables: one row for each fold, and the mean over the folds."""

from dataclasses import dataclass

import pandas as pd

from pathcoder.errors import InputError
from pathcoder.evaluate.metrics import Scores
from pathcoder.study.data import SCORED
from pathcoder.study.folder import RESULT, Manifest, RunFolder
from pathcoder.study.plan import Result


@dataclass(frozen=True)
class Tables:
    """A run's scores. `title` says how they were made, and whether the reports are synthetic."""

    title: str
    #: task, method, fold, split, n, the scores, synthetic.
    scores: pd.DataFrame
    #: task, method, split, folds, folds_planned, n, the scores' means over those folds, synthetic.
    summary: pd.DataFrame

    def grid(self) -> list[list[str]]:
        """The summary as a paper prints it, header first. A mean that lacks a fold says so."""
        splits = [split for split in SCORED if (self.summary["folds"][self.summary["split"] == split] > 0).any()]
        names = [f"{split.replace('ood', 'OOD')} {kind} F1" for split in splits for kind in ("micro", "macro")]
        rows: dict[tuple[str, str], list[str]] = {}
        for row in self.summary[self.summary["split"].isin(splits)].to_dict("records"):
            note = f" ({row['folds']} of {row['folds_planned']} folds)" * (row["folds"] < row["folds_planned"])
            cells = [f"{row[score]:.3f}{note}" if row["folds"] else "missing" for score in ("micro_f1", "macro_f1")]
            rows.setdefault((row["task"], row["method"]), []).extend(cells)
        return [["task", "method", *names], *([*key, *cells] for key, cells in rows.items())]


def gathered_results(folder: RunFolder, manifest: Manifest) -> list[Result]:
    """The results that exist, by task, method and fold in the job's order."""
    job = manifest.job
    results = [result for result in manifest.plan.results if folder.result(result.name).exists()]
    if not results:
        raise InputError(f"{folder.path}: has no results yet; let the job run, or run `pathcoder gather` first")
    return sorted(results, key=lambda result: (job.tasks.index(result.task), job.methods.index(result.method)))


def score_tables(folder: RunFolder, manifest: Manifest) -> Tables:
    job, rows = manifest.job, []
    for result in gathered_results(folder, manifest):
        with RESULT.open(folder.result(result.name)) as file:
            for split in filter(file.__contains__, SCORED):
                values = (file[split].attrs[name] for name in Scores._fields)
                rows.append([result.task, result.method, result.fold, split, len(file[split]["rows"]), *values])
    scores = pd.DataFrame(rows, columns=["task", "method", "fold", "split", "n", *Scores._fields])

    keys = ["task", "method", "split"]
    planned = pd.MultiIndex.from_product([job.tasks, job.methods, ["test"] if job.split.k else SCORED], names=keys)
    groups = scores.groupby(keys)
    summary = groups[list(Scores._fields)].mean().reindex(planned)
    summary.insert(0, "folds", groups.size().reindex(planned, fill_value=0))
    summary.insert(1, "folds_planned", len(manifest.plan.folds))
    summary.insert(2, "n", groups["n"].sum().reindex(planned, fill_value=0))

    design = f"{job.split.k}-fold cross-validation" if job.split.k else f"one {job.split.hold_out} held out at a time"
    title = (
        f"{'Synthetic reports: mean' if manifest.synthetic else 'Mean'} of {len(manifest.plan.folds)} fold(s), {design}"
    )
    return Tables(title, *(table.assign(synthetic=manifest.synthetic) for table in (scores, summary.reset_index())))

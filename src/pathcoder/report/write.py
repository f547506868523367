"""The report step: writes `tables/`, `figures/` and `report.html`."""

import csv
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pathcoder.report.formats import FORMATS
from pathcoder.report.measure import Study, gathered_results, measure_study
from pathcoder.report.outline import study_tables
from pathcoder.report.table import Table
from pathcoder.runner.folder import RESULT, Manifest, RunFolder
from pathcoder.support.errors import InputError
from pathcoder.support.escape import spreadsheet_text
from pathcoder.support.files import atomic_text, write_file
from pathcoder.support.hdf5 import read_strings
from pathcoder.support.progress import progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tables:
    """A run's tables. `title` says how they were made, and whether the reports are synthetic."""

    title: str
    _tables: dict[str, Table]

    def __getitem__(self, name: str) -> pd.DataFrame:
        """The contents of `tables/NAME.csv`."""
        return self._tables[name].frame()

    @property
    def names(self) -> list[str]:
        return list(self._tables)

    @property
    def scores(self) -> pd.DataFrame:
        return self["scores"]

    @property
    def summary(self) -> pd.DataFrame:
        return self["summary"]

    def grid(self) -> list[list[str]]:
        """The summary without its intervals, header first. A mean that lacks a fold says so."""
        return replace(self._tables["summary"], shown=("micro_f1", "macro_f1"), intervals=False).view()


def write_report(folder: RunFolder, predictions: bool = False, hide_below: int | None = None) -> Tables:
    """Report on the results that exist. Predictions, once asked for, are kept in step with them."""
    from pathcoder.report.figures import draw_figures  # slow to import, and only one rank of a job reports
    from pathcoder.report.page import render_page

    if hide_below is not None and hide_below < 0:
        raise InputError(f"--hide-below {hide_below}: give the smallest count to show, or 0 to show all")
    with folder.report.replacing() as (scratch, publish):
        manifest, new = folder.read_manifest(), RunFolder(scratch)
        hide_below = manifest.job.report.hide_below if hide_below is None else hide_below
        study = measure_study(folder, manifest)
        tables = {own.name: finish_table(own, study, hide_below, study.unfinished) for own in study_tables(study)}
        pictures = list(draw_figures(tables, len(manifest.plan.folds)))
        files: dict[Path, str | bytes] = {new.page: render_page(study, tables, pictures, hide_below)}
        for table in tables.values():
            files |= {new.table(table.name, suffix): render(table) for suffix, render in FORMATS.items()}
        for picture in pictures:
            files |= {new.figure(picture.name, "png"): picture.png, new.figure(picture.name, "pdf"): picture.pdf}
        for path, content in files.items():
            write_file(path, content)
        if predictions or folder.predictions.exists():
            _write_predictions(folder, manifest, new.predictions)
            if hide_below:
                log.warning("%s has a row for each report and hides nothing; do not publish it", folder.predictions)
        publish(not study.unfinished, lambda: folder.read_manifest().plan.results == manifest.plan.results)
    kind = f"{'pooled predictions' if study.pooled else 'mean'} of {len(manifest.plan.folds)} fold(s)"
    title = f"{'one model' if manifest.job.study == 'deploy' else kind}, {study.design}"
    return Tables(f"Synthetic reports: {title}" if manifest.synthetic else title[0].upper() + title[1:], tables)


def _write_predictions(folder: RunFolder, manifest: Manifest, path: Path) -> None:
    """`predictions.csv.gz`: every scored report's code, by every method."""
    ids = np.array([spreadsheet_text(name) for name in folder.open_corpus(manifest).ids("report_id")], object)
    results = gathered_results(folder, manifest)
    with atomic_text(path) as stream, progress("predictions", len(results)) as update:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["report_id", "task", "method", "fold", "split", "truth", "predicted"])
        for done, result in enumerate(results, 1):
            with RESULT.open(folder.result(result.name)) as file:
                labels = np.array(list(map(spreadsheet_text, read_strings(file["labels"]))), object)
                for split in filter(file.__contains__, manifest.job.scored):
                    where = spreadsheet_text(result.task), result.method, spreadsheet_text(result.fold), split
                    rows, truth, predicted = (file[split][name][:] for name in ("rows", "truth", "predicted"))
                    columns = zip(ids[rows], labels[truth], labels[predicted], strict=True)
                    writer.writerows((report, *where, *codes) for report, *codes in columns)
            update(done, f"{done}/{len(results)} results")


def finish_table(table: Table, study: Study, hide_below: int, unfinished: bool) -> Table:
    """Each file of a table travels alone, so each says what a reader must know of the whole run."""
    synthetic = study.manifest.synthetic
    note = table.note + " The run is unfinished, so rows or folds may be missing." * unfinished
    title = table.title + " (synthetic reports)" * synthetic
    return replace(table, title=title, note=note, data=table.data.assign(synthetic=synthetic)).hiding(hide_below)

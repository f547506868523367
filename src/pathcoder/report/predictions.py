"""`predictions.csv.gz`: every scored report's code, by every method."""

import csv

import numpy as np

from pathcoder.report.measure import gathered_results
from pathcoder.runner.folder import RESULT, Manifest, RunFolder
from pathcoder.support.escape import spreadsheet_text
from pathcoder.support.files import atomic_text
from pathcoder.support.hdf5 import read_strings
from pathcoder.support.progress import progress


def write_predictions(folder: RunFolder, manifest: Manifest) -> None:
    ids = np.array([spreadsheet_text(name) for name in folder.open_corpus(manifest).ids("report_id")], object)
    results = gathered_results(folder, manifest)
    with atomic_text(folder.predictions) as stream, progress("predictions", len(results)) as update:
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

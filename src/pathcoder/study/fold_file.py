"""The `folds` step: which reports train and which are scored in each fold, for another system to follow."""

import csv
from pathlib import Path

import numpy as np

from pathcoder.corpus.splits import SPLITS
from pathcoder.study.design import Design
from pathcoder.support.escape import spreadsheet_text
from pathcoder.support.files import atomic_text


def write_folds(design: Design, output: Path) -> int:
    """A line for each fold and each report that has a part in it. Returns how many that is."""
    corpus, count = design.corpus, 0
    ids = [list(map(spreadsheet_text, corpus.ids(name))) for name in ("report_id", "patient_id")]
    registry = corpus.column("registry")
    ids.append(np.array([*map(spreadsheet_text, registry.values), ""], object)[registry.codes].tolist())
    with atomic_text(output) as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["report_id", "patient_id", "registry", "fold", "split"])
        for name in design.chosen_folds():
            parts = design.fold(name).parts
            rows = np.flatnonzero(parts != SPLITS.index("excluded")).tolist()
            writer.writerows([*(own[row] for own in ids), spreadsheet_text(name), SPLITS[parts[row]]] for row in rows)
            count += len(rows)
    return count

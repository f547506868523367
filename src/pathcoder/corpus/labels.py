"""The coding tasks, and each one's label for every report."""

from typing import Literal

import numpy as np

from pathcoder.codes.iccc import SUBGROUPS, parse_iccc, site_number, subgroup_positions
from pathcoder.codes.spellings import means_unknown, shown
from pathcoder.corpus.chunk import Chunk
from pathcoder.corpus.store import MISSING, Column, Corpus
from pathcoder.ingest.report import ICCC_HEADERS
from pathcoder.support.errors import InputError

Task = Literal["histology", "subsite", "site", "behavior", "laterality", "iccc"]

#: Each task's column, and how many of its characters count. `C50` is a site but not a subsite.
_SOURCES: dict[Task, tuple[str, int | None]] = {
    "histology": ("histology", None),
    "subsite": ("site", 4),
    "site": ("site", 3),
    "behavior": ("behavior", None),
    "laterality": ("laterality", None),
}
#: The tasks that the ICCC subgroup follows from.
ICDO_TASKS: tuple[Task, ...] = ("subsite", "histology", "behavior")


def task_labels(reports: Corpus | Chunk, task: Task) -> Column:
    """The task's label for each report."""
    if task == "iccc":
        return _subgroups(reports)
    name, length = _SOURCES[task]
    return reports.column(name).cut(length) if length else reports.column(name)


def needed_columns(task: Task) -> str:
    """For an error's message."""
    return "'site', 'histology' and 'behavior' columns" if task == "iccc" else f"a {_SOURCES[task][0]!r} column"


def _subgroups(reports: Corpus | Chunk) -> Column:
    """The recode of a report's ICD-O-3 codes, or else what its `iccc` column says."""
    sites, histologies = reports.column("site").numbers(site_number), reports.column("histology").numbers(int)
    positions = subgroup_positions(sites, histologies, reports.column("behavior").numbers(int))
    for header in ICCC_HEADERS:
        positions = np.where(positions == MISSING, reports.column(header).numbers(_stated), positions)
    present = np.unique(positions[positions != MISSING])
    codes = np.where(positions == MISSING, MISSING, np.searchsorted(present, positions))
    return Column(codes.astype(np.int32), [SUBGROUPS[position] for position in present])


def _stated(cell: str) -> int:
    try:
        return MISSING if means_unknown(cell) else SUBGROUPS.index(parse_iccc(cell))
    except ValueError as error:
        raise InputError(f"in the reports' column 'iccc', {shown(cell)} {error}") from None

"""The coding tasks, and each one's label for every report."""

from typing import Literal

from pathcoder.corpus.store import Column, Corpus

Task = Literal["histology", "subsite", "site", "behavior", "laterality"]

#: Each task's column, and how many of its characters count. `C50` is a site but not a subsite.
SOURCES: dict[Task, tuple[str, int | None]] = {
    "histology": ("histology", None),
    "subsite": ("site", 4),
    "site": ("site", 3),
    "behavior": ("behavior", None),
    "laterality": ("laterality", None),
}


def task_labels(corpus: Corpus, task: Task) -> Column:
    """The task's label for each report of the corpus."""
    name, length = SOURCES[task]
    return corpus.column(name).cut(length) if length else corpus.column(name)

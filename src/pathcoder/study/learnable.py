"""Telling why some reports cannot train a model."""

import logging

import numpy as np

from pathcoder.corpus.labels import Task
from pathcoder.study.design import Design
from pathcoder.support.errors import InputError

log = logging.getLogger(__name__)


def why_too_few(design: Design, fold: str, task: Task, training: int, share: float) -> str:
    corpus, rows = design.corpus, np.flatnonzero(design.labels(task).codes >= 0)
    if not np.diff(corpus.offsets)[rows].any():
        return f"every report with a {task} is empty; name the column of text with read.column.text"
    if len(np.unique(corpus.text_keys[rows])) == 1 < len(rows):
        return f"every report with a {task} has the same text; name the column of text with read.column.text"
    if design.job.split.unit == "patient" and len(np.unique(corpus.patient_keys[rows])) == 1 < len(rows):
        return f"every report with a {task} is of one patient; name the column of ids with read.column.patient_id"
    whole = design.job.study == "deploy"
    where, or_else = ("there are", "") if whole else (f"folds: fold {fold!r} has", ", or leave the fold out")
    return (
        f"{where} too few reports with a {task} to train ({training}) and to validate (0 with a class seen in "
        f"training); add reports, or raise split.validation{or_else}"
        + f"; or raise training_share from {share:g}"
        * (share < 1)
    )


def require_something_to_learn(design: Design) -> None:
    """Of a model to keep. One task of several may have a single class, as behavior often has."""
    job, corpus = design.job, design.corpus
    single = [task for task in job.tasks if len(design.data("all", task).codes) == 1]
    problem = f"every training report has the same {' and '.join(single)}, so the model would give no other"
    if len(single) == len(job.tasks) and not job.start_from:
        raise InputError(f"tasks: {problem}; add reports of other classes")
    if single and not job.start_from:
        log.warning("%s", problem)
    if empty := np.count_nonzero(np.diff(corpus.offsets)[design.fold("all").rows("train")] == 0):
        log.warning("%s training report(s) are empty, and teach only how common their classes are", f"{empty:,}")

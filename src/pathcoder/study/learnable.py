"""Telling why some reports cannot train a model."""

import logging

import numpy as np

from pathcoder.corpus.labels import Task
from pathcoder.corpus.vocabulary import build_vocabulary
from pathcoder.study.design import Design
from pathcoder.support.errors import InputError

log = logging.getLogger(__name__)

#: More than so many have some word in common, and counting their words would slow the plan.
_FEW_REPORTS = 5000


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
    job, corpus, rows = design.job, design.corpus, design.fold("all").rows("train")
    single = [task for task in job.tasks if len(design.data("all", task).codes) == 1]
    problem = f"every training report has the same {' and '.join(single)}, so the model would give no other"
    if len(single) == len(job.tasks) and not job.start_from:
        raise InputError(f"tasks: {problem}; add reports of other classes")
    if single and not job.start_from:
        log.warning("%s", problem)
    if not job.start_from and len(rows) < _FEW_REPORTS:
        words = build_vocabulary(
            corpus, rows, job.vocabulary, job.model.max_tokens, persons=design.persons("all")
        ).words
        if not len(words):
            raise InputError(
                f"vocabulary.min_patients: no word is in the training reports of {job.vocabulary.min_patients} "
                "patients, where copies count once; add reports, or lower it"
            )
    if empty := np.count_nonzero(np.diff(corpus.offsets)[rows] == 0):
        log.warning("%s training report(s) are empty, and teach only how common their classes are", f"{empty:,}")

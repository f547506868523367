"""The questions that a study is run to answer, and which answers its intervals support."""

from collections.abc import Iterator
from dataclasses import dataclass

from pathcoder.evaluate.intervals import Estimate
from pathcoder.report.measure import Study, fold_mean
from pathcoder.report.table import figure, label


@dataclass(frozen=True)
class Answer:
    """`best` is None while no method has all its folds."""

    task: str
    question: str
    measure: str
    best: str | None
    score: str
    #: The methods whose paired difference from `best` could be zero, nearest first.
    tied: list[str]
    #: How many other methods were compared with it.
    rivals: int


def answers(study: Study) -> Iterator[Answer]:
    """Only methods with every fold are compared."""
    job, split = study.manifest.job, study.splits[-1]
    for task in job.tasks:
        finished = {name: study.measures[task, name] for name in job.methods if not study.missing_folds(task, name)}
        scores = {name: fold_mean(measures.scores[split]) for name, measures in finished.items()}
        gaps = {name: fold_mean(measures.matched_gap) for name, measures in finished.items()}
        questions = [
            ("Best accuracy", f"{label(split)} micro F1", scores, "micro_f1"),
            ("Best on rare classes", f"{label(split)} macro F1", scores, "macro_f1"),
            ("Loses least accuracy", "test minus OOD micro F1, at matched size", gaps, "micro_f1"),
            ("Loses least on rare classes", "test minus OOD macro F1, at matched size", gaps, "macro_f1"),
        ]
        for question, measure, means, metric in questions if split == "ood" else questions[:2]:
            found, is_gap = {name: mean[metric] for name, mean in means.items() if mean}, means is gaps
            if not found:
                yield Answer(task, question, measure, None, "", [], 0)
                continue
            best, *others = sorted(found, key=lambda name: found[name].value * (1 if is_gap else -1))
            low, high = (figure(end, is_gap) for end in found[best].interval())
            score = f"{figure(found[best].value, is_gap)} [{low}, {high}]"
            if is_gap:  # a weak method has little to lose
                score += f", leaving {figure(scores[best][metric].value)}"
            tied = [name for name in others if _holds_zero(found[best] - found[name])]
            yield Answer(task, question, measure, best, score, tied, len(others))


def _holds_zero(difference: Estimate) -> bool:
    low, high = difference.interval()
    return low <= 0 <= high

"""The questions that a study is run to answer, and which answers its intervals support."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pathcoder.evaluate.intervals import Estimate
from pathcoder.evaluate.tally import METRICS
from pathcoder.report.measure import Study, fold_mean
from pathcoder.report.table import figure, label

#: A method is competitive if its held-out accuracy is this near the best, or cannot be told from it.
COMPETITIVE = 0.02


@dataclass(frozen=True)
class Answer:
    """`best` is None while no method has all its folds."""

    task: str
    question: str
    measure: str
    best: str | None = None
    score: str = ""
    #: The methods whose paired difference from `best` could be zero, nearest first.
    tied: list[str] = field(default_factory=list)
    #: Those that join them once the spread over seeds is counted. None if the run does not measure it.
    tied_by_seed: list[str] | None = None
    #: How many other methods were compared with it.
    rivals: int = 0
    #: For the best accuracy: in sentences, by how much it wins and whether that is clear of chance.
    verdict: str = ""


def answers(study: Study) -> Iterator[Answer]:
    for task in study.manifest.job.tasks:
        methods = [name for name in _entrants(study) if not study.missing_folds(task, name)]
        yield _answer(study, task, methods, "Best accuracy", "micro_f1", gap=False)
        yield _answer(study, task, methods, "Best on rare classes", "macro_f1", gap=False)
        if "ood" in study.splits:  # a weak method has little to lose
            near = _competitive(study, task, methods)
            yield _answer(study, task, near, "Loses least accuracy", "micro_f1", gap=True)
            yield _answer(study, task, near, "Loses least on rare classes", "macro_f1", gap=True)


def _entrants(study: Study) -> list[str]:
    """A sweep stands for its candidates, since choosing among them by held-out scores would flatter the winner."""
    job = study.manifest.job
    candidates = {name for sweep, own in job.sweeps.items() if sweep in job.methods for name in own}
    return [name for name in job.methods if name not in candidates]


def _competitive(study: Study, task: str, methods: Sequence[str]) -> list[str]:
    scores = {name: fold_mean(folds)["micro_f1"] for name in methods if (folds := study.main_scores(task, name, "ood"))}
    best = max(scores.values(), key=lambda own: own.value, default=None)
    gaps = {name: best - own for name, own in scores.items() if best}
    return [name for name, gap in gaps.items() if gap.value <= COMPETITIVE or gap.could_be_zero()]


def _answer(study: Study, task: str, methods: Sequence[str], question: str, metric: str, gap: bool) -> Answer:
    split = study.splits[-1]
    measure = f"{label(split)} {label(metric)}"
    if gap:
        measure = f"test minus {measure} at matched size, among the {len(methods)} with competitive accuracy"
    finished = {name: study.measures[task, name] for name in methods}
    folds = {name: own.matched_gap if gap else study.main_scores(task, name, split) for name, own in finished.items()}
    found = {name: fold_mean(own)[metric] for name, own in folds.items() if own}
    if not found:
        return Answer(task, question, measure)

    best, *others = sorted(found, key=lambda name: found[name].value * (1 if gap else -1))
    low, high = (figure(end, gap) for end in found[best].interval())
    score = f"{figure(found[best].value, gap)} [{low}, {high}]"
    if gap:
        score += f", leaving {figure(fold_mean(finished[best].scores[split])[metric].value)}"
    if not study.pooled and len(folds[best]) < len(study.manifest.plan.folds):
        score += f" ({len(folds[best])} of {len(study.manifest.plan.folds)} folds: the rest have no labelled reports)"

    tied = [name for name in others if (found[best] - found[name]).could_be_zero()]
    tied_by_seed = None
    if noise := _seed_variances(study, task, metric, gap):
        possible = (name for name in others if (found[best] - found[name]).could_be_zero(noise[best] + noise[name]))
        tied_by_seed = [name for name in possible if name not in tied]
    verdict = _verdict(study, found, [best, *others], noise) if metric == "micro_f1" and not gap else ""
    return Answer(task, question, measure, best, score, tied, tied_by_seed, len(others), verdict)


def _verdict(study: Study, found: Mapping[str, Estimate], ranked: Sequence[str], noise: Mapping[str, float]) -> str:
    best, *others = ranked
    sentences = [
        f"It codes {found[best].value:.1%} of the {'held-out' if 'ood' in study.splits else 'test'} reports right."
    ]
    for name in dict.fromkeys([*others[:1], *(name for name in others if name == study.baseline)]):
        lead, who = found[best] - found[name], "the runner-up" if name == others[0] else "the baseline"
        low, high = (100 * end for end in lead.interval())
        if lead.could_be_zero():
            judged = "could be chance"
        elif noise and lead.could_be_zero(noise[best] + noise[name]):
            judged = "is clear of chance in patients, but another seed could undo it"
        else:
            judged = "is clear of chance"
        sentences.append(
            f"Its lead over {who}, {name}, is {100 * lead.value:.1f} points [{low:z.1f}, {high:z.1f}], which {judged}."
        )
    return " ".join(sentences)


def _seed_variances(study: Study, task: str, metric: str, gap: bool) -> dict[str, float]:
    """What another seed would do to each method's mean, if the run measures it.

    Every network, a stacker too, is taken to vary as the baseline's members do, and a vote or an average as
    their mean does.
    """
    job, means = study.manifest.job, []
    for split in study.splits if gap else study.splits[-1:]:
        scores = study.by_seed(task, split)
        if scores is None or not len(scores):
            return {}
        means.append(scores[..., METRICS.index(metric)].mean(axis=0))
    variance = float(np.var(means[0] - means[1] if gap else means[0], ddof=1))
    pooled = [name for name in job.methods if job.definition(name).combine in ("vote", "average")]
    return {
        name: variance / (job.definition(name).members or job.members if name in pooled else 1) for name in job.methods
    }

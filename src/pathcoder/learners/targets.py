"""What a member trains on in each phase: which rows, with which class weights, and towards which labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from pathcoder.corpus.labels import Task
from pathcoder.corpus.splits import Split
from pathcoder.corpus.task_data import TaskData, union
from pathcoder.learners.predictor import MemberScores, probabilities
from pathcoder.nn.examples import Examples
from pathcoder.support.arrays import Bools, Floats, Ints, positions
from pathcoder.support.settings import Settings

#: A student's row keeps this many of the teachers' likeliest classes, which bounds the memory.
_KEPT = 32
#: The label's share of a student's target. It keeps a rare class that the teachers have not learnt.
_LABEL_SHARE = 0.2


class Targets(NamedTuple):
    """The rows that a phase trains on, and those that decide when it stops."""

    training: Examples
    validation: Examples


class Sampling(Settings):
    #: Cut every class, at random, to the class size at this percentile.
    cap_percentile: float | None = Field(default=None, gt=0, le=100)
    #: Class c weighs max(1, ln(N / n_c)), counted over the phase's own rows.
    weighted: bool = False


class Stage(Sampling):
    """A phase as one member of one fold runs it."""

    #: Keep the classes from the first of these frequency ranks up to, but not including, the second.
    ranks: tuple[int, int] | None = None

    def covers(self, ranks: Ints) -> Bools:
        """Which of these frequency ranks belong to the stage."""
        first, end = self.ranks or (-np.inf, np.inf)
        return (first <= ranks) & (ranks < end)

    def cap(self, sizes: Ints) -> float:
        """The most rows that a class keeps, given the sizes of them all."""
        return float(np.rint(np.percentile(sizes[sizes > 0], self.cap_percentile or 100))) if sizes.any() else 0.0

    def select(self, labels: Ints, class_ranks: Ints, random: np.random.Generator) -> Ints:
        """The positions in `labels` of the rows to train on."""
        chosen = np.flatnonzero(self.covers(class_ranks[labels]))
        if self.cap_percentile is None:
            return chosen
        sizes = np.bincount(labels[chosen])
        by_class = chosen[np.lexsort((random.random(len(chosen)), labels[chosen]))]
        place_in_class = np.arange(len(chosen)) - (np.cumsum(sizes) - sizes)[labels[by_class]]
        return np.sort(by_class[place_in_class < self.cap(sizes)])

    def weights(self, labels: Ints) -> Floats:
        """The weight of each selected row, given the labels of them all."""
        if not self.weighted:
            return np.ones(len(labels))
        weights: Floats = np.maximum(1, np.log(len(labels) / np.bincount(labels)[labels]))
        return weights


def examples(heads: Sequence[TaskData], split: Split) -> Examples:
    """The split's reports that some head can learn from."""
    rows = union(head.learnable(split)[0] for head in heads)
    return Examples(rows, np.column_stack([head.places(rows) for head in heads]))


def stage_targets(data: TaskData, stage: Stage, random: np.random.Generator) -> Targets:
    """Validation keeps to the stage's classes, and is neither cut nor weighted."""
    training, validation = examples([data], "train"), examples([data], "validation")
    chosen = training.take(stage.select(training.labels[:, 0], data.ranks, random))
    return Targets(
        Examples(chosen.rows, chosen.labels, stage.weights(chosen.labels[:, 0])[:, None]),
        validation.take(np.flatnonzero(stage.covers(data.ranks[validation.labels[:, 0]]))),
    )


def soft_targets(
    teachers: Sequence[MemberScores], task: Task, classes: list[str], temperature: float
) -> list[Ints | Floats]:
    """Each row's likeliest `classes` by the teachers' softened mean, and the shares of its label and then of those."""
    mean = np.divide(sum(probabilities(own.outputs[task].log_probabilities) for own in teachers), len(teachers))
    columns = positions(classes, teachers[0].classes[task])
    shares = np.where(columns >= 0, mean[:, columns], 0) ** (1 / temperature) + 1e-12
    kept = np.argsort(-shares, axis=1, kind="stable")[:, :_KEPT]
    shares = np.take_along_axis(shares, kept, axis=1)
    shares = (1 - _LABEL_SHARE) * (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
    return [kept.astype(np.int32), np.hstack([np.full((len(shares), 1), _LABEL_SHARE), shares], dtype=np.float32)]

"""Ways to turn members' outputs into one class for each report."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pathcoder.learners.predictor import Output, probabilities
from pathcoder.support.arrays import Floats, Ints

#: "first", one of `POOLING`, or a learner that reads members. That is then the only member that its method consults.
Combine = str
#: The ways that read several members' outputs for every class.
POOLING = ("vote", "average")


class Prediction(NamedTuple):
    """A method's output for some reports."""

    #: The members' mean, as [reports, classes].
    probabilities: Floats
    predicted: Ints

    @property
    def confidence(self) -> Floats:
        return self.probabilities[np.arange(len(self.predicted)), self.predicted]


class Pool:
    """Some members' outputs, added up. They come one at a time, so that memory does not grow with their number."""

    def __init__(self, members: Iterable[Output]) -> None:
        stream = iter(members)
        first = next(stream)
        self._total, self._answers = probabilities(first.log_probabilities), [first.predicted]
        for member in stream:
            self._total += probabilities(member.log_probabilities)
            self._answers.append(member.predicted)
        self._mean = self._total / len(self._answers)

    def prediction(self, way: Combine, random: np.random.Generator | None = None) -> Prediction:
        """A tied vote is settled at `random`, as published. Without that it goes to the likelier class, so that a
        report's code does not depend on its place in a file."""
        mean = self._mean
        if way != "vote":
            return Prediction(mean, np.argmax(self._total, axis=1) if way == "average" else self._answers[0])
        answers, rows = np.array(self._answers), np.arange(len(mean))
        scores = np.divide(random.random(mean.shape) if random else mean, 2, dtype=np.float64)
        scores[rows, answers] += (answers[:, None] == answers).sum(axis=0)
        return Prediction(mean, np.argmax(scores, axis=1))


def combine(way: Combine, members: Iterable[Output], random: np.random.Generator | None = None) -> Prediction:
    """One method's answer."""
    return Pool(members).prediction(way, random)

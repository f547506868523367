"""Ways to turn members' outputs into one class for each report."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pathcoder.arrays import Floats, Ints


class Output(NamedTuple):
    """One member's output for some reports."""

    #: [reports, classes], in 16 bits.
    log_probabilities: Floats
    #: The best class, found before rounding.
    predicted: Ints


#: Members come one at a time, so that memory does not grow with their number.
Combiner = Callable[[Iterable[Output], np.random.Generator], Ints]


def vote(members: Iterable[Output], random: np.random.Generator) -> Ints:
    """The class with most votes, and a random one of those that tie. A lone member gets its way."""
    votes = np.asarray(sum(np.arange(scores.shape[1]) == best[:, None] for scores, best in members))
    winners: Ints = np.argmax(votes + random.random(votes.shape) / 2, axis=1)
    return winners


def average(members: Iterable[Output], random: np.random.Generator) -> Ints:
    """The class with the highest mean probability."""
    totals = sum(np.exp(member.log_probabilities, dtype=np.float32) for member in members)
    winners: Ints = np.argmax(totals, axis=1)
    return winners


def first(members: Iterable[Output], random: np.random.Generator) -> Ints:
    """The first member's own answer."""
    return next(iter(members)).predicted


#: By `Method.combine`. A stacker is a network of its own, and the only one that its method consults.
COMBINERS: dict[str, Combiner] = {"first": first, "vote": vote, "average": average, "stack": first}

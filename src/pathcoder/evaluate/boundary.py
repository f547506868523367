"""How many right answers certify an accuracy beside each number of errors, at all thresholds at once.

Lowering a threshold adds patients one at a time, so their counts of right and wrong answers make a walk. A threshold
passes if the walk is then past a boundary. The boundary is set so that a walk in which every answer has just the
promised accuracy ever gets past it with a chance of at most `1 - confidence`.

No other model is likelier to pass a bad threshold, however its accuracy varies with its confidence. Put a patient's
outcomes in this order: wrong, from the surest down; not accepted; right, from the least sure up. A later outcome never
harms a pass. A bad threshold accepts at least that walk's share of wrong answers, and at most its share of right ones.
So, as the bad thresholds see it, each patient can be coupled to one of that walk whose outcome is no earlier.
"""

import math
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pathcoder.support.arrays import Bools, Ints

#: A step with under this share of the last one's errors gets less of the risk, since it would accept few reports.
_EARLY = 0.15
#: The levels that are tried for a single step's test, as shares of the whole risk.
_LEVELS = np.geomspace(1e-3, 1, 256)


class Boundary(NamedTuple):
    """Steps, which both rise: up to so many errors pass with at least so many right answers."""

    errors: Ints
    right: Ints

    def passes(self, accepted: Ints, errors: Ints) -> Bools:
        passed: Bools = accepted - errors >= np.append(self.right, np.inf)[np.searchsorted(self.errors, errors)]
        return passed

    def risk(self, accuracy: float) -> float:
        """The chance of ever passing, if each answer is right with this probability. Far tails count as passes."""
        from scipy.special import bdtr  # slow to import, and reading a job needs only the settings

        # The chances of `fewest` errors and of each number above it, among the walks that have not passed.
        chances, fewest = np.ones(1), 0
        for errors, more in zip(self.errors, np.diff(self.errors + self.right, prepend=0), strict=True):
            added = np.arange(min(more, _far_above(more * (1 - accuracy))) + 1)
            chances = np.convolve(chances, np.diff(bdtr(added, more, 1 - accuracy), prepend=0))
            chances, fewest = chances[errors + 1 - fewest : _far_above(errors + 9) - fewest], errors + 1
            if not len(chances):
                break
        return 1 - float(chances.sum())


@lru_cache(maxsize=512)
def boundary(patients: int, accuracy: float, confidence: float) -> Boundary:
    """The lowest that keeps to the risk, of those whose steps are exact binomial tests at one level."""
    from scipy.special import bdtr, bdtrin

    errors = error_steps(patients)
    errors = errors[bdtr(errors, patients, 1 - accuracy) <= 1 - confidence]
    weights = np.minimum((errors + 1) / (_EARLY * errors.max(initial=0) + 1), 1)

    def at(level: float) -> Boundary:
        sizes = np.ceil(bdtrin(errors, (1 - confidence) * level * weights, 1 - accuracy)).astype(np.int64)
        right = np.maximum.accumulate(sizes - errors)
        return Boundary(errors[errors + right <= patients], right[errors + right <= patients])

    safe = bisect_left(_LEVELS, True, key=lambda level: at(level).risk(accuracy) > 1 - confidence)
    return at(_LEVELS[safe - 1]) if safe else Boundary(errors[:0], errors[:0])


def error_steps(most: int) -> Ints:
    """The numbers of errors at which a boundary has a step: all at first, then four to a standard deviation."""
    return np.unique(np.arange(math.isqrt(64 * most) + 1) ** 2 // 64)


def highest_accuracy(patients: int, confidence: float) -> float:
    """The most that this many calibration patients can certify, which takes all of them accepted and right."""
    return math.pow(1 - confidence, 1 / patients) if patients else 0.0


def accuracy_needed(
    patients: int, accuracy: float, confidence: float, share: float = 0.5, chance: float = 0.8
) -> float | None:
    """How accurate the surest `share` of the answers must truly be, to be certified at `accuracy` with this `chance`.

    None if they are too few even with no error.
    """
    from scipy.special import bdtri

    accepted = int(share * patients)
    passed = int(boundary(patients, accuracy, confidence).passes(np.array(accepted), np.arange(accepted)).sum())
    return 1 - float(bdtri(passed - 1, accepted, chance)) if passed else None


def _far_above(count: float) -> int:
    return int(count + 12 * math.sqrt(count) + 20)

"""95% intervals from a jackknife over patients.

Patients are dealt into `GROUPS` groups by their keys, and a statistic is recomputed with each group left
out. A patient is in the same group for every fold, split and method, so means over folds, gaps and paired
differences are just arithmetic on `Estimate`s.

A bootstrap does not serve for macro F1. A resample loses a third of the one-report classes, which moves
the score and understates its spread; `tests/evaluate/test_intervals.py` measures both methods' coverage.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pathcoder.arrays import Floats, Ints, Keys

GROUPS = 1000
_Z = 1.959964


def patient_groups(patients: Keys) -> Ints:
    return (patients % np.uint64(GROUPS)).astype(np.int64)


@dataclass(frozen=True)
class Estimate:
    """A statistic, and its value with each group of patients left out."""

    value: float
    replicates: Floats
    #: For a score, how many groups it rests on. None for a difference.
    groups: int | None

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.replicates - other.replicates, None)

    def interval(self) -> tuple[float, float]:
        """A normal interval for a difference, and for a score Wilson's at the sample size that its variance implies."""
        value, variance = self.value, float((GROUPS - 1) * np.var(self.replicates))
        if self.groups is None:
            margin = _Z * math.sqrt(variance) if math.isfinite(variance) else 2.0
            return max(value - margin, -1.0), min(value + margin, 1.0)
        # When all are right, all are wrong or there is one patient, the variance says nothing.
        size = value * (1 - value) / variance if variance > 1e-20 and 0 < value < 1 else self.groups
        pull = _Z**2 / size
        margin = math.sqrt(pull * value * (1 - value) + pull**2 / 4)
        return max((value + pull / 2 - margin) / (1 + pull), 0.0), min((value + pull / 2 + margin) / (1 + pull), 1.0)


def mean(estimates: Iterable[Estimate]) -> Estimate:
    """The mean of some scores, or of some differences."""
    parts = list(estimates)
    return Estimate(
        float(np.mean([part.value for part in parts])),
        np.mean([part.replicates for part in parts], axis=0),
        None if parts[0].groups is None else max(part.groups or 0 for part in parts),
    )


def ratio(numerators: Ints | Floats, denominators: Ints | Floats) -> Estimate:
    """One total over another, from each group's part in them."""
    top, bottom = numerators.sum(), denominators.sum()
    with np.errstate(invalid="ignore"):
        return Estimate(
            float(top / bottom), (top - numerators) / (bottom - denominators), int(np.count_nonzero(denominators))
        )

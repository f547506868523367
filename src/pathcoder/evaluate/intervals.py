"""95% intervals from a jackknife over patients.

Patients are dealt into `GROUPS` groups by their keys, and a statistic is recomputed with each group left
out. A patient is in the same group for every fold, split and method, so means over folds, gaps and paired
differences are just arithmetic on `Estimate`s.

A bootstrap does not serve for macro F1. A resample loses a third of the one-report classes, which moves
the score and understates its spread; `tests/evaluate/test_intervals.py` measures both methods' coverage.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import harmonic_mean
from typing import Any

import numpy as np

from pathcoder.support.arrays import Bools, Floats, Ints, Keys

GROUPS = 1000
_Z = 1.959964
_FEW = 30


def calibration_half(patients: Keys) -> Bools:
    """The reports of half of the patients, whatever their groups."""
    chosen: Bools = patients >> np.uint64(32) & np.uint64(1) == 0
    return chosen


def patient_groups(patients: Keys) -> Ints:
    return (patients % np.uint64(GROUPS)).astype(np.int64)


@dataclass(frozen=True)
class Estimate:
    """A statistic, and its value with each group of patients left out."""

    value: float
    replicates: Floats
    #: For a score, how many groups it in effect rests on. None for a difference.
    groups: float | None
    #: Variance that the replicates cannot show, because some fold has too few patients.
    doubt: float = 0.0

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.replicates - other.replicates, None, self.doubt + other.doubt)

    @property
    def variance(self) -> float:
        return float((GROUPS - 1) * np.var(self.replicates)) + self.doubt

    def interval(self) -> tuple[float, float]:
        """A normal interval for a difference; for a score, Wilson's at the sample size that its variance implies."""
        value, variance = self.value, self.variance
        if self.groups is None:
            margin = _Z * math.sqrt(variance)
            return max(value - margin, -1.0), min(value + margin, 1.0)
        size = value * (1 - value) / variance if variance > 1e-20 and 0 < value < 1 else self.groups
        pull = _Z**2 / size
        middle = (value + pull / 2) / (1 + pull)
        margin = math.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
        # Wilson's leans towards a half, but a tiny fold can have pulled the mean either way.
        least = _Z * math.sqrt(self.doubt)
        return max(min(middle - margin, value - least), 0.0), min(max(middle + margin, value + least), 1.0)

    def could_be_zero(self, more_variance: float = 0.0) -> bool:
        """Whether a difference's interval holds zero, once it is widened by a further source of variance."""
        return abs(self.value) <= _Z * math.sqrt(self.variance + more_variance)


def score(value: float, replicates: Floats, groups: int) -> Estimate:
    """A score from 0 to 1 on the patients of this many groups. A replicate that left nothing may be NaN."""
    estimate = Estimate(value, np.nan_to_num(replicates, nan=value), groups)
    if groups >= _FEW:
        return estimate
    # A few patients are often all right or all wrong, and then the replicates agree.
    cautious = (value * groups + 2) / (groups + 4)
    return replace(estimate, doubt=max(cautious * (1 - cautious) / groups - estimate.variance, 0.0))


def ratio(numerators: Ints | Floats, denominators: Ints | Floats) -> Estimate:
    """One total over another, from each group's part in them."""
    top, bottom = numerators.sum(), denominators.sum()
    with np.errstate(invalid="ignore"):
        replicates = (top - numerators) / (bottom - denominators)
    return score(float(top / bottom), replicates, int(np.count_nonzero(denominators)))


def mean(estimates: Iterable[Estimate], independent: bool = True) -> Estimate:
    """The mean of some scores, or of some differences. Subsets of one sample are not `independent`."""
    parts = list(estimates)
    gain = len(parts) if independent else 1
    return Estimate(
        float(np.mean([part.value for part in parts])),
        np.mean([part.replicates for part in parts], axis=0),
        None if parts[0].groups is None else gain * harmonic_mean([part.groups or 0 for part in parts]),
        float(np.mean([part.doubt for part in parts])) / gain,
    )


def columns(names: Sequence[str], estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    """For a table's row: the values of the estimates `names`, then their intervals. One that is absent is NaN."""
    row = {name: estimates[name].value if name in estimates else np.nan for name in names}
    for name in names:
        row[f"{name}_low"], row[f"{name}_high"] = estimates[name].interval() if name in estimates else (np.nan, np.nan)
    return row

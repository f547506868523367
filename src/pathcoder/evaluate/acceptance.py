"""Coverage, and accuracy among the accepted, with their jackknife replicates."""

from dataclasses import dataclass, field

import numpy as np

from pathcoder.evaluate.intervals import GROUPS, Estimate, patient_groups, ratio
from pathcoder.support.arrays import Bools, Ints, Keys

SELECTIVE = ("coverage", "accuracy")


@dataclass(frozen=True)
class Acceptance:
    """By patient group: all the reports, those accepted, and those accepted and right."""

    counts: Ints = field(default_factory=lambda: np.zeros((3, GROUPS), np.int64))

    @classmethod
    def of(cls, accepted: Bools, right: Bools, patients: Keys) -> "Acceptance":
        groups = patient_groups(patients)
        kinds = groups, groups[accepted], groups[accepted & right]
        return cls(np.array([np.bincount(kind, minlength=GROUPS) for kind in kinds]))

    def __add__(self, other: "Acceptance") -> "Acceptance":
        return Acceptance(self.counts + other.counts)

    @property
    def reports(self) -> int:
        return int(self.counts[0].sum())

    @property
    def accepted(self) -> int:
        return int(self.counts[1].sum())

    def scores(self) -> dict[str, Estimate]:
        """By the names in `SELECTIVE`. One that would divide by zero is left out."""
        pairs = zip(SELECTIVE, self.counts[1:], self.counts, strict=False)
        return {name: ratio(part, whole) for name, part, whole in pairs if whole.any()}


def accuracy_of(right: Bools, patients: Keys) -> Estimate:
    """Of one or more answers, all accepted."""
    return Acceptance.of(np.ones_like(right), right, patients).scores()["accuracy"]

"""The rows and classes of one task in one fold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pathcoder.arrays import Ints
from pathcoder.corpus.splits import Fold, Part
from pathcoder.corpus.store import MISSING, Column
from pathcoder.methods.phases import frequency_ranks

#: The parts for which a member keeps its outputs, and those of them that are scored.
PREDICTED: tuple[Part, ...] = ("validation", "calibration", "test", "ood")
SCORED: tuple[Part, ...] = ("test", "ood")


@dataclass(frozen=True)
class TaskData:
    fold: Fold
    labels: Column

    def rows(self, part: Part) -> Ints:
        """The part's reports that have this task's label."""
        rows = self.fold.rows(part)
        return rows.compress(self.labels.codes[rows] != MISSING)

    @cached_property
    def classes(self) -> Ints:
        """What a model can predict: every label with a training report, however rare.

        Any other label has no output, since the held-out rows must not shape the model. Its reports are
        still scored, as errors.
        """
        return np.unique(self.labels.codes[self.rows("train")])

    def counts(self, part: Part) -> Ints:
        """How many of the part's reports each of `classes` has."""
        return np.bincount(self.learnable(part)[1], minlength=len(self.classes))

    @cached_property
    def ranks(self) -> Ints:
        """The frequency rank of each of `classes`, by its training and validation reports."""
        return frequency_ranks(self.counts("train") + self.counts("validation"))

    def learnable(self, part: Part) -> tuple[Ints, Ints]:
        """The part's reports whose label is one of `classes`, and which one."""
        rows = self.rows(part)
        rows = rows[np.isin(self.labels.codes[rows], self.classes)]
        return rows, np.searchsorted(self.classes, self.labels.codes[rows])

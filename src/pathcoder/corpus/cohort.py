"""Who counts as a child, and which older patients' reports may join theirs in training."""

from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from pathcoder.codes.iccc import parse_iccc
from pathcoder.corpus.labels import task_labels
from pathcoder.corpus.store import MISSING, Corpus
from pathcoder.support.arrays import Bools
from pathcoder.support.settings import Settings

#: Whose reports train a model.
Ages = Literal["all", "children", "augmented"]


class ChildhoodSettings(Settings):
    """The `[childhood]` table of a job. The defaults are the published ones."""

    max_age: int = Field(default=19, ge=0, le=120)
    #: Older patients up to this age augment the children, if they have one of these ICCC subgroups.
    augment_max_age: int = Field(default=39, ge=0, le=120)
    augment_codes: tuple[str, ...] = ("061", "071", "081", "082", "083", "084", "085", "091")

    @field_validator("augment_codes")
    @classmethod
    def _are_subgroups(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(parse_iccc, codes))


class Cohort:
    """The children of a corpus. A report with no age is not a child's."""

    def __init__(self, corpus: Corpus, settings: ChildhoodSettings) -> None:
        self._settings = settings
        self._ages = corpus.column("age").numbers(int)
        self._subgroups = task_labels(corpus, "iccc")

    def reports(self, ages: Ages) -> Bools:
        """Which reports are among `ages`."""
        settings, known = self._settings, self._ages != MISSING
        chosen: Bools = known & (self._ages <= settings.max_age) | (ages == "all")
        if ages == "augmented":
            suits = self._subgroups.numbers(settings.augment_codes.__contains__) == 1
            chosen |= known & (self._ages <= settings.augment_max_age) & suits
        return chosen

    def census(self) -> dict[str, list[int]]:
        """For each subgroup, the reports of children and of those who augment them, at each age from 0."""
        chosen, ages = self.reports("augmented"), max(self._settings.max_age, self._settings.augment_max_age) + 1
        return {
            subgroup: np.bincount(self._ages[chosen & (self._subgroups.codes == code)], minlength=ages).tolist()
            for code, subgroup in enumerate(self._subgroups.values)
        }

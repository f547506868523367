"""How far to believe a report's own words over the models, which cannot give a code that they have hardly seen.

A blend's answer is a mixture of the two, and the words' part of it is logistic in a few signs. Validation rows cannot
fit the signs' weights, since nearly all their classes have training reports. So `benchmarks/belief.py` fits them once,
on models that were trained with whole classes left out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pathcoder.learners.blend.habits import Habits
from pathcoder.support.arrays import Floats, Ints, State, positions
from pathcoder.text.diagnosis.stated import Stated

#: Behavior's are set, not fitted: nearly all the real reports that there are to fit them on are malignant.
_WEIGHTS = {
    "histology": {"always": 0.2, "plain": 1.3, "repeated": 0.3, "rivals": -0.4, "brief": 2.3, "trained": 0.2}
    | {"general": 1.2, "breadth": -0.7, "vague": -1.3, "overruled": -1.0, "entrenched": -2.0, "synonym": -5.0}
    | {"other_absent": 1.4, "other_apart": 1.4, "other_sure": 0.9, "other_repeated": -0.9, "other_common": -1.1}
    | {"narrower": 1.7},
    "site": {"always": -1.1, "plain": 0.9, "share": 0.7, "brief": 3.7, "trained": -0.3, "outvoted": -0.4, "habit": -0.6}
    | {"other_named": -0.2, "other_absent": 0.6, "other_apart": 0.5, "other_sure": -1.1, "other_family": -0.3}
    | {"broader": -0.5, "narrower": -0.4},
    "behavior": {"always": 2.0, "plain": 1.5, "share": 1.0, "brief": 2.5, "trained": -0.5, "outvoted": -0.5}
    | {"habit": -0.5, "other_named": -3.0},
}
#: The words are never taken to be surer than about 98%.
_SUREST = 4.0


def stored_weights(task: str) -> dict[str, float]:
    """The side has those of the site."""
    return dict(_WEIGHTS.get(task, _WEIGHTS["site"]))


@dataclass(frozen=True)
class Belief:
    """One task's. `given` is always the models' probabilities, as [reports, `habits.codes`]."""

    habits: Habits
    weights: dict[str, float]
    #: The length that nearly all training reports pass. The models know little of a shorter report.
    shortest: float
    #: Whether it may give a code that the models lack.
    unseen_codes: bool

    @cached_property
    def codes(self) -> list[str]:
        return sorted({*self.habits.codes, *(self.habits.stated_codes if self.unseen_codes else ())})

    @cached_property
    def of_models(self) -> Ints:
        """Where each of the models' codes is among its own."""
        return positions(self.habits.codes, self.codes)

    @cached_property
    def as_stated(self) -> Ints:
        """Where each of its own is among those that can be stated, or -1."""
        return positions(self.codes, self.habits.stated_codes)

    def state(self) -> State:
        own = {"weights": self.weights, "shortest": self.shortest, "unseen_codes": self.unseen_codes}
        return {"settings": own, **self.habits.state()}

    @classmethod
    def from_state(cls, state: State, codes: list[str]) -> Self:
        return cls(Habits(codes=codes, **{key: state[key] for key in state if key != "settings"}), **state["settings"])

    def mixed(self, stated: Stated, given: Floats) -> Floats:
        """Probabilities, as [reports, `codes`]."""
        signs = self.signs(stated, given)
        logits = np.sum([weight * signs[name] for name, weight in self.weights.items()], axis=0)
        shares = stated.shares.take(self.as_stated, axis=1) * (self.as_stated >= 0)
        mixed: Floats = shares / (1 + np.exp(-np.clip(logits, -30, _SUREST)))[:, None]
        mixed[:, self.of_models] += given * (1 - mixed.sum(axis=1, keepdims=True))
        return mixed

    def signs(self, stated: Stated, given: Floats) -> dict[str, Floats]:
        """For each report, about the code that it states best, and the other codes that the models give."""
        habits, rows, best = self.habits, np.arange(len(given)), stated.shares.argmax(axis=1)
        is_best, strength = habits.places == best[:, None], habits.own(stated.strength)
        others, absent = given * ~is_best, strength < 0.01
        broader, narrower = (habits.own(order[best]) > 0 for order in (stated.narrows, stated.narrows.T))
        codes = np.array([stated.codes[place] for place in best.tolist()], str)
        kin = np.array(habits.codes, "U3") == codes.astype("U3")[:, None]
        # The training reports that have the code, and those that state it and have the models' answer instead.
        trained, otherwise = is_best @ habits.reports, (others * habits.pairs[best]).sum(axis=1)
        narrowings = np.count_nonzero(stated.narrows[best], axis=1)
        return {
            "always": np.ones(len(rows)),
            "plain": np.log(stated.plainness_of(best) + 0.02),
            "share": stated.shares[rows, best],
            "repeated": np.log(stated.total[rows, best] + 0.1),
            "rivals": np.log1p((stated.strength > 0.3).sum(axis=1)),
            "general": np.minimum(narrowings, 1),
            "breadth": np.log1p(narrowings) / 3,
            "vague": (codes <= "8010").astype(float),  # as "tumor" or "carcinoma"
            "brief": np.clip(np.log(self.shortest / np.maximum(stated.lengths, 1)), 0, 1.5),
            "trained": np.log1p(trained),
            "outvoted": np.log1p(otherwise) * (trained > 0),
            "overruled": np.log1p((habits.pairs[best] * ~is_best).sum(axis=1)) * (trained > 0),
            "habit": np.log(np.maximum(otherwise / 3, 1)),
            "entrenched": np.log(np.maximum(otherwise / 30, 1)),
            "synonym": (others * np.maximum(2 * habits.pairs[best] / (habits.reports + 3) - 1, 0)).sum(axis=1),
            "other_named": (others * np.minimum(strength, 1)).sum(axis=1),
            "other_repeated": (others * np.log1p(habits.own(stated.total))).sum(axis=1),
            "other_common": others @ np.log1p(np.minimum(habits.reports, 1000)) / 5,
            "other_absent": (others * absent).sum(axis=1),
            "other_apart": (others * absent * ~(kin | broader | narrower)).sum(axis=1),
            "other_sure": (others**2).sum(axis=1),
            "other_family": (others * ~kin).sum(axis=1),
            "broader": (others * broader).sum(axis=1),
            "narrower": (others * narrower).sum(axis=1),
        }

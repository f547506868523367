"""What the blend knows about each report and candidate code, apart from the terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathcoder.support.arrays import Bools, Floats, Ints, positions

#: No log-probability counts as lower, so that one of minus infinity does no harm.
_FLOOR = -50


class ClassScores(NamedTuple):
    """One model's [reports, classes]."""

    classes: Sequence[str]
    log_probabilities: Floats


class TaskScores(NamedTuple):
    """The models' outputs for one task and the same reports. They may know different classes."""

    networks: Sequence[ClassScores] = ()
    linear: ClassScores | None = None

    @property
    def models(self) -> list[ClassScores]:
        return [*self.networks, *([self.linear] if self.linear else [])]

    def take(self, rows: Ints | slice) -> "TaskScores":
        taken = [ClassScores(classes, scores[rows]) for classes, scores in self.models]
        return TaskScores(taken[: len(self.networks)], taken[-1] if self.linear else None)


class Pooled(NamedTuple):
    """Scores over a common list of codes, each [reports, codes]."""

    network: Floats
    linear: Floats
    #: Their consensus, which is 0 for a code that no model knows.
    probabilities: Floats
    #: [codes]
    known: Bools


@dataclass(frozen=True)
class Candidates:
    """The codes that a task can answer, sorted, with their numbers of training reports."""

    codes: list[str]
    counts: Ints

    def pool(self, given: TaskScores) -> Pooled:
        """Average the networks. A model takes the others' view of a code that it lacks, and a code that all lack is
        scored like the rarest that they know. A missing kind of model is replaced by the other."""
        from scipy.special import log_softmax  # slow to import, and reading a job needs only the settings

        places = [positions(model.classes, self.codes) for model in given.models]
        if not places or min(own.min() for own in places) < 0:
            raise ValueError("a blend needs a model's output, and no class that it was not fitted with")
        columns, votes = np.unique(np.concatenate(places), return_counts=True)
        scores = np.zeros((len(places), len(given.models[0].log_probabilities), len(columns)), np.float32)
        lacks = np.ones((len(places), 1, len(columns)), bool)
        for index, (model, own) in enumerate(zip(given.models, places, strict=True)):
            scores[index][:, np.searchsorted(columns, own)] = np.maximum(model.log_probabilities, _FLOOR)
            lacks[index, 0, np.searchsorted(columns, own)] = False
        scores = np.where(lacks, scores.sum(axis=0) / votes.astype(np.float32), scores)
        network = log_softmax(scores[: len(given.networks) or 1].mean(axis=0), axis=1)
        linear = log_softmax(scores[-1], axis=1) if given.linear else network

        counts = self.counts[columns]
        rarest = counts <= max(2, counts.min())
        wide = np.zeros((3, len(network), len(self.codes)), np.float32)
        for target, source in zip(wide, (network, linear), strict=False):
            target[:] = source[:, rarest].mean(axis=1, keepdims=True)
            target[:, columns] = source
        wide[2][:, columns] = np.exp(log_softmax((network + linear) / 2, axis=1))
        return Pooled(wide[0], wide[1], wide[2], np.isin(np.arange(len(self.codes)), columns))

    def by_family(self, values: Floats) -> Floats:
        """Replace each column of `values` by the sum of those whose codes have the same first three characters."""
        return _sum_runs(values, self._families)

    def by_organ(self, values: Floats) -> Floats:
        """As `by_family` for subsites. Other codes stay apart."""
        return _sum_runs(values, self._organs)

    @cached_property
    def _families(self) -> Ints:
        return np.unique([code[:3] for code in self.codes], return_inverse=True)[1]

    @cached_property
    def _organs(self) -> Ints:
        return np.unique([code[:3] if code[0] == "C" else code for code in self.codes], return_inverse=True)[1]


def partner_features(own: Candidates, partner: Candidates, pairs: Ints, given: TaskScores) -> dict[str, Floats]:
    """What the other task's answer says of each code. `pairs` counts training reports by [partner's code, code]."""
    chances = partner.pool(given).probabilities
    used = np.flatnonzero(pairs.any(axis=1))
    chances, counts = chances[:, used], pairs.astype(np.float32)
    organs = own.by_organ(partner.by_organ(counts.T).T)
    return {
        "partner_share": np.log(chances @ (counts[used] / counts[used].sum(axis=1, keepdims=True)) + 1e-3),
        # Whether the two have been seen together at all. Nothing speaks against a code that was never seen.
        "partner_allows": np.log(chances @ (1 - 0.5 ** organs[used]) + 0.02) * organs.any(axis=0),
    }


def _sum_runs(values: Floats, runs: Ints) -> Floats:
    sums: Floats = np.add.reduceat(values, np.flatnonzero(np.diff(runs, prepend=-1)), axis=1)[:, runs]
    return sums

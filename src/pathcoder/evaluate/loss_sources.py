"""Why accuracy is lower at a held-out registry: its mix of classes, or worse answers within the same classes."""

import numpy as np

from pathcoder.evaluate.intervals import Estimate
from pathcoder.evaluate.tally import Tally
from pathcoder.support.arrays import Floats, Ints

#: A class with this many training reports is a stratum of its own. The rarer ones are pooled at these bounds.
_COMMON, _BOUNDS = 50, (1, 5, 20)
SOURCES = ("loss", "from_mix", "from_rest")


def loss_sources(test: Tally, held_out: Tally, training_counts: Ints) -> dict[str, Estimate]:
    """The test accuracy less the held-out one, and the two parts that add up to it (Kitagawa's decomposition).

    The mix is each stratum's change in share times its mean accuracy, and the rest its change in accuracy times its
    mean share. A stratum that one side lacks is all mix.
    """
    rare = np.searchsorted(_BOUNDS, training_counts, side="right")
    strata = np.where(training_counts < _COMMON, rare, len(_BOUNDS) + np.cumsum(training_counts >= _COMMON))
    member = np.eye(strata.max() + 1)[strata]

    def counted(counts: Ints) -> Floats:
        """By stratum: with all the patients, and then with each group left out."""
        by_group = counts @ member
        return np.vstack([by_group.sum(axis=0), by_group.sum(axis=0) - by_group])

    right, reports = (np.array([counted(getattr(own, it)) for own in (test, held_out)]) for it in ("right", "true"))
    shares, accuracy = reports / np.maximum(reports.sum(axis=2, keepdims=True), 1), right / np.maximum(reports, 1)
    accuracy = np.where(reports > 0, accuracy, accuracy[::-1])
    mix = ((shares[0] - shares[1]) * accuracy.mean(axis=0)).sum(axis=1)
    rest = ((accuracy[0] - accuracy[1]) * shares.mean(axis=0)).sum(axis=1)
    return {
        name: Estimate(float(it[0]), it[1:], None) for name, it in zip(SOURCES, (mix + rest, mix, rest), strict=True)
    }

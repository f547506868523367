import numpy as np
import pytest
from scipy.stats import binom

from pathcoder.evaluate.shortlist import Shortlist


def shortlist(random, absent, patients=400, reports=1):
    """The first code is right 70% of the time. Otherwise the truth is `absent`, or has a probability up to 0.5."""
    draws = np.repeat(random.random(patients), reports)
    probabilities = np.where(draws < absent, -1, np.where(draws < 0.3, draws / 0.6, 0.01))
    return Shortlist.of(probabilities, draws >= 0.3, np.arange(len(draws), dtype=np.uint64) // reports, 0.95, 0.9)


@pytest.mark.parametrize("reports", [1, 4])
@pytest.mark.parametrize("absent", [0, 0.04, 0.055, 0.2])
def test_the_stated_rate_holds_in_repeated_samples(absent, reports):
    random = np.random.default_rng(0)
    lists = [shortlist(random, absent, reports=reports) for _ in range(300)]
    spare = np.array([1 - max(absent, 0.6 * own.threshold) - own.rate for own in lists])
    assert (spare < 0).sum() <= binom.ppf(0.99, 300, 0.1)
    assert spare.mean() < 0.035


def test_a_rate_out_of_reach_lists_all_that_is_kept():
    found = shortlist(np.random.default_rng(0), absent=0.2)
    assert 0.7 < found.rate < 1 - found.missed / 400
    assert found.length([0.9, 0.1, 0.0]) == 3
    assert shortlist(np.random.default_rng(0), 0, patients=0).rate == 0


def test_the_first_code_is_always_listed():
    sure = Shortlist.of(np.full(100, 0.4), np.ones(100, bool), np.arange(100, dtype=np.uint64), 0.95, 0.95)
    assert (sure.rate, sure.missed, sure.length([0.4, 0.3]), sure.length([])) == (0.95, 0, 1, 0)
    assert sure.model_copy(update={"threshold": 0.2}).length([0.6, 0.2, 0.1]) == 2

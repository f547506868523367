import numpy as np
import pytest

from pathcoder.evaluate.loss_sources import loss_sources
from pathcoder.evaluate.tally import Tally


def tally(sizes, accuracies, seed):
    truth = np.repeat([0, 1, 2], sizes)
    right = np.concatenate([np.arange(size) < size * share for size, share in zip(sizes, accuracies, strict=True)])
    patients = np.random.default_rng(seed).integers(2**63, size=len(truth)).astype(np.uint64)
    return Tally.of(truth, np.where(right, truth, (truth + 1) % 3), patients, 3)


@pytest.mark.parametrize(
    ("sizes", "accuracies", "mix", "rest"),
    [
        ((500, 500, 0), (1, 0.5, 0), 0.15, 0),
        ((800, 200, 0), (0.75, 0.5, 0), 0, 0.2),
        ((720, 180, 100), (1, 0.5, 0), 0.09, 0),  # a class that training never had
    ],
)
def test_each_cause_alone_gets_the_whole_loss(sizes, accuracies, mix, rest):
    found = loss_sources(tally((800, 200, 0), (1, 0.5, 0), 0), tally(sizes, accuracies, 1), np.array([900, 60, 0]))
    assert [own.value for own in found.values()] == pytest.approx([mix + rest, mix, rest])
    assert [own.could_be_zero() for own in found.values()] == [False, not mix, not rest]

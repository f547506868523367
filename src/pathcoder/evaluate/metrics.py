"""F1 scores."""

from typing import NamedTuple

import numpy as np

from pathcoder.support.arrays import Ints


class Scores(NamedTuple):
    #: With one label a report, this is the accuracy.
    micro_f1: float
    #: The mean over the classes in the truth or in the predictions.
    macro_f1: float
    #: The mean over the classes in the truth.
    macro_f1_true: float


def f1_scores(truth: Ints, predicted: Ints) -> Scores:
    """The scores of one or more predictions. They are scikit-learn's, which takes a hundred times as long."""
    size = max(truth.max(), predicted.max()) + 1
    right, true, given = (np.bincount(codes, minlength=size) for codes in (truth[truth == predicted], truth, predicted))
    by_class = 2 * right / np.maximum(true + given, 1)
    return Scores(
        float(right.sum() / len(truth)), float(by_class[true + given > 0].mean()), float(by_class[true > 0].mean())
    )

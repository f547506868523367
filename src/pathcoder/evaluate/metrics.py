"""F1 scores."""

from typing import NamedTuple

import numpy as np

from pathcoder.arrays import Ints


class Scores(NamedTuple):
    #: With one label a report, this is the accuracy.
    micro_f1: float
    #: The mean over the classes in the truth or in the predictions.
    macro_f1: float
    #: The mean over the classes in the truth.
    macro_f1_true: float


def f1_scores(truth: Ints, predicted: Ints) -> Scores:
    """The scores of one or more predictions."""
    from sklearn.metrics import f1_score  # slow to import, and tables need only the names

    classes = np.union1d(truth, predicted)
    by_class = f1_score(truth, predicted, labels=classes, average=None, zero_division=0)
    return Scores(
        float(np.mean(truth == predicted)), float(by_class.mean()), float(by_class[np.isin(classes, truth)].mean())
    )

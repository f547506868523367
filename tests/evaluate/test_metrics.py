import numpy as np
import pytest
from sklearn.metrics import f1_score

from pathcoder.evaluate.tally import f1_scores


def test_a_class_that_is_only_predicted_counts_in_one_macro_score():
    # F1 is 4/5 for class 0, 1 for class 5, 0 for class 7 (never predicted) and 0 for class 9 (never true).
    scores = f1_scores(np.array([0, 0, 0, 5, 7]), np.array([0, 0, 9, 5, 9]))
    assert scores == pytest.approx((3 / 5, 1.8 / 4, 1.8 / 3))


def test_the_scores_are_scikit_learns():
    truth, predicted = np.random.default_rng(0).geometric(0.1, (2, 500)) * 2
    kinds = {"average": "micro"}, {"average": "macro"}, {"average": "macro", "labels": np.unique(truth)}
    assert f1_scores(truth, predicted) == pytest.approx([f1_score(truth, predicted, **kind) for kind in kinds], 1e-14)

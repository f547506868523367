from itertools import product

import numpy as np
import pytest

from pathcoder.evaluate.abstention import fewest_cases
from pathcoder.evaluate.boundary import accuracy_needed, boundary, highest_accuracy


def test_the_risk_is_that_of_every_possible_walk():
    steps, wrong = boundary(14, 0.55, 0.8), np.array(list(product([0, 1], repeat=14)))
    passed = steps.passes(np.arange(1, 15), wrong.cumsum(axis=1)).any(axis=1)
    assert len(steps.errors) > 2
    assert steps.risk(0.55) == pytest.approx(np.where(wrong, 0.45, 0.55).prod(axis=1) @ passed)
    assert steps.risk(0.55) <= 0.2


def test_the_risk_is_right_where_steps_skip_numbers_of_errors():
    steps, wrong = boundary(1000, 0.7, 0.7), np.random.default_rng(0).random((4000, 1000)) < 0.3
    assert np.diff(steps.errors).max() > 2
    assert steps.passes(np.arange(1, 1001), wrong.cumsum(axis=1)).any(axis=1).mean() == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("accuracy", [0.6, 0.97, 0.999])
def test_a_flawless_sample_passes_from_the_fewest_cases_on(accuracy, confidence):
    fewest = fewest_cases(accuracy, confidence)
    for patients in (fewest - 1, fewest, fewest + 1, 2 * fewest, 5 * fewest):
        passed = boundary(patients, accuracy, confidence).passes(np.array(patients), np.array(0))
        assert passed == (patients >= fewest) == (highest_accuracy(patients, confidence) >= accuracy)


def test_answers_of_the_accuracy_needed_pass_as_often_as_is_said():
    errors = np.random.default_rng(0).binomial(350, 1 - accuracy_needed(700, 0.95, 0.95), 10_000)
    assert boundary(700, 0.95, 0.95).passes(np.array(350), errors).mean() == pytest.approx(0.8, abs=0.015)
    assert accuracy_needed(150, 0.97, 0.95) is accuracy_needed(0, 0.97, 0.95) is None

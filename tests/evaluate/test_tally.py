import numpy as np
import pytest
from sklearn.metrics import f1_score

from pathcoder.evaluate.intervals import GROUPS, patient_groups
from pathcoder.evaluate.tally import METRICS, Tally

CLASSES = 60


@pytest.fixture(params=range(3))
def sample(request):
    """Many classes have one report, some are only predicted, and some do not occur."""
    random = np.random.default_rng(request.param)
    truth = np.minimum(random.zipf(1.4, 200), 45)
    predicted = np.where(random.random(200) < 0.6, truth, random.integers(55, size=200))
    return truth, predicted, random.choice(random.integers(2**63, size=70).astype(np.uint64), 200)


def reference(truth, predicted):
    options = {"average": "micro"}, {"average": "macro"}, {"average": "macro", "labels": np.unique(truth)}
    return [f1_score(truth, predicted, zero_division=0, **option) for option in options]


def test_scores_and_their_replicates_match_scikit_learn(sample):
    truth, predicted, patients = sample
    scores, groups = Tally.of(*sample, CLASSES).scores(), patient_groups(patients)
    assert [scores[metric].value for metric in METRICS] == pytest.approx(reference(truth, predicted))
    for group in np.unique(groups)[:25]:
        kept = groups != group
        replicates = [scores[metric].replicates[group] for metric in METRICS]
        assert replicates == pytest.approx(reference(truth[kept], predicted[kept]))


def test_a_subset_of_patients_matches_too(sample):
    truth, predicted, patients = sample
    chosen = np.arange(GROUPS) % 2 == 0
    scores, kept = Tally.of(*sample, CLASSES).scores(chosen), chosen[patient_groups(patients)]
    assert [scores[metric].value for metric in METRICS] == pytest.approx(reference(truth[kept], predicted[kept]))


def test_class_scores_match_scikit_learn(sample):
    truth, predicted, _ = sample
    tally, classes = Tally.of(*sample, CLASSES), np.unique(truth)
    expected = f1_score(truth, predicted, labels=classes, average=None)
    assert [tally.class_f1(label).value for label in classes] == pytest.approx(expected)


def test_one_right_report_is_not_certainty():
    tally = Tally.of(np.array([1]), np.array([1]), np.array([5], np.uint64), 2)
    for estimate in (tally.class_f1(1), *tally.scores().values()):
        # The exact binomial interval for 1 of 1 starts at 0.025.
        assert (estimate.value, *estimate.interval()) == pytest.approx((1, 0.025, 1), abs=0.02)
    assert (tally.class_f1(1) - tally.class_f1(1)).interval() == (-1, 1)

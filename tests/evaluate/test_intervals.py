"""Coverage by simulation. `pytest -s` prints the figures that docs/outputs.md quotes."""

import numpy as np
import pytest
from helpers import built_once

from pathcoder.evaluate.intervals import mean
from pathcoder.evaluate.tally import Tally

CLASSES, FOLDS, PATIENTS, STUDIES = 100, 3, 300, 400
SHARES = np.arange(1, CLASSES + 1) ** -1.4 / (np.arange(1, CLASSES + 1) ** -1.4).sum()
ACCURACY = np.linspace(0.95, 0.1, CLASSES) ** 2


def simulate(random):
    """Each fold's OOD and test samples for two methods. About half of a sample's classes have one patient.

    A patient's reports are right or wrong together, and patients who are hard in one fold are hard in the others.
    """
    count = FOLDS * PATIENTS
    labels, hardness = random.choice(CLASSES, count, p=SHARES), random.random(count)
    keys, reports = random.integers(2**63, size=count).astype(np.uint64), random.geometric(0.5, count)
    for fold in range(FOLDS):
        own = np.where(random.random((2, count)) < 0.7, hardness, random.random((2, count)))
        right = own < [ACCURACY[labels], ACCURACY[labels] ** 0.8]
        predicted = np.where(right, labels, random.choice(CLASSES, (2, count), p=SHARES))
        held_out = np.arange(count) % FOLDS == fold
        tested = ~held_out & (random.random(count) < 0.25)
        ood, test = (np.repeat(np.flatnonzero(chosen), reports[chosen]) for chosen in (held_out, tested))
        yield [(labels[rows], predicted[method, rows], keys[rows]) for rows, method in ((ood, 0), (ood, 1), (test, 0))]


def statistics(folds):
    by_fold = []
    for samples in folds:
        ood, other, test = (Tally.of(*sample, CLASSES) for sample in samples)
        scores, rival, tested, matched = ood.scores(), other.scores(), test.scores(), ood.scores_at_size(len(test))
        by_fold.append({"commonest class F1": ood.class_f1(0)})
        for metric, score in scores.items():
            by_fold[-1] |= {metric: score, f"{metric} difference": rival[metric] - score}
            by_fold[-1] |= {f"{metric} gap": tested[metric] - score}
            by_fold[-1] |= {f"{metric} matched gap": tested[metric] - matched[metric]}
    means = {name: mean(fold[name] for fold in by_fold) for name in by_fold[0]}
    found = means | {"macro_f1 of one fold": by_fold[0]["macro_f1"]}
    return {name: (estimate.value, *estimate.interval()) for name, estimate in found.items()}


@pytest.fixture(scope="module")
def studies():
    random = np.random.default_rng(0)
    return [list(simulate(random)) for _ in range(STUDIES)]


@pytest.fixture(scope="module")
def results(studies, tmp_path_factory):
    def build(folder):
        found = [statistics(folds) for folds in studies]
        np.savez(folder / "results.npz", **{name: [study[name] for study in found] for name in found[0]})

    return dict(np.load(built_once(tmp_path_factory, "intervals", build) / "results.npz"))


def test_intervals_cover_what_a_sample_of_this_size_is_expected_to_score(results):
    coverage = {name: np.mean((r[:, 1] <= r[:, 0].mean()) & (r[:, 0].mean() <= r[:, 2])) for name, r in results.items()}
    print(*(f"\n{name}: {share:.1%}" for name, share in coverage.items()))
    assert all(0.92 <= share <= 0.99 for share in coverage.values()), coverage


@pytest.mark.parametrize("patients", [1, 2, 5, 15])
def test_a_tiny_fold_widens_the_mean_enough_and_not_much_more(patients):
    random, covered, widths = np.random.default_rng(patients), [], []
    for _ in range(STUDIES):
        samples = (
            (
                np.zeros(size, int),
                (random.random(size) > 0.8).astype(int),
                random.integers(2**63, size=size, dtype=np.uint64),
            )
            for size in (1000, 1000, 1000, patients)
        )
        low, high = mean(Tally.of(*sample, 2).scores()["micro_f1"] for sample in samples).interval()
        covered.append(low <= 0.8 <= high)
        widths.append(high - low)
    assert np.mean(covered) >= 0.92
    coin_tosses = 2 * 1.96 * np.sqrt(0.25 / patients + 3 * 0.25 / 1000) / 4
    assert np.mean(widths) < 1.5 * coin_tosses


def test_matching_removes_the_gap_that_size_alone_makes(results):
    """The simulated test and OOD reports come from one population."""
    plain, matched = (results[name][:, 0].mean() for name in ("macro_f1 gap", "macro_f1 matched gap"))
    print(f"\nmacro F1 gap with no shift: plain {plain:.3f}, matched {matched:.3f}")
    assert plain > 0.02
    assert abs(matched) < 0.006


def test_a_percentile_bootstrap_serves_micro_f1_but_not_macro_f1(studies, results):
    """The first row of weights is the sample itself, which shows that the bootstrap is of our own statistics."""
    random, found = np.random.default_rng(1), np.zeros((2, STUDIES, 201))
    for study, folds in enumerate(studies):
        for (truth, predicted, patients), *_ in folds:
            draws = np.vstack([np.ones(PATIENTS), random.multinomial(PATIENTS, np.full(PATIENTS, 1 / PATIENTS), 200)])
            weights = draws[:, np.unique(patients, return_inverse=True)[1]]
            true, given = np.eye(CLASSES)[truth], np.eye(CLASSES)[predicted]
            right, either = weights @ (true * given), weights @ (true + given)
            macro = (2 * right / np.maximum(either, 1)).sum(axis=1) / (either > 0).sum(axis=1)
            found[:, study] += np.array([right.sum(axis=1) / weights.sum(axis=1), macro]) / FOLDS
    coverage = {}
    for metric, scores in zip(("micro_f1", "macro_f1"), found, strict=True):
        assert scores[:, 0] == pytest.approx(results[metric][:, 0])
        low, high = np.percentile(scores[:, 1:], [2.5, 97.5], axis=1)
        coverage[metric] = np.mean((low <= scores[:, 0].mean()) & (scores[:, 0].mean() <= high))
    print(f"\nmacro_f1 by a percentile bootstrap: {coverage['macro_f1']:.1%}")
    assert coverage == pytest.approx({"micro_f1": 0.95, "macro_f1": 0.74}, abs=0.03)

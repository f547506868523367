"""What each method trains on: which rows, which weights, which groups."""

import numpy as np
import pytest

from pathcoder.api import InputError
from pathcoder.corpus.splits import SPLITS, Fold
from pathcoder.corpus.store import Column
from pathcoder.corpus.task_data import TaskData
from pathcoder.learners.targets import stage_targets
from pathcoder.methods.catalog import METHODS
from pathcoder.methods.phases import ImbalanceSettings

#: Reports for each label. B has one report, E overtakes C with validation's help, and H is held out only.
COUNTS = {
    "train": {"A": 30, "B": 1, "C": 10, "D": 100, "E": 9, "F": 3, "G": 2},
    "validation": {"A": 3, "D": 10, "E": 2, "I": 1},
    "ood": {"B": 500, "H": 50},
}
NAMES = list("ABCDEFGHI")
ROWS = [(part, name) for part, counts in COUNTS.items() for name, count in counts.items() for _ in range(count)]
np.random.default_rng(0).shuffle(ROWS)
DATA = TaskData(
    Fold("R1", np.array([SPLITS.index(part) for part, _ in ROWS])),
    Column(np.array([NAMES.index(name) for _, name in ROWS]), NAMES),
)
TRAIN, VALIDATION = COUNTS["train"], {"A": 3, "D": 10, "E": 2}


def phases(method, members=3, seed=0, **settings):
    recipes = METHODS[method].recipes(len(DATA.classes), members, ImbalanceSettings(**settings))
    return [[stage_targets(DATA, stage, np.random.default_rng(seed)) for stage in recipe] for recipe in recipes]


def tally(examples, part="train"):
    assert len(set(examples.rows)) == len(examples.rows)
    assert [ROWS[row] for row in examples.rows] == [(part, NAMES[DATA.classes[i]]) for i in examples.labels[:, 0]]
    names = [ROWS[row][1] for row in examples.rows]
    return {name: names.count(name) for name in names}


def weights(examples):
    return {ROWS[row][1]: weight for row, weight in zip(examples.rows, examples.weights[:, 0], strict=True)}


def without(counts, names):
    return {name: count for name, count in counts.items() if name not in names}


@pytest.mark.parametrize(("method", "count"), [("cnn", 1), ("vote", 3), ("average", 3)])
def test_plain_members_see_every_training_row_unweighted(method, count):
    members = phases(method)
    assert len(members) == count
    for [(training, validation)] in members:
        assert (tally(training), tally(validation, "validation")) == (TRAIN, VALIDATION)
        assert set(weights(training).values()) == {1}


def test_weighted():
    [[(training, validation)]] = phases("weighted")
    assert tally(training) == TRAIN
    assert weights(training) == pytest.approx({name: np.log(155 / n) for name, n in TRAIN.items()} | {"D": 1})
    assert validation.weights is None


@pytest.mark.parametrize(("settings", "left_out"), [({}, "D"), ({"left_out": 3}, "DAE")])
def test_two_phase(settings, left_out):
    [[(tail, tail_validation), (everything, _)]] = phases("two-phase", **settings)
    assert tally(tail) == without(TRAIN, left_out)
    assert tally(tail_validation, "validation") == without(VALIDATION, left_out)
    assert tally(everything) == TRAIN
    assert {*weights(tail).values(), *weights(everything).values()} == {1}


def test_two_phase_weighted_weighs_each_phase_by_its_own_rows():
    [[(tail, _), (everything, _)]] = phases("two-phase-weighted")
    assert [weights(tail)["B"], weights(tail)["A"], weights(everything)["B"]] == pytest.approx(
        [np.log(55), 1, np.log(155)]
    )


@pytest.mark.parametrize(("percentile", "cap"), [(50, 9), (90, 58), (95, 79)])
def test_undersampling_cuts_to_the_percentile_and_drops_no_class(percentile, cap):
    [[(training, validation)]] = phases(f"undersample-{percentile}")
    assert tally(training) == {name: min(count, cap) for name, count in TRAIN.items()}
    assert tally(validation, "validation") == VALIDATION
    assert set(training.rows) != set(phases(f"undersample-{percentile}", seed=1)[0][0][0].rows)


@pytest.mark.parametrize(
    ("settings", "groups"),
    [({}, ["DAE", "CF", "GB"]), ({"group_size": 2}, ["DA", "EC", "FG", "B"]), ({"members": 12}, list("DAECFGB"))],
)
def test_specialists_start_on_their_frequency_group(settings, groups):
    for [(own, validation), (everything, _)], group in zip(phases("specialized", **settings), groups, strict=True):
        assert tally(own) == {name: TRAIN[name] for name in group}
        assert set(tally(validation, "validation")) == set(group) & set(VALIDATION)
        assert tally(everything) == TRAIN


@pytest.mark.parametrize(("weighted", "expected"), [(False, [1, 1]), (True, [np.log(3), np.log(155)])])
def test_specialists_weights_are_a_setting(weighted, expected):
    rarest = phases("specialized", specialist_weights=weighted)[-1]
    assert [weights(training)["B"] for training, _ in rarest] == pytest.approx(expected)


def test_the_published_sizes():
    assert ImbalanceSettings().tail(645) == range(50, 645)
    assert [len(group) for group in ImbalanceSettings().groups(645, 12)] == [54] * 9 + [53] * 3
    assert len(ImbalanceSettings(group_size=50).groups(645, 12)) == 13
    assert len(ImbalanceSettings(group_size=28).groups(327, 12)) == 12


def test_a_tail_is_never_empty():
    assert ImbalanceSettings().tail(1) == range(1)
    with pytest.raises(InputError, match=r"imbalance\.left_out"):
        phases("two-phase", left_out=7)

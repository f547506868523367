import numpy as np

from pathcoder.learners.predictor import Output
from pathcoder.methods.catalog import METHODS
from pathcoder.methods.combine import combine as prediction


def combine(method, *members, seed=0):
    outputs = (Output(np.log(member).astype(np.float16), np.argmax(member, axis=1)) for member in members)
    return prediction(METHODS[method].combine, outputs, None if seed is None else np.random.default_rng(seed)).predicted


def test_the_three_methods_can_all_differ():
    members = [[0.4, 0.3, 0.3]], [[0.1, 0.5, 0.4]], [[0.1, 0.5, 0.4]], [[0.01, 0.01, 0.98]]
    assert [combine(method, *members)[0] for method in ("cnn", "vote", "average")] == [0, 1, 2]


def test_average_is_of_probabilities_not_of_their_logs():
    assert combine("average", [[0.9, 0.1]], [[0.9, 0.1]], [[1e-6, 1.0]])[0] == 0


def test_tied_votes_are_seeded_and_fair():
    members = [[0.8, 0.1, 0.1]] * 1000, [[0.1, 0.1, 0.8]] * 1000
    winners = combine("vote", *members)
    assert set(winners) == {0, 2}
    assert 430 < (winners == 0).sum() < 570
    assert (winners == combine("vote", *members)).all()
    assert (winners != combine("vote", *members, seed=1)).any()


def test_without_chance_a_tied_vote_goes_to_the_likelier_class():
    assert combine("vote", [[0.6, 0.4]], [[0.1, 0.9]], seed=None)[0] == 1

import tracemalloc

import numpy as np

from pathcoder.learners.stack_input import Packing, StackInput

MEMBERS, CLASSES = 12, 645


def log_probabilities(member, rows):
    return (-((rows[:, None] * 7 + member * 13 + np.arange(CLASSES)) % 101) / 16).astype(np.float16)


def test_the_published_width_streams_through_a_file(tmp_path):
    """The input is 186 MB in 16 bits, and pieces of any length arrive."""
    rows = np.arange(12_001) * 3
    pieces = np.array_split(rows, 17)
    batch = np.array([rows[-1], 0, *np.random.default_rng(0).choice(rows, 126)])
    with (tmp_path / "input").open("w+b") as file:
        tracemalloc.start()
        features = StackInput(file, rows, MEMBERS, Packing(CLASSES))
        features.fill((log_probabilities(member, piece) for piece in pieces) for member in range(MEMBERS))
        found = features(batch)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    expected = np.hstack([log_probabilities(member, batch) for member in range(MEMBERS)])
    np.testing.assert_allclose(found, np.exp(expected.astype(np.float32)), rtol=1e-6)
    assert peak < 40e6


def test_only_the_likeliest_classes_are_kept_and_ties_go_to_the_first(tmp_path):
    shares = np.array([[[0.1, 0.5, 0.1, 0.2, 0.1], [1, 0, 0, 0, 0]], [[0.2] * 5, [0.05, 0.1, 0.15, 0.3, 0.4]]])
    with (tmp_path / "input").open("w+b") as file:
        features = StackInput(file, np.array([3, 8]), 2, Packing(5, top=2))
        features.fill([np.log(member + 1e-20)] for member in shares)
        expected = [[1, 0, 0, 0, 0, 0, 0, 0, 0.3, 0.4], [0, 0.5, 0, 0.2, 0, 0.2, 0.2, 0, 0, 0]]
        np.testing.assert_allclose(features(np.array([8, 3])), expected, rtol=1e-3)
        assert features(np.array([], int)).shape == (0, 10)
    assert (tmp_path / "input").stat().st_size == 2 * 2 * 2 * 4

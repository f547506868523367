import numpy as np
import pytest

from pathcoder.corpus.vocabulary import RESERVED, Vocabulary
from pathcoder.nn.batch import Texts
from pathcoder.nn.loops import add_outer
from pathcoder.nn.pretrain import LENGTH, class_embeddings
from pathcoder.nn.settings import ModelSettings


def test_words_start_along_the_classes_that_they_mark():
    # Word 0 is everywhere, 1 and 2 mark a class, 3 another, 4 only unlabelled reports, and 5 is unknown.
    tokens = np.array([[0, 1, 1, 2]] * 4 + [[0, 3, 5, 5]] * 4 + [[0, 4, 4, 4]] * 4)
    texts = Texts(tokens.ravel(), np.arange(13) * 4, Vocabulary(np.arange(5), 6))
    labels = np.stack([np.repeat([0, 1, -1], 4), np.full(12, -1)], axis=1)
    embeddings = class_embeddings(texts, np.arange(12), labels, ModelSettings(embedding=200), seed=0)

    everywhere, first, second, other, unlabelled = embeddings[RESERVED:]
    assert not np.any([*embeddings[:RESERVED], everywhere, unlabelled])
    np.testing.assert_array_equal(first, second)
    assert np.linalg.norm(first) == pytest.approx(LENGTH * 0.5**0.5)
    assert abs(first @ other) < 0.3 * first @ first


def test_the_compiled_sum_has_numpys_bits():
    """Members' names stand for these weights."""
    random, rows = np.random.default_rng(0), np.array([0, 3, 4])
    found, left, right = random.random((6, 37), np.float32), random.random(3), random.standard_normal(37)
    expected = found.copy()
    expected[rows] += np.outer(left, right)
    add_outer(found, rows, left, right)
    assert found.tobytes() == expected.tobytes()

import numpy as np
from helpers import random_texts

from pathcoder.nn.frozen import FrozenMLP, FrozenTextCNN
from pathcoder.nn.kernel_cpu import CpuKernel
from pathcoder.nn.mlp import MLP
from pathcoder.nn.settings import ModelSettings
from pathcoder.nn.textcnn import TextCNN


def random_weights(network):
    random = np.random.default_rng(0)
    return {name: random.normal(0, 0.3, own.shape).astype(np.float32) for name, own in network.get_weights().items()}


def test_a_textcnn_gives_what_the_trained_one_does_and_the_same_bits_in_any_batch():
    settings, kernel = ModelSettings(embedding=9, filters=37, max_tokens=70), CpuKernel(2)
    texts, rows = random_texts([0, 1, 2, 17, 70, 400]), np.arange(6)
    weights = random_weights(TextCNN(settings, texts.vocabulary.size, [5, 2, 11], 0, kernel))
    frozen, trained = FrozenTextCNN(settings, weights, kernel), TextCNN.from_weights(settings, weights, kernel)
    together = frozen.log_probabilities(texts, rows)
    for ours, theirs in zip(together, trained.log_probabilities(texts, rows), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5, rtol=1e-5)
    np.testing.assert_equal(frozen.windows(texts, rows), trained.windows(texts, rows))
    np.testing.assert_equal(frozen.get_weights(), weights)
    for some in (rows[:0], rows[3:4], rows[::-1]):
        np.testing.assert_equal(frozen.log_probabilities(texts, some), [head[some] for head in together])


def test_a_stacker_gives_what_the_trained_one_does():
    weights, features = random_weights(MLP([12, 9, 7, 4], 0.5, 0)), np.random.default_rng(1).random((1100, 12), "f")
    [ours], [theirs] = (
        network.log_probabilities(features.__getitem__, np.arange(1100))
        for network in (FrozenMLP(weights), MLP.from_weights(weights))
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)

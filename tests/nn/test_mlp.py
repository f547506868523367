import keras
import numpy as np
import tensorflow as tf

from pathcoder.learners.stacker import StackerSettings
from pathcoder.nn.mlp import MLP


def test_widths_are_the_published_ones_and_scale_down():
    assert StackerSettings().widths(7740, 645) == [7740, 4000, 3000, 645]
    assert StackerSettings().widths(1200, 100) == [1200, 620, 465, 100]
    assert StackerSettings(hidden=[5]).widths(1200, 100) == [1200, 5, 100]


def test_logits_and_gradients_match_keras():
    random, model = np.random.default_rng(0), MLP([12, 9, 7, 4], dropout=0.5, seed=0)
    features, labels = random.random((6, 12), np.float32), random.integers(4, size=(6, 1))
    keep = 2 * random.integers(2, size=(6, model.dropped_units)).astype(np.float32)
    layers = [keras.layers.Dense(size, activation) for size, activation in ((9, "relu"), (7, "relu"), (4, None))]
    twin = keras.Sequential([keras.Input((12,)), *layers])
    twin.set_weights(list(model.get_weights().values()))
    with tf.GradientTape() as tape:
        logits = layers[2](layers[1](layers[0](features) * keep[:, :9]) * keep[:, 9:])
        loss = tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(labels[:, 0], logits))

    np.testing.assert_allclose(model.logits(features.__getitem__, np.arange(6))[0], twin(features), atol=1e-5)
    found = model.gradients(model.feed(features.__getitem__, np.arange(6), labels, np.ones((6, 1)), keep)).weights
    for name, expected in zip(model.variables, tape.gradient(loss, twin.trainable_variables), strict=True):
        np.testing.assert_allclose(found[name], expected, atol=1e-5)

import numpy as np
import pytest
import tensorflow as tf
from helpers import random_texts
from keras_twin import keras_twin, to_keras_layout

from pathcoder.nn.batch import CHUNK, PREDICT_BATCH, pack
from pathcoder.nn.kernel_cpu import CpuKernel
from pathcoder.nn.kernel_xla import XlaKernel
from pathcoder.nn.plain import padded
from pathcoder.nn.settings import ModelSettings
from pathcoder.nn.textcnn import TextCNN

#: Empty, one word, shorter than a window, ending on a chunk's edge, exactly full, and over-long.
LENGTHS = [0, 1, 2, 17, CHUNK - 5, CHUNK, 69, 70, 71, 400]
TEXTS, ROWS = random_texts(LENGTHS), np.arange(len(LENGTHS))
SHAPES = {
    "one head": (ModelSettings(embedding=24, filters=37, max_tokens=70), [7]),
    "three heads": (ModelSettings(embedding=9, filters=16, widths=(1, 6), max_tokens=70), [5, 2, 11]),
}


@pytest.fixture(scope="module", params=["cpu", "xla"])
def kernel(request):
    return CpuKernel(threads=2) if request.param == "cpu" else XlaKernel()


def random_model(settings, classes, kernel):
    """Weights of order one, biases included, so that 1e-4 is a tight bound."""
    model, random = TextCNN(settings, TEXTS.vocabulary.size, classes, 0, kernel), np.random.default_rng(1)
    weights = {name: random.normal(0, 0.3, w.shape).astype(np.float32) for name, w in model.get_weights().items()}
    weights["embedding"][0] = 0
    model.set_weights(weights)
    return model


@pytest.mark.parametrize("shape", SHAPES)
def test_logits_and_all_gradients_match_keras(kernel, shape):
    settings, classes = SHAPES[shape]
    model, random = random_model(settings, classes, kernel), np.random.default_rng(2)
    labels = random.integers(classes, size=(len(ROWS), len(classes)))
    loss_weights = random.random(labels.shape, np.float32) * (random.random(labels.shape) < 0.8)

    twin = keras_twin(model, classes)
    with tf.GradientTape() as tape:
        logits = tf.nest.flatten(twin(padded(TEXTS, ROWS, settings)))
        losses = [tf.nn.sparse_softmax_cross_entropy_with_logits(*pair) for pair in zip(labels.T, logits, strict=True)]
        loss = tf.reduce_sum(tf.stack(losses, axis=1) * loss_weights)
    expected = [tf.convert_to_tensor(part).numpy() for part in tape.gradient(loss, twin.trainable_variables)]
    expected[0][0] = 0  # the pad's embedding is fixed

    for ours, theirs in zip(model.logits(TEXTS, ROWS), logits, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)
    found = model.gradients(model.feed(TEXTS, ROWS, labels, loss_weights, np.ones((len(ROWS), settings.features))))
    embedding = tf.math.unsorted_segment_sum(found.weights["embedding"], found.words, TEXTS.vocabulary.size)
    assert float(found.loss) == pytest.approx(float(loss), abs=1e-4)
    for ours, theirs in zip(to_keras_layout(found.weights | {"embedding": embedding}, settings), expected, strict=True):
        assert np.abs(theirs).max() > 0.05
        np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)


def test_a_report_does_not_depend_on_its_batch(kernel):
    model = random_model(*SHAPES["one head"], kernel)
    [together] = model.logits(TEXTS, ROWS)
    alone = np.concatenate([model.logits(TEXTS, np.array([row]))[0] for row in ROWS])
    np.testing.assert_allclose(alone, together, atol=1e-5, rtol=0)
    np.testing.assert_allclose(model.logits(TEXTS, ROWS[::-1])[0][::-1], together, atol=1e-5, rtol=0)


def test_prediction_covers_many_batches_in_order(kernel):
    model = random_model(*SHAPES["one head"], kernel)
    rows = np.arange(PREDICT_BATCH + 50) % 3
    found = np.full((len(rows), 7), np.nan)
    for block, [scores] in model.predict(TEXTS, rows):
        found[block] = scores
    np.testing.assert_allclose(found, tf.nn.log_softmax(model.logits(TEXTS, ROWS)[0]).numpy()[rows], atol=1e-5)


def test_a_batch_of_no_reports_has_no_gradient(kernel):
    settings, classes = SHAPES["one head"]
    nothing = np.zeros((0, 1), int), np.zeros((0, 1)), np.zeros((0, settings.features))
    model = random_model(settings, classes, kernel)
    found = model.gradients(model.feed(TEXTS, ROWS[:0], *nothing))
    assert float(found.loss) == 0
    assert not any(np.any(gradient) for gradient in found.weights.values())


def test_bucketed_batches_have_few_shapes():
    random = np.random.default_rng(0)
    texts = random_texts(random.integers(1, 1400, 2000).tolist(), words=20_000)
    batches = [pack(texts, random.choice(2000, 128), ModelSettings(), bucketed=True) for _ in range(40)]
    assert len({tuple(map(len, batch)) for batch in batches}) <= 4
    assert not any((batch.offsets % CHUNK).any() for batch in batches)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_skipping_dropped_filters_changes_no_bit(threads):
    settings, random = ModelSettings(embedding=19, filters=37, widths=(2, 3, 4, 5)), np.random.default_rng(0)
    texts, kernel = random_texts([0, 3, *random.integers(1, 300, 20)], words=20_000), CpuKernel(threads)
    weights = TextCNN(settings, texts.vocabulary.size, [2], 0, kernel).variables
    keep = 2.0 * (random.random((22, settings.features)) < 0.5)
    keep[5], keep[6] = 0, 2
    skipping, plain = (kernel.pack(texts, np.arange(22), settings, training) for training in (True, False))
    assert skipping.own_slot < 0.5 * plain.own_slot
    found = kernel.forward(settings.widths, weights, skipping, keep)
    for ours, expected in zip(found, kernel.forward(settings.widths, weights, plain), strict=True):
        np.testing.assert_array_equal(ours[keep > 0], expected[keep > 0])
    assert not found[0][keep == 0].any()


@pytest.mark.parametrize("size", [1e-9, 1, 1e6])
def test_float16_keeps_gradients_that_it_could_not_hold_unscaled(size):
    settings, classes = SHAPES["one head"]
    model = random_model(settings, classes, XlaKernel())
    # Eighths add up exactly, so both precisions choose the same windows.
    model.set_weights({name: np.round(8 * value) / 8 for name, value in model.get_weights().items()})
    feed = model.feed(TEXTS, ROWS, ROWS[:, None] % 7, np.full((10, 1), size), np.ones((10, settings.features)))
    full, half = (model.gradients(feed, precision).weights for precision in ("float32", "float16"))
    for name in ("embedding", "filters"):
        assert 1e-6 < np.linalg.norm(half[name] - full[name]) / np.linalg.norm(full[name]) < 1e-3

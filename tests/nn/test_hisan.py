import numpy as np
import pytest
import tensorflow as tf
from helpers import random_texts

from pathcoder.nn.attention import FrozenHiSAN, Shape
from pathcoder.nn.hisan import HiSAN, initial_weights
from pathcoder.nn.lines import attention_dropout, pack_lines

#: One word, part of a line, whole lines, exactly full, and over-long.
LENGTHS = [1, 3, 5, 11, 10, 24, 40, 90, 17]
TEXTS, ROWS = random_texts(LENGTHS), np.arange(len(LENGTHS))
SHAPE, CLASSES, RATE, SEED = Shape(heads=3, head_size=4, line_words=5, max_tokens=40), [6, 2], 0.25, (7,)
#: Of order one, biases included, so that 1e-4 is a tight bound.
WEIGHTS = {
    name: np.random.default_rng(number).normal(0, 0.7, value.shape).astype(np.float32)
    for number, (name, value) in enumerate(initial_weights(SHAPE, TEXTS.vocabulary.size, 7, CLASSES, 0).items())
}


def attend(weights, level, items, kept):
    """One sequence, as the paper writes it: every output of self-attention is made, and then attended to."""
    query, key, value = (
        tf.transpose(tf.reshape(tf.nn.elu(items @ weights[name] + weights[f"{name}_bias"]), [-1, 3, 4]), [1, 0, 2])
        for name in (f"{level}_query", f"{level}_key", f"{level}_value")
    )
    count = len(items)
    among, target = (
        (1, 1) if kept is None else (kept[:, :count, :count] / (1 - RATE), kept[:, -1:, :count] / (1 - RATE))
    )
    outputs = (tf.nn.softmax(query @ tf.transpose(key, [0, 2, 1]) / 2) * among) @ value
    scores = weights[f"{level}_target"][:, None] @ tf.transpose(outputs, [0, 2, 1]) / 2
    return tf.reshape((tf.nn.softmax(scores) * target) @ outputs, [-1])


def plain_logits(weights, row, dropout=False):
    """One report, with no padding and no sharing of words."""
    tokens, alone = TEXTS.read(row, SHAPE.max_tokens), np.array([row])
    masks = attention_dropout(pack_lines(TEXTS, alone, 40, 5), alone, 3, RATE, SEED)
    lines = [
        attend(
            weights, "word", tf.gather(weights["embedding"], tokens[at : at + 5]), masks[0][line] if dropout else None
        )
        for line, at in enumerate(range(0, len(tokens), 5), 1)
    ]
    vector = attend(weights, "line", tf.stack(lines), masks[1][0] if dropout else None)[None]
    return [(vector @ weights[f"head_{head}"] + weights[f"head_{head}_bias"])[0] for head in range(2)]


def test_both_libraries_predict_as_the_plain_network_does():
    plain = [tf.nn.log_softmax(head) for head in zip(*(plain_logits(WEIGHTS, row) for row in ROWS), strict=True)]
    for network in (HiSAN(SHAPE, WEIGHTS), FrozenHiSAN(SHAPE, WEIGHTS)):
        for ours, theirs in zip(network.log_probabilities(TEXTS, ROWS), plain, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)


def test_all_gradients_match_with_each_reports_own_dropout():
    random, weights = np.random.default_rng(2), {name: tf.Variable(value) for name, value in WEIGHTS.items()}
    labels, shares = random.integers(CLASSES, size=(len(ROWS), 2)), random.random((len(ROWS), 2), np.float32)
    with tf.GradientTape() as tape:
        heads = [(row, *pair) for row in ROWS for pair in enumerate(plain_logits(weights, row, dropout=True))]
        loss = -sum(shares[row, head] * tf.nn.log_softmax(logits)[labels[row, head]] for row, head, logits in heads)
    network = HiSAN(SHAPE, WEIGHTS, attention=RATE)
    feed = network.feed(network.with_word_dropout(TEXTS, 0, SEED), ROWS, labels, shares, np.ones((len(ROWS), 12)))
    found = network.gradients(feed)
    embedding = tf.math.unsorted_segment_sum(found.weights["embedding"], found.words, TEXTS.vocabulary.size)
    assert float(found.loss) == pytest.approx(float(loss), rel=1e-5)
    for name, theirs in tape.gradient(loss, weights).items():
        theirs = tf.convert_to_tensor(theirs)
        assert np.abs(theirs).max() > 0.01, name
        np.testing.assert_allclose(embedding if name == "embedding" else found.weights[name], theirs, atol=5e-4)


def test_an_empty_report_and_an_empty_share_of_a_batch():
    texts, network = random_texts([0, 30]), HiSAN(SHAPE, WEIGHTS)
    alone, together = (network.log_probabilities(texts, np.arange(count))[0][0] for count in (1, 2))
    np.testing.assert_allclose(alone, together, atol=1e-5)
    none = network.gradients(network.feed(texts, ROWS[:0], np.zeros((0, 2)), np.zeros((0, 2)), np.zeros((0, 12))))
    assert not any(np.any(value) for value in (none.loss, *none.weights.values()))


def test_attention_is_a_share_for_each_token_in_its_place():
    network = FrozenHiSAN(SHAPE, WEIGHTS)
    for row, shares in enumerate(network.attention(TEXTS, ROWS)):
        assert len(shares) == min(LENGTHS[row], SHAPE.max_tokens)
        assert shares.sum() == pytest.approx(1)
        np.testing.assert_allclose(shares, network.attention(TEXTS, ROWS[[row]])[0], atol=1e-6)

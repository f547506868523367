"""The published TextCNN: embeddings, parallel convolutions, max pooling, dropout, a softmax for each head."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from pathcoder.arrays import Floats, Ints
from pathcoder.corpus.vocabulary import PAD
from pathcoder.model.batch import Batch, Texts, pack
from pathcoder.model.convpool import Kernel, convolve_and_pool
from pathcoder.model.graph import shared_graph, variable
from pathcoder.model.group import ALONE, Group, share
from pathcoder.model.settings import ModelSettings

#: Reports in a prediction batch. Distinct words, which set the cost, grow much more slowly than reports.
PREDICT_BATCH = 1024

#: Variables, tensors or arrays by name: `embedding`, `filters`, `filter_bias`, and `head_I`, `head_I_bias`.
Weights = dict[str, Any]


class Gradients(NamedTuple):
    """A loss and its gradients. That of `embedding` has one row for each of `words`."""

    loss: tf.Tensor
    words: tf.Tensor
    weights: Weights


class TextCNN:
    """One network, with a head for each entry of `classes`, initialised as Keras would from `seed`."""

    def __init__(
        self, settings: ModelSettings, vocabulary: int, classes: Sequence[int], seed: int, kernel: Kernel
    ) -> None:
        self.settings = settings
        self.kernel = kernel
        initial = _initial_weights(settings, vocabulary, classes, np.random.default_rng(seed))
        self.variables: Weights = {name: variable(value) for name, value in initial.items()}

    def get_weights(self) -> dict[str, Floats]:
        """A copy of the weights."""
        return {name: value.numpy() for name, value in self.variables.items()}

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        """Replace the weights with ones that `get_weights` gave."""
        for name, value in self.variables.items():
            value.assign(weights[name])

    def logits(self, texts: Texts, rows: Ints) -> list[tf.Tensor]:
        """Each head's logits for one batch."""
        batch = pack(texts, rows, self.settings, self.kernel.xla)
        heads = _logits_graph(self.kernel, self.settings.widths, variables=self.variables, batch=batch)
        return [head[: len(rows)] for head in heads]

    def predict(self, texts: Texts, rows: Ints, group: Group = ALONE) -> Iterator[tuple[slice, list[Floats]]]:
        """Yield consecutive slices of `rows` with each head's log-probabilities, on every member of `group`."""
        size = PREDICT_BATCH * group.size
        for start in range(0, len(rows), size):
            block = slice(start, min(start + size, len(rows)))
            heads = self.logits(texts, rows[block][share(group, rows[block])])
            yield block, [group.concatenate(tf.nn.log_softmax(head), "outputs").numpy() for head in heads]

    def gradients(self, texts: Texts, rows: Ints, labels: Ints, loss_weights: Floats, keep: Floats) -> Gradients:
        """The gradients of the cross-entropies' weighted sum.

        `labels` and `loss_weights` have a column for each head. `keep` is dropout's factor for each feature.
        """
        batch = pack(texts, rows, self.settings, self.kernel.xla)
        filler = [(0, len(batch.offsets) - 1 - len(rows)), (0, 0)]
        gradients: Gradients = _gradients_graph(
            self.kernel,
            self.settings.widths,
            variables=self.variables,
            batch=batch,
            labels=np.pad(labels, filler).astype(np.int32),
            loss_weights=np.pad(loss_weights, filler).astype(np.float32),
            keep=np.pad(keep, filler).astype(np.float32),
        )
        return gradients


def _initial_weights(
    settings: ModelSettings, vocabulary: int, classes: Sequence[int], random: np.random.Generator
) -> dict[str, Floats]:
    def uniform(limit: float, *shape: int) -> Floats:
        values = random.random(shape, np.float32)
        values *= 2 * limit
        values -= limit
        return values

    def glorot(fans: int, *shape: int) -> Floats:
        return uniform((6 / fans) ** 0.5, *shape)

    depth, count, features = settings.embedding, settings.filters, settings.features
    weights = {
        "embedding": uniform(0.05, vocabulary, depth),
        "filters": np.concatenate([glorot(w * (depth + count), w, count, depth) for w in settings.widths]),
        "filter_bias": np.zeros(features, np.float32),
    }
    weights["embedding"][PAD] = 0
    for head, size in enumerate(classes):
        weights[f"head_{head}"] = glorot(features + size, features, size)
        weights[f"head_{head}_bias"] = np.zeros(size, np.float32)
    return weights


def _forward(
    kernel: Kernel, widths: Sequence[int], weights: Weights, batch: Batch, keep: tf.Tensor | float = 1.0
) -> list[tf.Tensor]:
    pooled = convolve_and_pool(kernel, widths, weights["embedding"], weights["filters"], batch.tokens, batch.offsets)
    bias = weights["filter_bias"]
    # Bias and ReLU are monotone, so they can follow the pooling.
    features = tf.nn.relu(tf.reshape(pooled, [tf.shape(pooled)[0], tf.size(bias)]) + bias) * keep
    heads = range(sum(name.startswith("head_") for name in weights) // 2)
    return [features @ weights[f"head_{head}"] + weights[f"head_{head}_bias"] for head in heads]


def _backward(
    kernel: Kernel,
    widths: Sequence[int],
    weights: Weights,
    batch: Batch,
    labels: tf.Tensor,
    loss_weights: tf.Tensor,
    keep: tf.Tensor,
) -> Gradients:
    with tf.GradientTape() as tape:
        tape.watch(weights)
        losses = [
            tf.nn.sparse_softmax_cross_entropy_with_logits(labels[:, head], logits)
            for head, logits in enumerate(_forward(kernel, widths, weights, batch, keep))
        ]
        loss = tf.reduce_sum(tf.stack(losses, axis=1) * loss_weights)
    gradients = tape.gradient(loss, weights)
    gradients["embedding"] *= tf.cast(tf.not_equal(batch.words, PAD), tf.float32)[:, None]
    return Gradients(loss, batch.words, gradients)


def _on_batch(
    function: Callable[..., Any], kernel: Kernel, widths: Sequence[int], variables: Weights, batch: Batch, **more: Any
) -> Any:
    """Call `function` on the variables' values, with the embedding cut down to the batch's words.

    Reading the whole embedding would copy it, which takes longer than a training step.
    """
    weights = {
        name: tf.gather(value, batch.words) if name == "embedding" else value.read_value()
        for name, value in variables.items()
    }
    bound = partial(function, kernel, widths)
    return (tf.function(bound, jit_compile=True, autograph=False) if kernel.xla else bound)(weights, batch, **more)


_logits_graph = shared_graph(partial(_on_batch, _forward))
_gradients_graph = shared_graph(partial(_on_batch, _backward))

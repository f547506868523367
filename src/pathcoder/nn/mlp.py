"""The stacker: a multilayer perceptron with ReLU and dropout after each hidden layer."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import tensorflow as tf

from pathcoder.nn.graph import shared_graph
from pathcoder.nn.group import pieces
from pathcoder.nn.network import Feed, Gradients, Network, Weights, glorot, weighted_loss
from pathcoder.nn.settings import LEAST_MEAN, Precision
from pathcoder.support.arrays import Floats, Ints

#: Gives the float32 features of some rows. The whole input need never be in memory.
Features = Callable[[Ints], Floats]
#: So many are in memory at once.
_MOST_ROWS = 1024


class MLP(Network[Features]):
    """Layers of the sizes `widths`, from the input to the one head. Its weights are `layer_I`, `layer_I_bias`."""

    #: Whether its input is members' probabilities side by side, and its logits are added to the log of their mean.
    residual = False

    def __init__(self, widths: Sequence[int], dropout: float, seed: int) -> None:
        random, weights = np.random.default_rng(seed), {}
        for layer, shape in enumerate(pairwise(widths)):
            weights[f"layer_{layer}"] = glorot(random, sum(shape), *shape)
            weights[f"layer_{layer}_bias"] = np.zeros(shape[1], np.float32)
        super().__init__(weights, dropout, sum(widths[1:-1]))

    @classmethod
    def from_weights(cls, weights: Mapping[str, Floats], dropout: float = 0.0) -> "MLP":
        """A network that `get_weights` gave these of."""
        network, hidden = cls.__new__(cls), range(len(weights) // 2 - 1)
        Network.__init__(network, weights, dropout, sum(len(weights[f"layer_{layer}_bias"]) for layer in hidden))
        return network

    def logits(self, inputs: Features, rows: Ints) -> list[tf.Tensor]:
        heads = [
            _logits_graph(self.residual, weights=self.variables, values=inputs(some))
            for some in pieces(rows, _MOST_ROWS)
        ]
        return [tf.concat(heads, axis=0)]

    def feed(self, inputs: Features, rows: Ints, labels: Ints, loss_weights: Floats, keep: Floats) -> Feed:
        return Feed.of(inputs(rows), len(rows), labels, loss_weights, keep)

    def gradients(self, feed: Feed, precision: Precision = "float32") -> Gradients:
        gradients: Gradients = _gradients_graph(self.residual, variables=self.variables, feed=feed)
        return gradients


def _forward(residual: bool, weights: Weights, values: tf.Tensor, keep: tf.Tensor | None = None) -> tf.Tensor:
    given = values
    for layer in range(len(weights) // 2):
        if layer:
            values = tf.nn.relu(values)
            if keep is not None:
                own, keep = tf.split(keep, [tf.shape(values)[1], -1], axis=1)
                values *= own
        values = values @ weights[f"layer_{layer}"] + weights[f"layer_{layer}_bias"]
    if residual:
        classes = tf.shape(values)[1]
        by_member = tf.reshape(given, [tf.shape(given)[0], tf.shape(given)[1] // classes, classes])
        values += tf.math.log(tf.reduce_mean(by_member, axis=1) + LEAST_MEAN)
    return values


_logits_graph = shared_graph(_forward)


@shared_graph
def _gradients_graph(residual: bool, variables: Weights, feed: Feed) -> Gradients:
    with tf.GradientTape() as tape:
        loss = weighted_loss([_forward(residual, variables, feed.batch, feed.keep)], feed.labels, feed.loss_weights)
    return Gradients(loss, tf.zeros([0], tf.int32), tape.gradient(loss, variables))

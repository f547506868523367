"""Convolution and global max pooling as one TensorFlow operation with its own gradient.

Convolution is linear in the embedding, so each distinct word meets the filters once, and a window's
response is a sum of a few table rows. After pooling, one window for each filter and report has a gradient.

    rows     [words, embedding]                    the embeddings of `Batch.words`
    filters  [sum(widths), filters, embedding]     the first width's taps, then the second's, ...
    pooled   [reports, len(widths), filters]       the best response, before bias and ReLU
    winners  [reports, len(widths), filters]       where in `Batch.tokens` the first such window starts
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import tensorflow as tf


class Kernel(Protocol):
    """One device's implementation."""

    #: Whether it runs under XLA, and so takes bucketed batches.
    xla: bool

    def forward(
        self, widths: Sequence[int], rows: tf.Tensor, filters: tf.Tensor, tokens: tf.Tensor, offsets: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """`pooled` and `winners`."""

    def backward(
        self,
        widths: Sequence[int],
        rows: tf.Tensor,
        filters: tf.Tensor,
        tokens: tf.Tensor,
        winners: tf.Tensor,
        upstream: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The gradients of `rows` and `filters`, given that of `pooled`."""


def convolve_and_pool(
    kernel: Kernel, widths: Sequence[int], rows: tf.Tensor, filters: tf.Tensor, tokens: tf.Tensor, offsets: tf.Tensor
) -> tf.Tensor:
    """`pooled`, differentiable in `rows` and `filters`. Call it only within `graph.shared_graph`."""

    @tf.custom_gradient
    def operation(rows: tf.Tensor, filters: tf.Tensor) -> tuple[tf.Tensor, Callable[..., object]]:
        pooled, winners = kernel.forward(widths, rows, filters, tokens, offsets)
        return pooled, lambda upstream: kernel.backward(widths, rows, filters, tokens, winners, upstream)

    return operation(rows, filters)

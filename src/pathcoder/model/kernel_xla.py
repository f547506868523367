"""Convolve and pool in plain TensorFlow operations that XLA compiles, for GPUs.

It takes bucketed batches. There every `CHUNK` tokens belong to one report, so pooling is a dense maximum
over each chunk and then a scatter that is `CHUNK` times smaller than one over the tokens.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import tensorflow as tf

from pathcoder.model.batch import CHUNK


class XlaKernel:
    """The `convpool.Kernel` for GPUs. It gives the same results on a CPU, slowly."""

    xla = True

    def forward(
        self, widths: Sequence[int], rows: tf.Tensor, filters: tf.Tensor, tokens: tf.Tensor, offsets: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        length, reports = tf.size(tokens), tf.size(offsets) - 1
        starts = tf.reshape(tf.range(length), [-1, CHUNK])
        owners = tf.reduce_sum(tf.cast(starts[:, :1] >= offsets[1:], tf.int32), axis=1)
        room = tf.gather(offsets, owners + 1)[:, None] - starts
        tokens = tf.pad(tokens, [[0, max(widths)]])
        table = tf.einsum("we,tfe->twf", rows, filters)

        pooled, winners = [], []
        for taps in _taps(widths):
            terms = [tf.gather(table[tap], tf.gather(tokens, starts + k)) for k, tap in enumerate(taps)]
            responses = tf.where((room >= len(taps))[..., None], tf.add_n(terms), -np.inf)
            chunk_best = tf.reduce_max(responses, axis=1)
            chunk_winner = starts[:, :1] + tf.argmax(responses, axis=1, output_type=tf.int32)
            best = tf.math.unsorted_segment_max(chunk_best, owners, reports)
            candidates = tf.where(chunk_best < tf.gather(best, owners), length, chunk_winner)
            pooled.append(best)
            winners.append(tf.math.unsorted_segment_min(candidates, owners, reports))
        return tf.stack(pooled, axis=1), tf.stack(winners, axis=1)

    def backward(
        self,
        widths: Sequence[int],
        rows: tf.Tensor,
        filters: tf.Tensor,
        tokens: tf.Tensor,
        winners: tf.Tensor,
        upstream: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        to_rows, to_filters = [], []
        for branch, taps in enumerate(_taps(widths)):
            gradient = upstream[:, branch, :, None]
            for k, tap in enumerate(taps):
                words = tf.gather(tokens, winners[:, branch] + k)
                to_filters.append(tf.reduce_sum(gradient * tf.gather(rows, words), axis=0))
                to_rows.append(tf.math.unsorted_segment_sum(gradient * filters[tap], words, tf.shape(rows)[0]))
        return tf.add_n(to_rows), tf.stack(to_filters)


def _taps(widths: Sequence[int]) -> list[range]:
    """Each width's rows of the filter array."""
    return [range(end - width, end) for width, end in zip(widths, accumulate(widths), strict=True)]

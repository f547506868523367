"""Convolve and pool, compiled for the processor that it lands on.

Filters are taken `LANES` at a time. For each such block one matrix product gives every distinct word's
response at every tap, in a table small enough to stay in cache while the reports are pooled from it.

No sum is ever split between threads, so the results are the same bits on any number of them.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import tensorflow as tf
from numba import njit
from threadpoolctl import ThreadpoolController

from pathcoder.arrays import Floats, Ints
from pathcoder.model.lanes import LANES, add, load, repeat, store, where_greater


class CpuKernel:
    """The `convpool.Kernel` for CPUs."""

    xla = False

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="convpool")
        self._libraries = ThreadpoolController()
        self._scratch = threading.local()

    def forward(
        self, widths: Sequence[int], rows: tf.Tensor, filters: tf.Tensor, tokens: tf.Tensor, offsets: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        run = partial(self._forward, np.array(widths))
        pooled, winners = tf.numpy_function(run, [rows, filters, tokens, offsets], [tf.float32, tf.int32])
        return tf.ensure_shape(pooled, [None, len(widths), None]), winners

    def backward(
        self,
        widths: Sequence[int],
        rows: tf.Tensor,
        filters: tf.Tensor,
        tokens: tf.Tensor,
        winners: tf.Tensor,
        upstream: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        run = partial(self._backward, np.array(widths))
        to_rows, to_filters = tf.numpy_function(run, [rows, filters, tokens, winners, upstream], [tf.float32] * 2)
        return tf.ensure_shape(to_rows, rows.shape), tf.ensure_shape(to_filters, filters.shape)

    def _forward(self, widths: Ints, rows: Floats, filters: Floats, tokens: Ints, offsets: Ints) -> tuple[Floats, Ints]:
        taps, count, depth = filters.shape
        blocks = -(-count // LANES)
        pooled = np.empty((len(offsets) - 1, len(widths), blocks * LANES), np.float32)
        winners = np.empty(pooled.shape, np.int32)

        def convolve_block(block: int) -> None:
            first = block * LANES
            weights = np.zeros((taps, LANES, depth), np.float32)
            weights[:, : count - first] = filters[:, first : first + LANES]
            table = self._table(len(rows), taps * LANES)
            with np.errstate(all="ignore"):  # the trainer reports a loss that is not finite
                np.matmul(rows, weights.reshape(-1, depth).T, out=table)
            _pool_block(table, tokens, offsets, widths, first, pooled, winners)

        with self._libraries.limit(limits=1, user_api="blas"):
            self._each(convolve_block, blocks)
        return pooled[..., :count].copy(), winners[..., :count].copy()

    def _backward(
        self, widths: Ints, rows: Floats, filters: Floats, tokens: Ints, winners: Ints, upstream: Floats
    ) -> tuple[Floats, Floats]:
        to_rows, to_filters = np.zeros_like(rows), np.zeros_like(filters)
        arrays = widths, rows, filters, tokens, winners, upstream, to_rows, to_filters
        self._each(lambda part: _spread_gradient(part, self._threads, *arrays), self._threads)
        return to_rows, to_filters

    def _each(self, work: Callable[[int], None], count: int) -> None:
        list((self._pool.map if self._threads > 1 else map)(work, range(count)))

    def _table(self, height: int, width: int) -> Floats:
        """This thread's table, aligned to cache lines. A new one each step would cost a third of the step."""
        size = height * width
        if len(getattr(self._scratch, "buffer", ())) < size + LANES:
            self._scratch.buffer = np.empty(size * 5 // 4 + LANES, np.float32)
        buffer: Floats = self._scratch.buffer
        start = -buffer.ctypes.data % (4 * LANES) // 4
        return buffer[start : start + size].reshape(height, width)


@njit(nogil=True)
def _pool_block(
    table: Floats, tokens: Ints, offsets: Ints, widths: Ints, first: int, pooled: Floats, winners: Ints
) -> None:
    """Fill in filters `first` to `first + LANES`: each report's best response, and where that window starts."""
    stride = table.shape[1]
    for report in range(len(offsets) - 1):
        column = 0
        for branch, width in enumerate(widths):
            best = repeat(np.float32(-np.inf))
            winner = repeat(offsets[report])
            for start in range(offsets[report], offsets[report + 1] - width + 1):
                # An unsigned index spares the check for a negative one.
                response = load(table, tokens[np.uintp(start)] * stride + column)
                for tap in range(1, width):
                    word = tokens[np.uintp(start + tap)]
                    response = add(response, load(table, word * stride + column + tap * LANES))
                winner = where_greater(response, best, repeat(np.int32(start)), winner)
                best = where_greater(response, best, response, best)
            at = (report * len(widths) + branch) * pooled.shape[2] + first
            store(pooled, at, best)
            store(winners, at, winner)
            column += width * LANES


@njit(nogil=True)
def _spread_gradient(
    part: int,
    parts: int,
    widths: Ints,
    rows: Floats,
    filters: Floats,
    tokens: Ints,
    winners: Ints,
    upstream: Floats,
    to_rows: Floats,
    to_filters: Floats,
) -> None:
    """Add the winning windows' gradients to this part's share of the words and of the filters."""
    first_tap = 0
    for branch, width in enumerate(widths):
        for index in range(filters.shape[1]):
            own_filter = index % parts == part
            for report in range(len(upstream)):
                gradient = upstream[report, branch, index]
                if gradient == 0:  # ReLU and dropout silence most
                    continue
                for offset in range(width):
                    word, tap = tokens[winners[report, branch, index] + offset], first_tap + offset
                    if own_filter:
                        for k in range(rows.shape[1]):
                            to_filters[tap, index, k] += gradient * rows[np.uintp(word), k]
                    if word % parts == part:
                        for k in range(rows.shape[1]):
                            to_rows[np.uintp(word), k] += gradient * filters[tap, index, k]
        first_tap += width

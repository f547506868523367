"""Convolve and pool on a CPU.

Filters are taken `SIMD_WIDTH` of each width at a time. For each such block a matrix product gives the words' responses
at every tap, in a table small enough to stay in cache while the reports are pooled from it.

No sum is ever split or reordered, so a report's responses are the same bits in any batch and on any number of threads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pathcoder.corpus.vocabulary import PAD
from pathcoder.nn import loops
from pathcoder.nn.batch import PREDICT_BATCH, Texts, pack
from pathcoder.nn.convpool import tap_ranges
from pathcoder.nn.host import HostVariable, Threads, aligned
from pathcoder.nn.settings import ModelSettings, Precision
from pathcoder.nn.simd import PANELS, SIMD_WIDTH, TILE
from pathcoder.nn.slots import SlottedBatch, slotted
from pathcoder.support.arrays import Floats, Ints

if TYPE_CHECKING:
    from pathcoder.nn.network import Weights


class _Block(NamedTuple):
    """`SIMD_WIDTH` filters from `first` on, of some adjacent widths."""

    first: int
    branches: slice


class CpuKernel:
    """The `convpool.Kernel` for CPUs."""

    most_reports = PREDICT_BATCH

    def __init__(self, threads: int) -> None:
        self._threads = Threads(threads)

    def at(self, precision: Precision) -> CpuKernel:
        """A CPU gains nothing from float16."""
        return self

    def variable(self, value: Floats) -> HostVariable:
        return HostVariable(np.array(value, np.float32, order="C"), self._threads)

    def pack(self, texts: Texts, rows: Ints, settings: ModelSettings, training: bool = False) -> SlottedBatch:
        return slotted(pack(texts, rows, settings), settings.dropout * training)

    def run(self, function: Callable[..., Any], widths: Sequence[int], variables: Weights, **inputs: Any) -> Any:
        return function(self, widths, variables, **inputs)

    def forward(
        self, widths: Sequence[int], weights: Weights, batch: SlottedBatch, keep: Floats | None = None
    ) -> tuple[Floats, Ints]:
        work = _Convolution(self._threads, np.array(widths), weights, batch, keep)
        count, threads = work.pooled.shape[2], self._threads.count
        blocks = [_Block(first, slice(0, len(widths))) for first in range(0, count, SIMD_WIDTH)]
        if keep is None:  # a large table, so the threads share one
            for block in blocks:
                work.convolve(block, self._threads.divide)
        else:
            # The blocks that would leave some threads idle are split by width.
            whole = len(blocks) - len(blocks) % threads
            pieces = [_Block(first, slice(i, i + 1)) for i in np.argsort(widths)[::-1] for first, _ in blocks[whole:]]
            self._threads.each(lambda block: work.convolve(block, lambda f, size: f(0, size)), blocks[:whole] + pieces)
        shape = len(work.pooled), len(widths) * count
        pooled, winners = work.pooled.reshape(shape), work.winners.reshape(shape)
        return pooled if keep is None else np.where(keep != 0, pooled, np.float32(0)), winners

    def backward(
        self, widths: Sequence[int], weights: Weights, batch: SlottedBatch, winners: Ints, upstream: Any
    ) -> tuple[Floats, Floats]:
        embedding, filters = weights["embedding"].array, weights["filters"].array
        count, depth = filters.shape[1:]
        slopes, starts = (np.asarray(array).T.reshape(len(widths), -1) for array in (upstream, winners))
        to_rows, to_filters = np.empty((len(batch.words), depth), np.float32), np.empty_like(filters)
        # For each tap, its terms: a row of the filters, a word, and the gradient that joins them.
        terms: dict[int, tuple[Ints, Ints, Floats]] = {}

        def to_tap(item: tuple[int, int, int]) -> None:
            branch, tap, offset = item
            live = np.flatnonzero(slopes[branch] != 0)  # ReLU and dropout silence most
            rows = (tap * count + live // len(winners)).astype(np.int32)
            words, factors = batch.tokens.take(starts[branch].take(live) + offset), slopes[branch].take(live)
            terms[tap], to_filters[tap] = (rows, words, factors), 0
            loops.add_terms(to_filters.reshape(-1, depth), rows, embedding, batch.words.take(words), factors)

        def to_words(start: int, end: int) -> None:
            to_rows[start:end] = 0
            for rows, words, factors in map(terms.__getitem__, range(len(filters))):
                mine = np.flatnonzero((words >= max(start, PAD + 1)) & (words < end))
                loops.add_terms(to_rows, words[mine], weights["filters"].rows, rows[mine], factors[mine])

        taps = tap_ranges(widths)
        self._threads.each(to_tap, [(i, tap, k) for i, own in enumerate(taps) for k, tap in enumerate(own)])
        self._threads.divide(to_words, len(to_rows))
        return to_rows, to_filters


@cache
def shared_kernel(threads: int) -> CpuKernel:
    """All of a process's networks use the same threads and table."""
    return CpuKernel(threads)


class _Convolution:
    """One batch's forward pass. Its results are [reports, widths, filters]."""

    def __init__(self, threads: Threads, widths: Ints, weights: Weights, batch: SlottedBatch, keep: Any) -> None:
        self._threads, self._widths, self._batch = threads, widths, batch
        self._embedding, self._filters = weights["embedding"].array, weights["filters"].rows
        _, count, depth = weights["filters"].array.shape
        shape = len(batch.offsets) - 1, len(widths), count
        self.pooled, self.winners = np.empty(shape, np.float32), np.empty(shape, np.int32)
        self._kept = np.zeros((0, *shape[1:]), bool) if keep is None else (keep != 0).reshape(shape)
        self._tokens: dict[int, Ints] = {}
        self._own = threads.scratch("own", len(batch.own) // SIMD_WIDTH, depth, SIMD_WIDTH)
        if len(batch.own):
            threads.divide(self._lay_own, len(self._own))

    def convolve(self, block: _Block, divide: Callable[[Callable[[int, int], None], int], None]) -> None:
        """`divide` shares out first the words and then the reports."""
        batch, count, depth = self._batch, self.pooled.shape[2], self._embedding.shape[1]
        widths, ranges = self._widths[block.branches], tap_ranges(self._widths)[block.branches]
        taps = np.arange(ranges[0].start, ranges[-1].stop)
        lanes = np.minimum(block.first + np.arange(SIMD_WIDTH), count - 1)  # the last block repeats its last filter
        filter_rows = (taps[:, None] * count + lanes).astype(np.int32).ravel()
        panels = self._threads.scratch("panels", len(taps), depth, SIMD_WIDTH)
        loops.lay_panels(self._filters, filter_rows, panels)
        table, tokens = self._threads.scratch("table", batch.slot_count, len(filter_rows)), self._indices(len(taps))
        real = min(SIMD_WIDTH, count - block.first)
        kept = np.zeros((len(self._kept), len(taps), SIMD_WIDTH), np.int8)
        kept[..., :real] = self._kept[:, block.branches, block.first : block.first + real].repeat(widths, axis=1)

        def project(start: int, end: int) -> None:
            loops.project(self._embedding, batch.shared[start * TILE : (end + 1) * TILE], panels, table[start * TILE :])

        def pool(start: int, end: int) -> None:
            pooled = np.empty((end - start, len(widths), SIMD_WIDTH), np.float32)
            winners, room = np.empty(pooled.shape, np.int32), len(filter_rows) + TILE
            reports = tokens, batch.offsets[start : end + 1], widths
            own = batch.own_slot, self._own, batch.own_offsets[start : end + 1], self._filters, filter_rows
            scratch = np.zeros((2, room), np.int32), aligned(room, PANELS * SIMD_WIDTH)
            loops.pool(table, *reports, pooled, winners, *own, kept.reshape(-1, len(filter_rows))[start:], *scratch)
            for results, found in ((self.pooled, pooled), (self.winners, winners)):
                results[start:end, block.branches, block.first : block.first + real] = found[..., :real]

        divide(project, batch.own_slot // TILE)
        divide(pool, len(self.pooled))

    def _lay_own(self, start: int, end: int) -> None:
        loops.lay_panels(self._embedding, self._batch.own[start * SIMD_WIDTH : end * SIMD_WIDTH], self._own[start:end])

    def _indices(self, taps: int) -> Ints:
        """Where each token's responses start in a table of so many taps."""
        if taps not in self._tokens:
            slots, size = self._batch.slots, self._batch.slot_count * taps * SIMD_WIDTH
            indices: Any = np.zeros(len(slots) + loops.AHEAD, np.int32 if size < 1 << 31 else np.int64)
            np.multiply(slots, taps * SIMD_WIDTH, out=indices[: len(slots)], dtype=indices.dtype)
            self._tokens[taps] = indices
        return self._tokens[taps]

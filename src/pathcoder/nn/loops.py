"""The CPU kernel's inner loops, compiled for the processor that they land on. No index is checked.

A *table* is [slots, taps * SIMD_WIDTH]: some words' responses to `SIMD_WIDTH` filters of each width, at every tap.
"""

from typing import Any

import numpy as np

from pathcoder.nn.simd import (
    PANELS,
    SIMD_WIDTH,
    TILE,
    add,
    load,
    multiply_add,
    multiply_tile,
    prefetch,
    repeat,
    store,
    where_greater,
)
from pathcoder.support.arrays import Floats, Ints
from pathcoder.support.compiled import compiled

#: How far ahead of a window its tokens' responses are fetched.
AHEAD = 48
#: And how far ahead of an update its rows are.
_ROWS_AHEAD = 4

# Compiling is quicker without reference counts and a wrapper for C.
kernel = compiled(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
_inlined = kernel(no_cpython_wrapper=True, forceinline=True)
# An unsigned index spares the check for a negative one.
_at = np.uintp


@kernel(no_cpython_wrapper=True)
def _multiply(
    matrix: Floats, rows: Ints, panels: Floats, out: Floats, coming: Floats, places: Any, stride: int, count: int
) -> None:
    """`multiply_tile` for any count up to `PANELS`."""
    if PANELS >= 3 and count == 3:
        multiply_tile(matrix, rows, panels, out, coming, places, stride, 3)
    elif PANELS >= 2 and count == 2:
        multiply_tile(matrix, rows, panels, out, coming, places, stride, 2)
    else:
        multiply_tile(matrix, rows, panels, out, coming, places, stride, 1)


@kernel
def lay_panels(matrix: Floats, rows: Ints, panels: Floats) -> None:
    """`panels[i] = matrix[rows[i * SIMD_WIDTH : (i + 1) * SIMD_WIDTH]].T`"""
    depth = matrix.shape[1]
    for index in range(len(rows)):
        coming = rows[_at(min(index + _ROWS_AHEAD, len(rows) - 1))] * depth
        row, panel, lane = _at(rows[index]), _at(index // SIMD_WIDTH), _at(index % SIMD_WIDTH)
        for k in range(depth):
            prefetch(matrix, coming + k)
            panels[panel, k, lane] = matrix[row, k]


@kernel
def project(embedding: Floats, words: Ints, panels: Floats, table: Floats) -> None:
    """Fill a table's first slots, from a panel of filters for each tap.

    `words` is whole tiles, and then one more that is only fetched.
    """
    taps, depth, _ = panels.shape
    for first in range(0, len(words) - TILE, TILE):
        for tap in range(0, taps, PANELS):
            coming = words[_at(first + TILE + tap % TILE)] * depth
            places = first, tap * depth * SIMD_WIDTH, (first * taps + tap) * SIMD_WIDTH, coming
            _multiply(embedding, words, panels, table, embedding, places, taps * SIMD_WIDTH, min(PANELS, taps - tap))


@kernel
def pool(
    table: Floats,
    tokens: Ints,
    offsets: Ints,
    widths: Ints,
    pooled: Floats,
    winners: Ints,
    own_slot: int,
    own_panels: Floats,
    own_offsets: Ints,
    filters: Floats,
    filter_rows: Ints,
    kept: Ints,
    chosen: Ints,
    product: Floats,
) -> None:
    """Each report's best responses, and where those windows start, as [reports, widths, SIMD_WIDTH].

    `tokens` are flat indices into the table, and run `AHEAD` past the last report. From `own_slot` on, the table is
    filled for each report in turn, from its panels of words and only in the columns that it has `kept`.
    `filter_rows` gives each column's row of `filters`. The last two arrays are scratch, a tile longer than that.
    """
    depth, columns = filters.shape[1], len(filter_rows)
    for report in range(len(offsets) - 1):
        count, first_panel, end_panel = 0, own_offsets[report], own_offsets[report + 1]
        for column in range(columns if end_panel > first_panel else 0):
            chosen[0, _at(count)], chosen[1, _at(count)] = filter_rows[column], column
            count += kept[report, column]
        for panel in range(first_panel, end_panel, PANELS):
            panels = min(PANELS, end_panel - panel)
            for first in range(0, count, TILE):
                coming = ((panel + panels) * SIMD_WIDTH + first // TILE * panels) * depth
                places = first, panel * depth * SIMD_WIDTH, first * PANELS * SIMD_WIDTH, coming
                _multiply(filters, chosen, own_panels, product, own_panels, places, PANELS * SIMD_WIDTH, panels)
            slot = own_slot + (panel - first_panel) * SIMD_WIDTH
            for row in range(count):
                place = _at(chosen[1, row])
                for lane in range(panels * SIMD_WIDTH):
                    table[_at(slot + lane), place] = product[row, lane]

        column, start, end = 0, offsets[report], offsets[report + 1]
        for branch in range(len(widths)):
            width = widths[branch]
            if width == 3:  # the usual widths are unrolled
                best, winner = _best_window(table, tokens, start, end, column, np.intp(3))
            elif width == 4:
                best, winner = _best_window(table, tokens, start, end, column, np.intp(4))
            elif width == 5:
                best, winner = _best_window(table, tokens, start, end, column, np.intp(5))
            else:
                best, winner = _best_window(table, tokens, start, end, column, width)
            store(pooled, (report * len(widths) + branch) * SIMD_WIDTH, best)
            store(winners, (report * len(widths) + branch) * SIMD_WIDTH, winner)
            column += width * SIMD_WIDTH


@_inlined
def _best_window(table: Floats, tokens: Ints, first: int, end: int, column: int, width: int) -> tuple[Any, Any]:
    best, winner = repeat(np.float32(-np.inf)), repeat(first)
    for start in range(first, end - width + 1):
        coming = tokens[_at(start + AHEAD)] + column
        prefetch(table, coming)
        response = load(table, tokens[_at(start)] + column)
        for tap in range(1, width):
            prefetch(table, coming + tap * SIMD_WIDTH)
            response = add(response, load(table, tokens[_at(start + tap)] + column + tap * SIMD_WIDTH))
        winner = where_greater(response, best, repeat(np.int32(start)), winner)
        best = where_greater(response, best, response, best)
    return best, winner


@kernel
def add_terms(out: Floats, targets: Ints, matrix: Floats, sources: Ints, factors: Floats) -> None:
    """`out[targets[i]] += factors[i] * matrix[sources[i]]`, in order."""
    depth = out.shape[1]
    whole = depth - depth % SIMD_WIDTH
    for term in range(len(targets)):
        later = _at(min(term + _ROWS_AHEAD, len(targets) - 1))
        target, source, factor = _at(targets[term]), _at(sources[term]), factors[term]
        to, of = targets[term] * depth, sources[term] * depth
        later_to, later_of = targets[later] * depth, sources[later] * depth
        for k in range(0, whole, SIMD_WIDTH):
            prefetch(out, later_to + k)
            prefetch(matrix, later_of + k)
            store(out, to + k, multiply_add(repeat(factor), load(matrix, of + k), load(out, to + k)))
        prefetch(out, later_to + depth - 1)
        prefetch(matrix, later_of + depth - 1)
        for k in range(depth % SIMD_WIDTH):
            out[target, _at(whole + k)] += factor * matrix[source, _at(whole + k)]


@kernel
def add_outer(out: Floats, rows: Ints, left: Floats, right: Floats) -> None:
    """`out[rows] += np.outer(left, right)`, without its temporary arrays, which are three times the size of `out`."""
    for index in range(len(rows)):
        row = _at(rows[index])
        for k in range(len(right)):
            out[row, k] += left[index] * right[k]


@kernel
def adam_rows(value: Floats, mean: Floats, square: Floats, rows: Ints, gradient: Floats, constants: Floats) -> None:
    """Adam's step on some distinct rows. `constants` holds the corrected rate, both betas and epsilon."""
    rate, beta_1, beta_2, epsilon = constants[0], constants[1], constants[2], constants[3]
    depth, zero, one = value.shape[1], np.float32(0), np.float32(1)
    # A moment that has died away becomes zero, since some processors are very slow on subnormal numbers.
    least = np.float32(1e-30)
    for index in range(len(rows)):
        coming = rows[_at(min(index + 1, len(rows) - 1))] * depth
        for k in range(coming, coming + depth + SIMD_WIDTH, SIMD_WIDTH):
            prefetch(value, k)
            prefetch(mean, k)
            prefetch(square, k)
        row = _at(rows[index])
        for k in range(depth):
            slope = gradient[index, k]
            new_mean = beta_1 * mean[row, k] + (one - beta_1) * slope
            new_square = beta_2 * square[row, k] + (one - beta_2) * (slope * slope)
            mean[row, k] = zero if abs(new_mean) < least else new_mean
            square[row, k] = zero if new_square < least else new_square
            value[row, k] -= rate * new_mean / (np.sqrt(new_square) + epsilon)

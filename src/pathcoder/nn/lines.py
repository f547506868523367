"""Packing reports as HiSAN reads them: lines of a few words, and no line that is all padding."""

from typing import NamedTuple

import numpy as np

from pathcoder.corpus.vocabulary import PAD
from pathcoder.nn.batch import Texts
from pathcoder.support.arrays import Bools, Ints

#: A batch's reports are sorted by length into this many groups, and a report is filled up only to its group's longest.
GROUPS = 4


class Lines(NamedTuple):
    """At both levels 0 is the pad: word 0 is `PAD`, and line 0 has no other."""

    #: The embedding rows that the batch uses.
    words: Ints
    #: [lines, words a line], as positions in `words`.
    lines: Ints
    #: For each group, [reports, lines], as positions in `lines`.
    groups: list[Ints]
    #: Each report's place among the groups' reports, end to end.
    places: Ints


def pack_lines(texts: Texts, rows: Ints, max_tokens: int, width: int) -> Lines:
    reports = [texts.read(row, max_tokens) for row in rows.tolist()]
    counts = np.array([-(-len(report) // width) for report in reports], np.int64)
    firsts, ids = 1 + np.cumsum(counts) - counts, np.full((1 + counts.sum()) * width, PAD, np.intp)
    for first, report in zip(firsts.tolist(), reports, strict=True):
        ids[first * width : first * width + len(report)] = report
    used = np.zeros(texts.vocabulary.size, bool)
    used[ids] = True
    order, groups = np.argsort(counts, kind="stable"), []
    for own in np.array_split(order, GROUPS):
        steps = np.arange(counts[own].max(initial=1))
        groups.append(((firsts[own, None] + steps) * (steps < counts[own, None])).astype(np.int32))
    lines = (np.cumsum(used, dtype=np.int32) - 1).take(ids).reshape(-1, width)
    return Lines(np.flatnonzero(used).astype(np.int32), lines, groups, np.argsort(order).astype(np.int32))


def attention_dropout(batch: Lines, rows: Ints, heads: int, rate: float, seed: tuple[int, ...]) -> list[Bools]:
    """Which attention weights are kept, for the lines and then for each group.

    A report's depend on it and `seed` alone. Each is [sequences, heads, length + 1, length], with a row for each
    query and then the target's.
    """
    masks = [np.zeros((len(own), heads, own.shape[1] + 1, own.shape[1]), bool) for own in (batch.lines, *batch.groups)]
    reports = (
        pair for group, mask in zip(batch.groups, masks[1:], strict=True) for pair in zip(group, mask, strict=True)
    )
    for row, (lines, mask) in zip(rows[np.argsort(batch.places)].tolist(), reports, strict=True):
        random, count = np.random.default_rng([*seed, row, 1]), np.count_nonzero(lines)
        for own in (masks[0][lines[0] : lines[0] + count], mask[:, :count, :count], mask[:, -1, :count]):
            own[...] = random.integers(1 << 16, size=own.shape, dtype=np.uint16) >= round(rate * (1 << 16))
    return masks

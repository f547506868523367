"""Tokenized reports, laid end to end."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from pathcoder.support.arrays import Ints

_BLOCK = 512


class Tokenized(Protocol):
    """A `Corpus` or a `Chunk`. Report `i` is `tokens[offsets[i]:offsets[i + 1]]`, as positions in `words`."""

    tokens: Ints
    offsets: Ints
    #: What stands before each token, as `text.breaks` describes. All are 0 in a corpus of version 1.
    breaks: Ints

    @property
    def words(self) -> list[str]:
        """The distinct tokens, sorted."""


class Span(NamedTuple):
    """Tokens `start` to `end - 1` of a report, and how strongly they speak for a code."""

    start: int
    end: int
    weight: float


def gather(reports: Tokenized, rows: Ints) -> tuple[list[str], Ints, Ints]:
    """The words that `rows` use, their tokens end to end as positions among those, and their offsets."""
    words = reports.words
    starts, ends = reports.offsets[rows].astype(np.int64), reports.offsets[rows + 1].astype(np.int64)
    pieces = [reports.tokens[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    tokens = np.concatenate([reports.tokens[:0], *pieces])
    used = np.zeros(len(words), bool)
    used[tokens] = True
    offsets = np.concatenate([[0], np.cumsum(ends - starts)])
    return [words[word] for word in np.flatnonzero(used).tolist()], (np.cumsum(used) - 1).take(tokens), offsets


def blocks(count: int) -> Iterator[slice]:
    """Slices of `count` rows, each small enough for a few arrays of reports by codes."""
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))

"""A stacker's input: its members' outputs side by side, in a temporary file.

At the published size that is 1.4 million rows of 7,740 numbers, so only a block is ever in memory.
"""

import os
from collections.abc import Iterable
from typing import IO

import numpy as np

from pathcoder.support.arrays import Floats, Ints

_BLOCK_BYTES = 1 << 23


class StackInput:
    """The `mlp.Features` of the reports `rows`, which are sorted.

    Members are loaded one at a time, but training reads whole rows at random. So each member writes its
    own stretch of every block of rows, and then each block is transposed in place: no write is small.
    """

    def __init__(self, file: IO[bytes], rows: Ints, members: int, classes: int) -> None:
        self._file, self._rows, self._members, self._classes = file, rows, members, classes
        self._row_bytes = 2 * members * classes
        size = max(_BLOCK_BYTES // self._row_bytes, 1)
        self._blocks = [slice(start, min(start + size, len(rows))) for start in range(0, len(rows), size)]

    def fill(self, members: Iterable[Iterable[Floats]]) -> None:
        """Store each member's log-probabilities, which come for all the rows in pieces of any length."""
        for member, pieces in enumerate(members):
            stream, ready = iter(pieces), np.empty((0, self._classes), np.float16)
            for block in self._blocks:
                length = block.stop - block.start
                while len(ready) < length:
                    ready = np.concatenate([ready, next(stream)], dtype=np.float16)
                self._write(block.start * self._row_bytes + member * length * 2 * self._classes, ready[:length])
                ready = ready[length:]
        for block in self._blocks:
            by_member = self._read(block.start, block.stop - block.start).reshape(self._members, -1, self._classes)
            self._write(block.start * self._row_bytes, by_member.swapaxes(0, 1))

    def __call__(self, rows: Ints) -> Floats:
        """The members' probabilities for some of the reports."""
        features = np.empty((len(rows), self._members * self._classes), np.float32)
        for line, position in zip(features, np.searchsorted(self._rows, rows).tolist(), strict=True):
            line[:] = self._read(position, 1)
        return stacker_features(features)

    def _write(self, offset: int, values: Floats) -> None:
        self._file.seek(offset)
        self._file.write(values.tobytes())
        self._file.flush()

    def _read(self, first: int, count: int) -> Floats:
        data = os.pread(self._file.fileno(), count * self._row_bytes, first * self._row_bytes)
        return np.frombuffer(data, np.float16)


def stacker_features(log_probabilities: Floats) -> Floats:
    """The members' probabilities, as the stacker reads them."""
    features: Floats = np.exp(log_probabilities, dtype=np.float32)
    # Products of smaller ones are subnormal, which processors compute a hundred times more slowly.
    features[features < 1e-12] = 0
    return features

"""Which of some roots a misspelt one stands for."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from pathcoder.support.arrays import Ints
from pathcoder.text import spelling
from pathcoder.text.word_lists import lengths_of


class Spelt(NamedTuple):
    """Some words of three characters or more. Word `i` is `letters[offsets[i]:offsets[i + 1]]`."""

    letters: Ints
    offsets: Ints
    #: [2, words]: the first three letters as one number, and the last three.
    ends: Ints
    #: A bit for each letter that a word has. Beyond a to z, letters share them.
    alphabets: Ints

    @classmethod
    def of(cls, words: list[str]) -> Self:
        letters = np.frombuffer("".join(words).encode("utf-32-le"), "<u4").astype(np.int64)
        offsets = np.append(0, lengths_of(words).cumsum())
        at = np.array([offsets[:-1], offsets[1:] - 3])
        ends = letters[at] << 42 | letters[at + 1] << 21 | letters[at + 2]
        return cls(letters, offsets, ends, np.bitwise_or.reduceat(1 << (letters & 31), offsets[:-1]))


class Roots:
    """Some roots, made ready once for any number of `Slips`."""

    def __init__(self, roots: list[str]) -> None:
        self.all = roots
        #: The positions of those that are long enough to slip.
        self.long = np.flatnonzero(lengths_of(roots) >= spelling.SHORTEST_SLIP)
        self.spelt = Spelt.of([roots[place] for place in self.long.tolist()])


class Slips:
    """Of two of `roots` that are as near, the one that starts alike is meant, or else the earlier."""

    def __init__(self, roots: Iterable[str]) -> None:
        self._roots = [root for root in roots if root.isalpha() and len(root) >= spelling.SHORTEST_SLIP - 1]
        self._spelt = Spelt.of(self._roots)
        self._ends, self._order = np.sort(self._spelt.ends), np.argsort(self._spelt.ends, kind="stable")

    def meant(self, roots: Roots) -> Iterator[tuple[int, str]]:
        """The position of each of `roots` that is a slip of one of its own, and that one."""
        from pathcoder.text.slip_loops import nearest  # Numba is slow to import

        found, edits = np.zeros((2, len(roots.long)), np.int64)
        alike = [own.searchsorted([ends, ends + 1]) for own, ends in zip(self._ends, roots.spelt.ends, strict=True)]
        nearest(roots.spelt, self._spelt, np.array(alike), self._order, found, edits)
        at = np.flatnonzero(edits)
        for place, other, count in zip(roots.long[at].tolist(), found[at].tolist(), edits[at].tolist(), strict=True):
            if count == 1 or spelling.may_slip_twice(roots.all[place], self._roots[other]):
                yield place, self._roots[other]

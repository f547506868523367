"""Numbers that depend on a word alone, such as its root's, worked out once for each word that a process meets.

A dozen such tables read the same words. They share one numbering, so a list of words is looked up only once.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import compress, count
from typing import Self

import numpy as np

from pathcoder.support.arrays import Bools, Ints
from pathcoder.text.word_lists import looked_up

#: Past this many words all are forgotten, and a longer list is not even numbered, so memory is bounded.
_MOST_WORDS = 1 << 18
_UNSET = np.iinfo(np.int32).min


class Numbering(defaultdict[str, int]):
    """Numbers strings as they come."""

    def __init__(self) -> None:
        super().__init__(count().__next__)


class _Seen:
    """The words so far, and the last list of them with its numbers."""

    def __init__(self) -> None:
        self.lock, self.numbering, self.generation = threading.RLock(), Numbering(), 0
        self._last: tuple[list[str], Ints] = [], np.empty(0, np.intp)
        #: That list as an array, from which some are quickly picked.
        self.words = np.empty(0, object)

    def numbers(self, words: list[str]) -> Ints:
        if self._last[0] is not words:
            if len(self.numbering) > _MOST_WORDS:
                self.numbering, self.generation = Numbering(), self.generation + 1
            self._last = words, np.fromiter(map(self.numbering.__getitem__, words), np.intp, len(words))
            self.words = np.array(words, object)
        return self._last[1]


_SEEN = _Seen()


class WordValues:
    """`compute(words)`, which is asked only about new ones, in any thread. Neither a list nor a result may change."""

    def __init__(self, compute: Callable[[list[str]], Ints]) -> None:
        self._compute = compute
        self._generation, self._values = 0, np.empty(0, np.int32)
        self._last: tuple[list[str], Ints] = [], self._values

    @classmethod
    def each(cls, rule: Callable[[str], int]) -> Self:
        return cls(lambda words: np.fromiter(map(rule, words), np.int32))

    @classmethod
    def listed(cls, values: Mapping[str, int], default: int = 0) -> Self:
        return cls(partial(looked_up, values, default))

    @classmethod
    def places(cls, among: Iterable[str]) -> Self:
        """A word's position, or -1."""
        return cls.listed({word: place for place, word in enumerate(among)}, -1)

    def __call__(self, words: list[str]) -> Ints:
        last, values = self._last  # another thread may replace it
        if last is not words:
            values = self._compute(words) if len(words) > _MOST_WORDS else self._remembered(words)
            self._last = words, values
        return values

    def at(self, words: list[str], tokens: Ints) -> Ints:
        """`self(words)[tokens]`, with no work on the other words."""
        used, values = np.zeros(len(words), bool), np.empty(len(words), np.int32)
        used[tokens] = True
        is_long = len(words) > _MOST_WORDS
        values[used] = self._compute(list(compress(words, used))) if is_long else self._remembered(words, used)
        return values.take(tokens)

    def _remembered(self, words: list[str], chosen: Bools | slice = slice(None)) -> Ints:
        with _SEEN.lock:
            numbers = _SEEN.numbers(words)[chosen]
            if self._generation != _SEEN.generation:
                self._generation, self._values = _SEEN.generation, self._values[:0]
            if len(self._values) < len(_SEEN.numbering):
                self._values = np.append(self._values, np.full(len(_SEEN.numbering), _UNSET, np.int32))
            values = self._values.take(numbers)
            if (new := values == _UNSET).any():
                values[new] = self._values[numbers[new]] = self._compute(_SEEN.words[chosen][new].tolist())
            return values

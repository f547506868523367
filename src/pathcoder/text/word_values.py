"""Numbers that depend on a word alone, such as its root's, worked out once for each word that a process meets.

A dozen such tables read the same words. They share one numbering, so a list of words is looked up only once.
"""

import threading
from collections.abc import Callable, Iterable
from itertools import compress, repeat
from typing import Any, Self

import numpy as np

from pathcoder.support.arrays import Ints

#: Past this many words all are forgotten, and a longer list is not even numbered, so memory is bounded.
_MOST_WORDS = 1 << 18
_UNSET = np.iinfo(np.int32).min


class Numbering(dict[str, int]):
    """Numbers strings as they come."""

    def __missing__(self, key: str) -> int:
        self[key] = number = len(self)
        return number


class _Seen:
    """The words so far, and the last list of them with its numbers."""

    def __init__(self) -> None:
        self.lock, self.numbering, self.generation = threading.RLock(), Numbering(), 0
        self._last: tuple[list[str], Ints] = [], np.empty(0, np.intp)

    def numbers(self, words: list[str]) -> Ints:
        if self._last[0] is not words:
            if len(self.numbering) > _MOST_WORDS:
                self.numbering, self.generation = Numbering(), self.generation + 1
            self._last = words, np.fromiter(map(self.numbering.__getitem__, words), np.intp, len(words))
        return self._last[1]


_SEEN = _Seen()


class WordValues:
    """`value(word, *arguments)` for each of some words, in any thread. Neither the list nor the result may change."""

    def __init__(self, value: Callable[..., Any], *arguments: object) -> None:
        self._value, self._arguments = value, list(map(repeat, arguments))
        self._generation, self._values = 0, np.empty(0, np.int32)
        self._last: tuple[list[str], Ints] = [], self._values

    @classmethod
    def places(cls, among: Iterable[str]) -> Self:
        """A word's position, or -1."""
        return cls({word: place for place, word in enumerate(among)}.get, -1)

    def __call__(self, words: list[str]) -> Ints:
        last, values = self._last  # another thread may replace it
        if last is not words:
            values = self._computed(words) if len(words) > _MOST_WORDS else self._remembered(words)
            self._last = words, values
        return values

    def _computed(self, words: Iterable[str]) -> Ints:
        return np.fromiter(map(self._value, words, *self._arguments), np.int32)

    def _remembered(self, words: list[str]) -> Ints:
        with _SEEN.lock:
            numbers = _SEEN.numbers(words)
            if self._generation != _SEEN.generation:
                self._generation, self._values = _SEEN.generation, self._values[:0]
            if len(self._values) < len(_SEEN.numbering):
                self._values = np.append(self._values, np.full(len(_SEEN.numbering), _UNSET, np.int32))
            values = self._values.take(numbers)
            if (new := values == _UNSET).any():
                values[new] = self._values[numbers[new]] = self._computed(compress(words, new.tobytes()))
            return values

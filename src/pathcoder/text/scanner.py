"""Version 1 of the tokenizer as compiled code, which lets other threads run meanwhile."""

import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import njit

from pathcoder.support.arrays import Ints

_OTHER, _POINT, _LETTER, _DIGIT = range(4)
_SPACE, _FULL_STOP = b" ."
#: A table is emptied when it may not have room for a block, so its memory is bounded.
_SLOTS, _LETTERS = 1 << 20, 1 << 24


def split(texts: Sequence[str]) -> tuple[Ints, Ints, Ints]:
    """The tokens of normalized `texts` in UTF-8, each followed by a space; where each text's end; and their numbers."""
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    data = np.frombuffer(b" ".join([*encoded, b""]), np.uint8)
    ends = np.cumsum([len(text) + 1 for text in encoded])
    spelt, counts = np.empty(len(data), np.uint8), np.zeros(len(texts), np.int64)
    _split(data, _kinds(), ends, spelt, counts)
    return spelt[: ends[-1]], ends, counts


class WordTable:
    """One thread's memory of the words that it has met, so that it asks `number` only about new ones."""

    def __init__(self, number: Callable[[list[str]], list[int]]) -> None:
        self._number, self._known = number, 0
        self._empty(0, 0)

    def numbers(self, spelt: Ints, count: int) -> Ints:
        """The number of each of the `count` tokens that `split` has spelt out."""
        if self._known + count >= len(self._numbers) or self._starts[self._known] + len(spelt) > len(self._letters):
            self._empty(count, len(spelt))
        keys, ends = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
        _key_all(spelt, keys, ends)
        tokens, before = np.empty(count, np.int32), self._known
        self._known = _look_up(spelt, keys, ends, self._slots, self._starts, self._letters, before, tokens)
        new = self._letters[self._starts[before] : self._starts[self._known]].tobytes().decode().split(" ")[:-1]
        self._numbers[before : self._known] = self._number(new)
        return self._numbers.take(tokens)

    def _empty(self, words: int, letters: int) -> None:
        slots = max(_SLOTS, 1 << (2 * words + 1).bit_length())
        self._slots, self._letters = np.zeros((slots, 2), np.int64), np.empty(max(_LETTERS, letters), np.uint8)
        self._starts, self._numbers = np.zeros(slots * 7 // 8, np.int64), np.empty(slots * 7 // 8, np.int32)
        self._known = 0


@cache
def _kinds() -> Ints:
    """Of every character, as this Python's regular expressions see it."""
    everything = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    kinds = np.full(len(everything), _OTHER, np.uint8)
    for pattern, kind in ((r"\.", _POINT), (r"[^\W_]+", _LETTER), (r"\d+", _DIGIT)):
        for run in re.finditer(pattern, everything):
            kinds[run.start() : run.end()] = kind
    return kinds


@njit(nogil=True)
def _split(data: Any, kinds: Any, ends: Any, spelt: Any, counts: Any) -> None:
    """Each text ends in a space. `ends` come as places in `data`, and leave as places in `spelt`."""
    at = out = 0
    before = last = _OTHER
    for text in range(len(ends)):
        end, count = ends[text], 0
        while at < end:
            code, size = int(data[at]), 1
            spelt[out] = code
            if code >= 0x80:
                size = 2 + (code >= 0xE0) + (code >= 0xF0)
                code &= 0x7F >> size
                for more in range(1, size):
                    spelt[out + more] = data[at + more]
                    code = code << 6 | data[at + more] & 0x3F
            kind = kinds[code]
            if kind == _DIGIT and last == _POINT and before == _DIGIT:  # the token goes on after all
                spelt[out - 1] = _FULL_STOP
                count -= 1
            if kind >= _LETTER:
                out += size
            elif last >= _LETTER:
                spelt[out] = _SPACE
                out += 1
                count += 1
            before, last, at = last, kind, at + size
        ends[text], counts[text] = out, count


@njit(nogil=True)
def _key_all(spelt: Any, keys: Any, ends: Any) -> None:
    """A token of up to seven bytes is its own key. A longer one has a negative key, which others may share."""
    token = start = packed = mixed = 0
    for at in range(len(spelt)):  # with no branch, since no processor can foresee where a word ends
        keys[token], ends[token + 1] = packed if at - start < 8 else mixed | -1 << 63, at + 1
        within = 0 if spelt[at] == _SPACE else 1
        packed, mixed = (packed << 8 | spelt[at]) & -within, (mixed * 257 + spelt[at]) & -within
        token, start = token + 1 - within, start if within else at + 1


@njit(nogil=True)
def _look_up(spelt: Any, keys: Any, ends: Any, slots: Any, starts: Any, letters: Any, known: int, tokens: Any) -> int:
    """In an open hash table of keys and words, which gains the new ones. Returns how many it then has.

    Word `i`, with its space, is `letters[starts[i]:starts[i + 1]]`.
    """
    mask = len(slots) - 1
    for token in range(len(tokens)):  # a short loop lets the processor wait for many slots at once
        slot = _spread(keys[token]) & mask
        tokens[token] = slots[slot, 1] if (slots[slot, 0] == keys[token]) & (keys[token] > 0) else -1
    for token in range(len(tokens)):
        if tokens[token] >= 0:
            continue
        key, start, size = keys[token], ends[token], ends[token + 1] - ends[token]
        slot = _spread(key) & mask
        while slots[slot, 0]:
            if slots[slot, 0] == key:
                first, same = starts[slots[slot, 1]], 0 if key < 0 else size
                while same < size and letters[first + same] == spelt[start + same]:
                    same += 1
                if same == size:
                    break
            slot = slot + 1 & mask
        if not slots[slot, 0]:
            for place in range(size):
                letters[starts[known] + place] = spelt[start + place]
            slots[slot, 0], slots[slot, 1], starts[known + 1] = key, known, starts[known] + size
            known += 1
        tokens[token] = slots[slot, 1]
    return known


@njit(inline="always")
def _spread(key: int) -> int:
    return (key ^ key >> 29) * 0x2545F4914F6CDD1D >> 32

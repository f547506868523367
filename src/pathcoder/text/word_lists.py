"""Asking a question of many words at once. Scanned reports have so many distinct ones that a call for each is slow."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import compress, repeat

import numpy as np

from pathcoder.support.arrays import Bools, Ints


def lengths_of(words: Sequence[str]) -> Ints:
    return np.fromiter(map(len, words), np.int64, len(words))


def looked_up(values: Mapping[str, int], default: int, words: Sequence[str]) -> Ints:
    return np.fromiter(map(values.get, words, repeat(default)), np.int32, len(words))


def among(listed: Collection[str], words: Sequence[str]) -> Bools:
    return np.fromiter(map(listed.__contains__, words), bool, len(words))


def having(pattern: re.Pattern[str], words: Sequence[str]) -> Bools:
    """Whether `pattern` is in each word, which it sees with a space on either side. It must not take the second."""
    ends = [match.end() for match in pattern.finditer(f" {' '.join(words)} ")]
    found = np.zeros(len(words), bool)
    found[np.cumsum(lengths_of(words) + 1).searchsorted(ends)] = True
    return found


def applied(rule: Callable[[str], int], words: Sequence[str], chosen: Bools) -> Ints:
    """`rule(word)` for the chosen ones, and 0 for the others."""
    values = np.zeros(len(words), np.int32)
    values[chosen] = list(map(rule, compress(words, chosen.tobytes())))
    return values

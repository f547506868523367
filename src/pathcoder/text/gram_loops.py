"""The compiled loops of `grams`. Importing this imports Numba."""

from pathcoder.support.arrays import Floats, Ints
from pathcoder.support.compiled import compiled


@compiled
def enter(keys: Ints, slots: Ints) -> None:
    """Fill an open hash table with the position of each key. It comes full of -1, and its size is a power of two."""
    for gram in range(len(keys)):
        slots[_slot(keys[gram], keys, slots)] = gram


@compiled
def occurrences(words: Ints, offsets: Ints, singles: Ints, keys: Ints, slots: Ints, found: Ints) -> int:
    """Fill `found` with `report * len(keys) + gram` for each occurrence, and return their number.

    `words` has each token's word or -1, and `singles` each word's gram or -1, and then a -1. There must be a key.
    `found` has room for two a token.
    """
    count = 0
    for report in range(len(offsets) - 1):
        last = -1
        for word in words[offsets[report] : offsets[report + 1]]:
            # With no branch that the words decide, since no processor can foresee which of them are known.
            found[count] = report * len(keys) + singles[word]
            count += singles[word] >= 0
            key = (last + 1) * (len(singles) - 1) + word
            pair = slots[_spread(key, slots)]
            if (pair >= 0) & (keys[pair] != key):
                pair = slots[_slot(key, keys, slots)]
            found[count] = report * len(keys) + pair
            count += (pair >= 0) & (last >= 0) & (word >= 0)
            last = word
    return count


@compiled(inline="always")
def _slot(key: int, keys: Ints, slots: Ints) -> int:
    """The one that has `key`, or else is empty."""
    slot = _spread(key, slots)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = slot + 1 & len(slots) - 1
    return int(slot)


@compiled(inline="always")
def _spread(key: int, slots: Ints) -> int:
    return key * 0x2545F4914F6CDD1D >> 32 & len(slots) - 1


@compiled
def multiply(reports: Ints, grams: Ints, values: Floats, weights: Floats, out: Floats) -> None:
    """`out[reports[i]] += values[i] * weights[grams[i]]`, in order."""
    for term in range(len(values)):
        total, row, value = out[reports[term]], weights[grams[term]], values[term]
        for column in range(len(row)):
            total[column] += value * row[column]

"""The compiled loops of `slips`. Importing this imports Numba."""

import numpy as np

from pathcoder.support.arrays import Ints
from pathcoder.support.compiled import compiled
from pathcoder.text.slips import Spelt
from pathcoder.text.spelling import LONG


@compiled
def nearest(words: Spelt, known: Spelt, alike: Ints, order: Ints, found: Ints, edits: Ints) -> None:
    """For each word, the nearest `known` one and the edits between them. `edits` stays 0 if it would be over two.

    A slip spares one end or the other, so only those that share one are tried. They lie in `order[side]`, between the
    two places `alike[side, :, word]`.
    """
    table = np.empty((3, len(known.letters) + 1), np.int64)
    for word in range(len(found)):
        start, size, fewest = words.offsets[word], words.offsets[word + 1] - words.offsets[word], 3
        for side in range(2):
            for index in range(alike[side, 0, word], alike[side, 1, word]):
                other = order[side, index]
                first, length = known.offsets[other], known.offsets[other + 1] - known.offsets[other]
                lacking = words.alphabets[word] & ~known.alphabets[other]
                lacking &= lacking - 1  # each letter that the other lacks takes an edit
                if lacking & lacking - 1 or abs(size - length) > 1 + (size >= LONG):
                    continue
                count = _distance(words.letters[start : start + size], known.letters[first : first + length], table)
                if count < fewest:
                    found[word], edits[word], fewest = other, count, count


@compiled(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _distance(word: Ints, other: Ints, table: Ints) -> int:
    """The fewest edits between them, or 3 if it is more. One adds, drops or changes a letter, or swaps two.

    `table` holds the last three rows of the usual table, of which only a band around the diagonal matters.
    """
    for row in range(len(word) + 1):
        now, last, earlier, least = row % 3, (row + 2) % 3, (row + 1) % 3, 3
        for column in range(max(row - 3, 0), min(row + 3, len(other)) + 1):
            count = min(abs(row - column), 3)
            if row and column and count < 3:
                changed = table[last, column - 1] + (word[row - 1] != other[column - 1])
                count = min(changed, table[last, column] + 1, table[now, column - 1] + 1, 3)
                if min(row, column) > 1 and word[row - 1] == other[column - 2] and word[row - 2] == other[column - 1]:
                    count = min(count, table[earlier, column - 2] + 1)
            table[now, column], least = count, min(least, count)
        if least == 3:
            return 3
    return int(table[len(word) % 3, len(other)])

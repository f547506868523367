"""A report's statements and sections, and what it asserts of each word."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from pathcoder.support.arrays import Ints
from pathcoder.text import cues
from pathcoder.text.tokenized import Tokenized, gather

#: The columns of the table of cues. The cue's words follow them.
SIZE, FORWARD, BACKWARD, ANSWER, SECTION, WEAK, WORDS = range(7)


class Structure(NamedTuple):
    """Some reports end to end. It is `Tokenized`, and every array but `offsets` has an entry for each token."""

    words: list[str]
    tokens: Ints
    offsets: Ints
    breaks: Ints
    #: Flags such as `cues.NOUN`.
    kinds: Ints
    #: The number of its sentence, clause or line, from 0 in each report.
    statement: Ints
    #: A `cues.Section`. A line such as "Colon, biopsy:" starts a diagnosis even with no heading.
    section: Ints
    #: Flags of `cues.Assertion`.
    assertion: Ints


def read(reports: Tokenized, rows: Ints) -> Structure:
    """The structure of `rows`, each by itself. It takes some 30 bytes a token, so give a large corpus in blocks."""
    from pathcoder.text.structure_loops import mark  # Numba is slow to import

    words, tokens, offsets = gather(reports, rows)
    spans = zip(reports.offsets[rows].tolist(), reports.offsets[rows + 1].tolist(), strict=True)
    breaks = np.concatenate([np.empty(0, np.uint8), *(reports.breaks[start:end] for start, end in spans)])
    numbers, table, first = _cues()
    kinds = np.fromiter(map(_kind_of, words), np.int32, len(words)).take(tokens)
    cue_words = np.array([numbers.get(word, -1) for word in words], np.int32).take(tokens)
    statement, (section, assertion) = np.zeros(len(tokens), np.int32), np.zeros((2, len(tokens)), np.uint8)
    mark(offsets.astype(np.int64), cue_words, kinds, breaks, table, first, statement, section, assertion)
    return Structure(words, tokens, offsets, breaks, kinds, statement, section, assertion)


_kind_of = lru_cache(1 << 17)(cues.kind_of)


@cache
def _cues() -> tuple[dict[str, int], Ints, Ints]:
    """The cues' words by number; a row for each cue, longest first; and where those that start with each word begin."""
    meanings: dict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    lists: dict[int, Mapping[Any, str]] = {FORWARD: cues.FORWARD, BACKWARD: cues.BACKWARD, SECTION: cues.HEADINGS}
    for column, listed in (lists | {ANSWER: {1: cues.ANSWERS}, WEAK: {1: cues.WEAK_HEADINGS}}).items():
        for value, text in listed.items():
            for phrase in cues.phrases(text):
                meanings[phrase][column] = value
    meanings |= {phrase: {} for phrase in cues.phrases(cues.PSEUDO)}
    numbers = {word: number for number, word in enumerate(sorted(set().union(*meanings)))}
    table = np.zeros((len(meanings), WORDS + max(map(len, meanings))), np.int32)
    for row, phrase in zip(table, sorted(meanings, key=lambda words: (words[0], -len(words))), strict=True):
        row[SIZE], row[WORDS : WORDS + len(phrase)] = len(phrase), [numbers[word] for word in phrase]
        row[list(meanings[phrase])] = list(meanings[phrase].values())
    return numbers, table, np.searchsorted(table[:, WORDS], np.arange(len(numbers) + 1))

"""A report's statements and sections, and what it asserts of each word."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pathcoder.support.arrays import Ints
from pathcoder.text import cues
from pathcoder.text.tokenized import Tokenized, end_to_end, gather
from pathcoder.text.word_values import WordValues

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

    @property
    def statement_counts(self) -> Ints:
        """For each report."""
        counts, filled = np.zeros(len(self.offsets) - 1, np.int64), np.diff(self.offsets) > 0
        counts[filled] = self.statement[self.offsets[1:][filled] - 1] + 1
        return counts


def read(reports: Tokenized, rows: Ints) -> Structure:
    """The structure of `rows`, each by itself. It takes some 30 bytes a token, so give a large corpus in blocks.

    If `reports` is a `Structure`, they are not read again.
    """
    from pathcoder.text.structure_loops import mark  # Numba is slow to import

    if isinstance(reports, Structure):
        offsets, tokens, *marks = end_to_end(reports, rows, reports.tokens, *reports[3:])
        return Structure(reports.words, tokens, offsets, *marks)
    words, tokens, offsets = gather(reports, rows)
    _, breaks = end_to_end(reports, rows, reports.breaks)
    numbers, table, first = _cues()
    kinds, cue_words = _kinds(words).take(tokens), numbers(words).take(tokens)
    statement, (section, assertion) = np.zeros(len(tokens), np.int32), np.zeros((2, len(tokens)), np.uint8)
    mark(offsets, cue_words, kinds, breaks, table, first, statement, section, assertion)
    return Structure(words, tokens, offsets, breaks, kinds, statement, section, assertion)


_kinds = WordValues(cues.kinds_of)


@cache
def _cues() -> tuple[WordValues, Ints, Ints]:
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
    first = np.searchsorted(table[:, WORDS], np.arange(len(numbers) + 1))
    return WordValues.places(numbers), table, first

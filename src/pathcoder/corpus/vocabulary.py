"""A model's vocabulary: which of the corpus's words get an embedding of their own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from pydantic import PositiveInt

from pathcoder.arrays import Ints
from pathcoder.corpus.store import Corpus
from pathcoder.settings import Settings

PAD, UNKNOWN = 0, 1
RESERVED = 2


class VocabularySettings(Settings):
    """The `[vocabulary]` table of a job."""

    #: A word must occur in this many training reports.
    min_reports: PositiveInt = 3
    #: Past this many words, the rarest are left out. The default is the published embedding's size.
    max_words: PositiveInt = 300_000


@dataclass(frozen=True)
class Vocabulary:
    """Embedding row `RESERVED + i` belongs to the corpus's word `words[i]`."""

    words: Ints
    corpus_words: int

    @property
    def size(self) -> int:
        """The number of embedding rows."""
        return RESERVED + len(self.words)

    @cached_property
    def lookup(self) -> Ints:
        """The embedding row of each of the corpus's words."""
        rows = np.full(self.corpus_words, UNKNOWN, np.int32)
        rows[self.words] = np.arange(RESERVED, self.size)
        return rows


def build_vocabulary(corpus: Corpus, rows: Ints, settings: VocabularySettings, max_tokens: int) -> Vocabulary:
    """The vocabulary of the reports `rows`, as far as a model reads them.

    The corpus numbers its words in alphabetical order, so no other report has a say even in the order.
    """
    counts = _compiled_count()(corpus.tokens, corpus.offsets, rows, max_tokens, corpus.word_count)
    commonest = np.argsort(-counts, kind="stable")[: settings.max_words]
    return Vocabulary(np.sort(commonest[counts[commonest] >= settings.min_reports]), corpus.word_count)


def _count_reports(tokens: Ints, offsets: Ints, rows: Ints, max_tokens: int, words: int) -> Ints:
    counts = np.zeros(words, np.int32)
    last_seen = np.full(words, -1, np.int32)
    for row in rows:
        for word in tokens[offsets[row] : min(offsets[row + 1], offsets[row] + max_tokens)]:
            counts[word] += last_seen[word] != row
            last_seen[word] = row
    return counts


@cache
def _compiled_count() -> Callable[..., Ints]:
    from numba import njit  # slow to import, and reading a job needs only the settings

    compiled: Callable[..., Ints] = njit(nogil=True, boundscheck=True)(_count_reports)
    return compiled

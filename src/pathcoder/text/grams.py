"""Words and pairs of adjacent words: the linear model's features."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from pathcoder.support.arrays import Floats, Ints
from pathcoder.text.tokenized import Tokenized, blocks, end_to_end
from pathcoder.text.word_values import WordValues


class Grams:
    """With `n` words, the key of word `i` is `i`, and that of the pair `i j` is `(i + 1) * n + j`. Keys are sorted."""

    def __init__(self, words: list[str], keys: Ints) -> None:
        self.words, self.keys = words, keys
        self._places = WordValues.places(words)

    @classmethod
    def common(cls, reports: Tokenized, rows: Ints, vocabulary: Iterable[str], min_reports: int) -> Self:
        """Those made of the vocabulary's words that are in at least `min_reports` of `rows`."""
        empty = np.empty(0, np.int64)
        self, keys, counts = cls(sorted(set(vocabulary)), empty), [empty], [empty]
        for block in blocks(len(rows)):
            report, key, _, _ = self._all(reports, rows[block])
            size = len(rows[block])
            seen = np.unique(key * size + report, return_counts=True)[0] // size
            distinct, count = np.unique(seen, return_counts=True)
            keys.append(distinct)
            counts.append(count)
        distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
        return cls(self.words, distinct[np.bincount(places, np.concatenate(counts)) >= min_reports])

    def take(self, kept: Ints) -> Self:
        """Some of the grams, in order, and only the words that they use."""
        first, last = np.divmod(self.keys[kept], max(len(self.words), 1))
        used = np.union1d(first[first > 0] - 1, last)
        keys = np.searchsorted(used, first) * len(used) + np.searchsorted(used, last)
        return type(self)([self.words[word] for word in used.tolist()], keys)

    def find(self, reports: Tokenized, rows: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        """For each occurrence: its position in `rows`, its gram, its first token and the one after its last."""
        report, key, start, end = self._all(reports, rows)
        gram = np.searchsorted(self.keys, key)
        known = np.append(self.keys, -1)[gram] == key
        return report[known], gram[known], start[known], end[known]

    def count(self, reports: Tokenized, rows: Ints) -> Any:
        """A sparse matrix of [rows, grams]."""
        from scipy.sparse import csr_matrix, vstack  # slow to import, and reading a job needs only the settings

        parts = [csr_matrix((0, len(self.keys)), dtype=np.float32)]
        for block in blocks(len(rows)):
            report, gram, counts = self.counts(reports, rows[block])
            parts.append(csr_matrix((counts, (report, gram)), shape=(len(rows[block]), len(self.keys))))
        return vstack(parts, format="csr")

    def counts(self, reports: Tokenized, rows: Ints) -> tuple[Ints, Ints, Floats]:
        """That matrix's entries in order: a position in `rows`, a gram, and how often it is there."""
        from pathcoder.text.gram_loops import occurrences  # Numba is slow to import

        offsets, tokens = end_to_end(reports, rows, reports.tokens)
        found = np.empty(2 * len(tokens), np.int64)
        words = self._places(reports.words).take(tokens)
        size = occurrences(words, offsets, *self._tables, found) if len(self.keys) else 0
        cells, counts = np.unique(found[:size], return_counts=True)
        report = cells // max(len(self.keys), 1)
        return report, cells - report * len(self.keys), counts.astype(np.float32)

    @cached_property
    def _tables(self) -> tuple[Ints, Ints, Ints]:
        """Each word's gram or -1, the keys, and their hash table."""
        from pathcoder.text.gram_loops import enter

        singles, own = np.full(len(self.words) + 1, -1, np.int32), self.keys[self.keys < len(self.words)]
        singles[own] = np.arange(len(own))
        enter(self.keys, slots := np.full(8 << len(self.keys).bit_length(), -1, np.int32))
        return singles, self.keys, slots

    def _all(self, reports: Tokenized, rows: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        """As `find`, but with the key of every word and pair of `words`."""
        offsets, tokens = end_to_end(reports, rows, reports.tokens)
        word = self._places(reports.words).take(tokens).astype(np.int64)
        report = np.repeat(np.arange(len(rows)), np.diff(offsets))
        singles = np.flatnonzero(word >= 0)
        pairs = np.flatnonzero((word[:-1] >= 0) & (word[1:] >= 0) & (report[:-1] == report[1:]))
        keys = np.concatenate([word[singles], (word[pairs] + 1) * len(self.words) + word[pairs + 1]])
        first, last = np.concatenate([singles, pairs]), np.concatenate([singles, pairs + 1])
        owner = report[first]
        return owner, keys, first - offsets[owner], last + 1 - offsets[owner]

"""Some reports in memory, tokenized and laid out like a corpus, so that one piece of code reads both."""

from collections.abc import Sequence

import numpy as np

from pathcoder.corpus.numbering import Numbering
from pathcoder.corpus.store import Column
from pathcoder.ingest.report import FACTS, Report
from pathcoder.support.arrays import Ints
from pathcoder.text.tokenizer import Tokenizer


class Chunk:
    def __init__(self, reports: Sequence[Report], tokenizer: Tokenizer) -> None:
        from pathcoder.text.scanner import WordTable  # Numba is slow to import

        self._reports = reports
        scanned, words = tokenizer.scan([report.text for report in reports]), Numbering()
        numbers = WordTable(words.numbers, lasting=False).numbers(scanned.spelt, len(scanned.breaks))
        self.words, places = words.alphabetical()
        self.tokens: Ints = places.take(numbers)
        self.offsets: Ints = np.concatenate([[0], np.cumsum(scanned.counts)])
        self.breaks: Ints = scanned.breaks

    @property
    def column_names(self) -> list[str]:
        return sorted({*FACTS, *(name for report in self._reports for name in report.extra)})

    def column(self, name: str) -> Column:
        values = (getattr(report, name) if name in FACTS else report.extra.get(name) for report in self._reports)
        return Column.of([None if value in (None, "") else str(value) for value in values])

"""Some reports in memory, tokenized and laid out like a corpus, so that one piece of code reads both."""

import sys
from collections.abc import Sequence

import numpy as np

from pathcoder.corpus.store import Column
from pathcoder.ingest.report import FACTS, Report
from pathcoder.support.arrays import Ints
from pathcoder.text.tokenizer import Tokenizer


class Chunk:
    def __init__(self, reports: Sequence[Report], tokenizer: Tokenizer) -> None:
        self._reports = reports
        texts = [list(map(sys.intern, tokenizer(report.text))) for report in reports]  # one string a word
        self.words = sorted(set().union(*texts))
        positions = {word: position for position, word in enumerate(self.words)}
        self.offsets: Ints = np.cumsum([0, *map(len, texts)])
        self.tokens: Ints = np.fromiter((positions[word] for text in texts for word in text), np.int32)

    def column(self, name: str) -> Column:
        values = (getattr(report, name) if name in FACTS else report.extra.get(name) for report in self._reports)
        return Column.of([None if value in (None, "") else str(value) for value in values])

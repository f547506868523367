"""Random reports with the published corpus's statistics, which are all that speed depends on."""

import numpy as np
from pydantic import PositiveInt

from pathcoder.corpus.vocabulary import RESERVED, Vocabulary
from pathcoder.nn.batch import Texts
from pathcoder.nn.settings import ModelSettings, TrainSettings
from pathcoder.support.arrays import Ints
from pathcoder.support.settings import Settings

#: Zipf's exponent. It gives a batch of 128 over 10,000 distinct words, the upper end for real reports.
_ZIPF = 1.22
#: The spread of the log of the lengths.
_SIGMA = 0.75


class Workload(Settings):
    """What is timed. The defaults are the published size."""

    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    vocabulary: PositiveInt = 300_000
    classes: PositiveInt = 645
    median_tokens: PositiveInt = 570
    #: How many batches each side is timed on in a round, after a warm-up. Keras takes many seconds for one.
    batches: PositiveInt = 64
    keras_batches: PositiveInt = 1
    #: Each side's quickest round counts, since other work on the machine can only slow one.
    rounds: PositiveInt = 3

    def reports(self) -> tuple[Texts, Ints]:
        """The reports and their classes, the same on every call."""
        random = np.random.default_rng(0)
        count = max(self.batches, self.keras_batches) * self.train.batch
        lengths = random.lognormal(np.log(self.median_tokens), _SIGMA, count).astype(np.int64)
        words = self.vocabulary - RESERVED
        shares = np.arange(1, words + 1) ** -_ZIPF
        # A corpus numbers its words alphabetically, so common ones are scattered over the embedding.
        tokens = random.choice(random.permutation(words), lengths.sum(), p=shares / shares.sum())
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        texts = Texts(tokens.astype(np.int32), offsets, Vocabulary(np.arange(words), words))
        return texts, random.integers(self.classes, size=(count, 1))

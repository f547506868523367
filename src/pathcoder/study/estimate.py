"""What a plan will cost, from its sizes alone."""

from dataclasses import dataclass

from pathcoder.corpus.store import Corpus
from pathcoder.corpus.vocabulary import RESERVED
from pathcoder.study.job import Job
from pathcoder.study.plan import Member

# Rough figures from `pathcoder bench` and `jobs/tcga.toml` on one AVX2 core.
_OPERATIONS_A_SECOND = 50e9
_DISTINCT_SHARE = 0.12  # of a batch's tokens
_EPOCHS_TO_BEST = 8
_RUNTIME_BYTES = 900e6  # Python, TensorFlow and Numba


@dataclass(frozen=True)
class Estimate:
    """Good to a factor of two or so for time, which depends on when training stops."""

    core_hours: float
    #: For one rank, besides the corpus that a node's ranks share.
    memory_bytes: int
    disk_bytes: int


def estimate(job: Job, corpus: Corpus, members: list[Member]) -> Estimate:
    """The cost of training `members` on CPUs."""
    model = job.model
    vocabulary = RESERVED + min(corpus.word_count, job.vocabulary.max_words)
    weights = [4 * model.weight_count(vocabulary, member.classes) for member in members]
    outputs = [member.predicted_reports * (2 * member.classes + 12) for member in members]
    epochs = min(job.train.max_epochs, _EPOCHS_TO_BEST + job.train.patience)
    distinct_words = _DISTINCT_SHARE * epochs * sum(member.training_tokens for member in members)
    operations = 2 * distinct_words * model.embedding * model.filters * sum(model.widths)
    # The weights, Adam's two moments, the best epoch's copy, and the next copy as it replaces that one.
    memory = _RUNTIME_BYTES + 5 * max(weights, default=0)
    return Estimate(operations / _OPERATIONS_A_SECOND / 3600, int(memory), sum(weights) + sum(outputs))

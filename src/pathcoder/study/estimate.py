"""What a plan will cost, from its sizes and a pace that is either measured or assumed."""

from dataclasses import dataclass
from itertools import pairwise

from pathcoder.corpus.store import Corpus
from pathcoder.corpus.vocabulary import RESERVED
from pathcoder.study.job import Job
from pathcoder.study.plan import SCRATCH_BYTES, TOP, Member

# Rough figures from `pathcoder bench` and `jobs/tcga.toml` on one AVX2 core.
_OPERATIONS_A_SECOND = 75e9
_PREDICTION_SHARE = 0.4  # of the time that training takes for a token
_DISTINCT_SHARE = 0.12  # of a batch's tokens
_EPOCHS_TO_BEST = 8
_LINEAR_SECONDS = 1e-6  # for a token, in a linear model or a blend
_RUNTIME_BYTES = 900e6  # Python, TensorFlow and Numba
_FILE_BYTES = 32_000  # a member's or a result's names, attributes and structure
_RESULT_BYTES = 28  # for a report


@dataclass(frozen=True)
class Pace:
    """One network on one device."""

    device: str
    #: Seconds of one core, or of the GPU, for a token.
    train: float
    predict: float
    vocabulary: int
    #: While it trains, besides the corpus and the copies of its best weights.
    memory_bytes: int


@dataclass(frozen=True)
class Estimate:
    """Good to a factor of two or so for time, which depends on when training stops."""

    #: GPU-hours, if `device` is a GPU.
    core_hours: float
    #: For one rank, besides the corpus that a node's ranks share.
    memory_bytes: int
    #: The members, the results and any model, with `scratch_bytes`.
    disk_bytes: int
    #: For each network in training.
    checkpoint_bytes: int = 0
    #: How many a phase is taken to last.
    epochs: int = 0
    device: str = "CPU"
    #: The most that the temporary inputs of the stackers in training take, on any number of ranks.
    scratch_bytes: int = 0


def estimate(job: Job, corpus: Corpus, members: list[Member], pace: Pace | None = None) -> Estimate:
    """The cost of training `members`."""
    model, epochs = job.model, min(job.train.max_epochs, _EPOCHS_TO_BEST + job.train.patience)
    operations = 2 * _DISTINCT_SHARE * model.embedding * model.filters * sum(model.widths)
    vocabulary = pace.vocabulary if pace else RESERVED + min(corpus.word_count, job.vocabulary.max_words)
    train = pace.train if pace else operations / _OPERATIONS_A_SECOND
    predict = pace.predict if pace else train * _PREDICTION_SHARE
    seconds, weights, linear = 0.0, [0], 0
    for member in members:
        # Validation follows each epoch, and the outputs follow the last.
        read = member.training_tokens * (
            epochs * job.split.validation + member.predicted_reports / member.training_reports
        )
        if member.kind == "stacker":
            widths = job.stacker.widths(len(member.inputs) * member.classes, member.classes)
            weights.append(sum(before * after for before, after in pairwise(widths)))
            seconds += len(member.inputs) * member.training_tokens * predict
            seconds += 6 * epochs * member.training_reports * weights[-1] * train / operations
        elif not member.is_network:
            seconds += (member.training_tokens + read) * _LINEAR_SECONDS + len(member.inputs) * read * predict
            if member.kind == "linear":  # a feature has its weights, a scale and a key, and some two have a word
                linear += job.definition(member.method).linear.features * (4 * member.classes + 32)
        else:
            seconds += len(member.inputs) * member.training_tokens * predict
            weights.append(model.weight_count(vocabulary, member.classes))
            seconds += epochs * member.training_tokens * train + read * predict
    # The weights and Adam's two moments; then the best epoch's copy, and an array on its way to a checkpoint.
    memory = (pace.memory_bytes if pace else int(_RUNTIME_BYTES) + 3 * 4 * max(weights)) + 2 * 4 * max(weights)
    if any(job.definition(member.method).aids.averaging for member in members):  # the mean, and its exchange
        memory += 2 * 4 * max(weights)
    inputs = [0, *(member.scratch_bytes for member in members)]
    scratch, copies = min(sum(inputs), max(SCRATCH_BYTES, *inputs)), 2 if job.study == "deploy" else 1
    disk = copies * (4 * sum(weights) + linear) + _outputs_bytes(job, members, vocabulary) + scratch
    return Estimate(seconds / 3600, memory, disk, 4 * 4 * max(weights), epochs, pace.device if pace else "CPU", scratch)


def _outputs_bytes(job: Job, members: list[Member], vocabulary: int) -> int:
    """All of the members' files but their weights, and the results of their tasks and folds."""
    total, results = 0, dict[tuple[str, str], int]()
    for member in members:
        scores = 2 * member.classes if member.full_outputs else 4 * min(TOP, member.classes)
        total += _FILE_BYTES + 8 * vocabulary + len(member.heads) * member.predicted_reports * (12 + scores)
        results |= {
            (task, member.fold): _FILE_BYTES + _RESULT_BYTES * member.predicted_reports for task in member.heads
        }
    return total + len(job.methods) * sum(results.values())

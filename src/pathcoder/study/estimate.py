"""What a plan will cost, from its sizes and a pace that is either measured or assumed."""

import math
from dataclasses import dataclass

from pathcoder.corpus.store import Corpus
from pathcoder.corpus.vocabulary import RESERVED
from pathcoder.learners.learner import Cost, Size
from pathcoder.study.job import Job
from pathcoder.study.plan import SCRATCH_BYTES, TOP, Member

# Rough figures from `pathcoder bench` and `jobs/tcga.toml` on one AVX2 core.
_OPERATIONS_A_SECOND = 75e9
_PREDICTION_SHARE = 0.4  # of the time that training takes for a token
_DISTINCT_SHARE = 0.12  # of a batch's tokens
#: The best epoch comes later where an epoch's steps, times the learning rate, go less far.
_FEWEST_EPOCHS, _EPOCHS_A_UNIT, _EPOCHS_POWER = 8, 6.4, 0.4
_RUNTIME_BYTES = 900_000_000  # Python, TensorFlow and Numba
_FILE_BYTES = 32_000  # a member's or a result's names, attributes and structure
_WORD_BYTES = 8
_RESULT_BYTES = 28  # for a report


@dataclass(frozen=True)
class Pace:
    """One network on one device."""

    device: str
    #: Seconds of one core, or of the GPU, for a token.
    train: float
    predict: float
    vocabulary: int
    #: The memory that a rank takes besides the corpus and its member.
    runtime_bytes: int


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


def assumed_pace(job: Job, corpus: Corpus) -> Pace:
    train, words = _operations(job) / _OPERATIONS_A_SECOND, min(corpus.word_count, job.vocabulary.max_words)
    return Pace("CPU", train, train * _PREDICTION_SHARE, RESERVED + words, _RUNTIME_BYTES)


def member_cost(job: Job, member: Member, pace: Pace) -> Cost:
    # Validation follows each epoch, and the outputs follow the last.
    epochs = _epochs(job, member.training_reports)
    share = epochs * job.split.validation + member.predicted_reports / member.training_reports
    sizes = member.classes, pace.vocabulary, len(member.reads), epochs, member.training_reports
    scored = member.predicted_reports, share * member.training_tokens
    size = Size(*sizes, member.training_tokens, *scored, pace.train, pace.predict, _operations(job) / pace.train)
    cost = member.learner.cost(job.member_spec(member.method, member.learner, member.heads, {}), size)
    teachers = len(member.inputs) - len(member.reads)
    return cost._replace(seconds=cost.seconds + teachers * member.training_tokens * pace.predict)


def estimate(job: Job, members: list[Member], pace: Pace) -> Estimate:
    """The cost of training `members`."""
    costs = (member_cost(job, member, pace) for member in members)
    seconds, stored, memory, checkpoints, inputs = zip(Cost(0), *costs, strict=True)
    scratch, copies = min(sum(inputs), max(SCRATCH_BYTES, *inputs)), 2 if job.study == "deploy" else 1
    disk = copies * sum(stored) + _outputs_bytes(job, members, pace.vocabulary) + scratch
    memory_bytes = pace.runtime_bytes + max(memory)
    epochs = _epochs(job, max((member.training_reports for member in members), default=1))
    return Estimate(sum(seconds) / 3600, memory_bytes, disk, max(checkpoints), epochs, pace.device, scratch)


def _epochs(job: Job, reports: int) -> int:
    reach = job.train.learning_rate * math.ceil(reports / job.train.batch)
    best = max(_FEWEST_EPOCHS, round(_EPOCHS_A_UNIT / reach**_EPOCHS_POWER))
    return min(job.train.max_epochs, best + job.train.patience)


def _operations(job: Job) -> float:
    """For a token, in training the job's TextCNN."""
    return 2 * _DISTINCT_SHARE * job.model.embedding * job.model.filters * sum(job.model.widths)


def _outputs_bytes(job: Job, members: list[Member], vocabulary: int) -> int:
    """All of the members' files but their weights, and the results of their tasks and folds."""
    total, results = 0, dict[tuple[str, str], int]()
    for member in members:
        scores = 2 * member.classes if member.full_outputs else 4 * min(TOP, member.classes)
        total += _FILE_BYTES + _WORD_BYTES * vocabulary + len(member.heads) * member.predicted_reports * (12 + scores)
        for task in member.heads:
            results[task, member.fold] = _FILE_BYTES + _RESULT_BYTES * member.predicted_reports
    return total + len(job.methods) * sum(results.values())

"""Timing a short sample of a plan's training on this machine."""

import resource
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pathcoder.cluster.placement import place
from pathcoder.cluster.world import World
from pathcoder.corpus.store import Corpus
from pathcoder.corpus.vocabulary import build_vocabulary
from pathcoder.learners.targets import examples
from pathcoder.nn.batch import PREDICT_BATCH, Texts
from pathcoder.nn.device import claim_device
from pathcoder.nn.textcnn import TextCNN
from pathcoder.nn.trainer import Trainer
from pathcoder.study.design import Design
from pathcoder.study.estimate import Pace
from pathcoder.study.job import Job
from pathcoder.study.plan import Member
from pathcoder.support.arrays import Ints

_SECONDS, _MOST_BATCHES = 5.0, 50


def measure_pace(job: Job, corpus: Corpus, member: Member) -> Pace:
    """Train and predict for some seconds with a network like `member`, on its own rows. Nothing is kept."""
    device, data = claim_device(place(World()).threads), Design(job, corpus).data(member.fold, member.task, member.ages)
    training, random = examples([data], "train"), np.random.default_rng(0)
    vocabulary = build_vocabulary(corpus, training.rows, job.vocabulary, job.model.max_tokens)
    texts, lengths = Texts(corpus.tokens, corpus.offsets, vocabulary), np.diff(corpus.offsets)
    network = TextCNN(job.model, vocabulary.size, [len(data.classes)], 0, device.kernel)
    trainer = Trainer(network, texts, job.train, seed=0)

    def seconds_a_token(work: Callable[[Ints], object], size: int) -> float:
        count = len(training.rows)
        batches = (random.choice(count, min(size, count), replace=False) for _ in range(_MOST_BATCHES))
        work(next(batches))  # traces and compiles
        tokens, start, end = 0, device.clock(), time.monotonic() + _SECONDS
        for batch in batches:
            work(batch)
            tokens += int(np.minimum(lengths[training.rows[batch]], job.model.max_tokens).sum())
            if time.monotonic() > end:
                break
        return (device.clock() - start) / max(tokens, 1)

    train = seconds_a_token(lambda batch: trainer.step(training.take(batch)), job.train.batch)
    predict = seconds_a_token(lambda batch: network.log_probabilities(texts, training.rows[batch]), PREDICT_BATCH)
    resident, mapped = map(int, Path("/proc/self/statm").read_text().split()[1:3])
    own = 3 * 4 * job.model.weight_count(vocabulary.size, len(data.classes))  # the weights and Adam's two moments
    return Pace(device.name, train, predict, vocabulary.size, (resident - mapped) * resource.getpagesize() - own)

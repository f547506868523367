"""Trains a small model in Horovod groups and alone, and saves what each rank saw. Arguments: group size, folder."""

import sys

import numpy as np
import tensorflow as tf
from helpers import random_texts

from pathcoder.cluster.horovod_group import horovod_group
from pathcoder.cluster.world import join_world
from pathcoder.nn.device import claim_device
from pathcoder.nn.examples import Examples
from pathcoder.nn.group import ALONE
from pathcoder.nn.settings import ModelSettings, TrainSettings
from pathcoder.nn.textcnn import TextCNN
from pathcoder.nn.trainer import Trainer

size, folder = int(sys.argv[1]), sys.argv[2]
random = np.random.default_rng(0)
texts = random_texts(random.integers(0, 40, 50).tolist())
examples = Examples(np.arange(50), random.integers(-1, 4, size=(50, 2)))
examples.labels[0] = 1
saved = {}


def record(name, group, seed):
    model = TextCNN(ModelSettings(embedding=8, filters=10), texts.vocabulary.size, [4, 4], seed, kernel)
    trainer = Trainer(model, texts, TrainSettings(batch=16, learning_rate=1e-3, patience=2, max_epochs=6), seed, group)

    def save(stage, arrays):
        saved.update({f"{name}/{stage}/{key}": np.asarray(value) for key, value in arrays.items()})

    for count in (15, 1):
        found = trainer.gradients(examples.take(np.arange(count)))
        rows = tf.math.unsorted_segment_sum(found.weights["embedding"], found.words, texts.vocabulary.size)
        save(f"gradients of {count}", found.weights | {"embedding": rows, "loss": found.loss})
    training = examples.take(np.arange(33))  # the last batch has one report
    trainer.train_epoch(training, 0)
    save("three steps", model.get_weights())
    save("outputs", {"all": next(model.predict(texts, examples.rows, group))[1]})
    best = trainer.fit(training, examples.take(np.arange(33, 50)))
    save("fitted", model.get_weights() | {"epoch": best.number})


with join_world() as world:
    kernel = claim_device(threads=1).kernel
    with horovod_group(world.split(world.rank // size)) as group:
        record("group", group, seed=world.rank // size)
    record("alone", ALONE, seed=world.rank // size)
    np.savez(f"{folder}/{world.rank}.npz", **saved)

"""Trains a small model in Horovod groups and alone, and saves what each rank saw. Arguments: folder, group sizes."""

import sys

import numpy as np
from helpers import random_texts

from pathcoder.cluster.horovod_group import horovod_group
from pathcoder.cluster.world import join_world
from pathcoder.nn.device import claim_device, import_tensorflow
from pathcoder.nn.examples import Examples
from pathcoder.nn.group import ALONE
from pathcoder.nn.settings import ModelSettings, TrainSettings

import_tensorflow()  # as a run does, without Keras

from pathcoder.nn.textcnn import TextCNN  # noqa: E402
from pathcoder.nn.trainer import Trainer  # noqa: E402

folder, *sizes = sys.argv[1:]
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
        rows = np.zeros((texts.vocabulary.size, 8), np.float32)
        np.add.at(rows, np.asarray(found.words), np.asarray(found.weights["embedding"]))
        save(f"gradients of {count}", found.weights | {"embedding": rows, "loss": found.loss})
    training = examples.take(np.arange(33))  # the last batch has one report
    trainer.train_epoch(training, 0)
    save("three steps", model.get_weights())
    save("outputs", {"all": next(model.predict(texts, examples.rows, group))[1]})
    best = trainer.fit(training, examples.take(np.arange(33, 50)))
    save("fitted", model.get_weights() | {"epoch": best.number})


with join_world() as world:
    kernel = claim_device(threads=1).kernel
    for size in map(int, sizes):
        team = world.split(world.rank // size)
        if team.size == size:
            with horovod_group(team) as group:
                record("group", group, seed=world.rank // size)
            record("alone", ALONE, seed=world.rank // size)
            np.savez(f"{folder}/{size}-{world.rank}.npz", **saved)
        world.meet(None)

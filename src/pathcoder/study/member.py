"""Training one member, which is a TextCNN or the stacker of some, and storing it."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from pathcoder.arrays import Floats
from pathcoder.corpus.labels import Task, task_labels
from pathcoder.corpus.splits import Part, Splitter
from pathcoder.corpus.vocabulary import build_vocabulary
from pathcoder.hashing import derive_seed
from pathcoder.methods.phases import Stage
from pathcoder.model.batch import Texts
from pathcoder.model.device import Device
from pathcoder.model.group import Group
from pathcoder.model.mlp import MLP
from pathcoder.model.network import Network
from pathcoder.model.textcnn import TextCNN
from pathcoder.model.trainer import Epoch, Examples, Trainer
from pathcoder.study import memberfile
from pathcoder.study.data import PREDICTED, TaskData
from pathcoder.study.events import Event
from pathcoder.study.folder import MEMBER, Manifest, RunFolder
from pathcoder.study.plan import Member
from pathcoder.study.stack_input import StackInput

#: The rows that a phase trains on, and those that decide when it stops.
Lesson = tuple[Examples, Examples]


class Worker:
    """One rank's part in training members. All the ranks of `group` train; the first one writes."""

    def __init__(self, folder: RunFolder, manifest: Manifest, device: Device, group: Group) -> None:
        self._folder, self._job, self._device, self._group = folder, manifest.job, device, group
        self._corpus = folder.open_corpus(manifest)
        self._splitter = Splitter(self._corpus, self._job.split, self._job.seed)
        self._fold = lru_cache(1)(self._load_fold)  # an ensemble's members come one after another

    def train(self, member: Member, tell: Callable[[Event], None]) -> None:
        job, started, busy = self._job, time.monotonic(), self._device.clock()
        data, texts = self._fold(member.fold, member.task)
        history: list[dict[str, Any]] = []
        with ExitStack() as stack:
            model, inputs, lessons = self._stacker(member, stack) if member.inputs else self._textcnn(member)
            for phase, (training, stopping) in enumerate(lessons):

                def record(epoch: Epoch, phase: int = phase) -> None:
                    history.append({"phase": phase, **asdict(epoch)})
                    tell({"event": "epoch", **history[-1]})

                # A handful of rare classes may have no validation row. Then the phase ends when it has
                # stopped fitting its own rows better.
                stopping = stopping if len(stopping.rows) else training
                seed = self._seed(member, "phase", phase)
                best = Trainer(model, inputs, job.train, seed, self._group).fit(training, stopping, record)

            writes = self._group.rank == 0
            file = stack.enter_context(MEMBER.create(self._folder.member(member.name)) if writes else nullcontext())
            head = None if file is None else file.create_group(f"heads/{member.task}")
            memberfile.write_outputs(head, model, inputs, data, self._group)
            summary = {
                "epochs": history[-1]["number"],
                "best_epoch": best.number,
                "validation_loss": best.validation_loss,
                "group_size": self._group.size,
                "device": self._device.name,
                "seconds": round(time.monotonic() - started, 3),
                "device_seconds": round((self._device.clock() - busy) * self._group.size, 3),
            }
            if file is not None:
                file.attrs.update(summary, member=member.model_dump_json(), job=job.model_dump_json())
                memberfile.write_context(head, data, texts, job.model.max_tokens)
                memberfile.write_network(file, model, texts, history)
        tell({"event": "finished", **summary})

    def _textcnn(self, member: Member) -> tuple[Network[Any], Any, list[Lesson]]:
        data, texts = self._fold(member.fold, member.task)
        randoms = (np.random.default_rng(self._seed(member, "rows", phase)) for phase in range(len(member.stages)))
        lessons = [lesson(data, stage, random) for stage, random in zip(member.stages, randoms, strict=True)]
        return self._new_textcnn(member), texts, lessons

    def _stacker(self, member: Member, stack: ExitStack) -> tuple[Network[Any], Any, list[Lesson]]:
        data, texts = self._fold(member.fold, member.task)
        settings, classes = self._job.stacker, len(data.classes)
        training, stopping = _examples(data, "train"), _examples(data, "validation")
        if settings.rows == "validation":
            stops = self._corpus.patient_keys[stopping.rows] % np.uint64(4) == 0
            stops &= not stops.all()
            training, stopping = (stopping.take(np.flatnonzero(chosen)) for chosen in (~stops, stops))
        rows = np.unique(np.concatenate([training.rows, *map(data.rows, PREDICTED)]))

        def log_probabilities(name: str) -> Iterator[Floats]:
            network = self._new_textcnn(member)
            with MEMBER.open(self._folder.member(name)) as file:
                network.set_weights({key: value[:] for key, value in file["weights"].items()})
            return (scores for _, scores, _ in memberfile.outputs(network, texts, rows, self._group))

        # The file has no name, so not even a kill leaves it behind.
        scratch = stack.enter_context(tempfile.TemporaryFile(dir=self._folder.path))  # noqa: SIM115
        features = StackInput(scratch, rows, len(member.inputs), classes)
        features.fill(map(log_probabilities, member.inputs))
        widths = settings.widths(len(member.inputs) * classes, classes)
        return MLP(widths, settings.dropout, self._seed(member, "weights")), features, [(training, stopping)]

    def _new_textcnn(self, member: Member) -> TextCNN:
        data, texts = self._fold(member.fold, member.task)
        seed = self._seed(member, "weights")
        return TextCNN(self._job.model, texts.vocabulary.size, [len(data.classes)], seed, self._device.kernel)

    def _seed(self, member: Member, *purpose: object) -> int:
        """The method has no say, so two methods differ by what they do and not by where they start."""
        return derive_seed(self._job.seed, member.fold, member.task, member.index, *purpose)

    def _load_fold(self, fold: str, task: Task) -> tuple[TaskData, Texts]:
        corpus, job = self._corpus, self._job
        data = TaskData(self._splitter.fold(fold), task_labels(corpus, task))
        vocabulary = build_vocabulary(corpus, data.rows("train"), job.vocabulary, job.model.max_tokens)
        return data, Texts(corpus.tokens, corpus.offsets, vocabulary)


def lesson(data: TaskData, stage: Stage, random: np.random.Generator) -> Lesson:
    """A stage's rows. Validation keeps to the stage's classes, and is neither cut nor weighted."""
    training, validation = _examples(data, "train"), _examples(data, "validation")
    chosen = training.take(stage.select(training.labels[:, 0], data.ranks, random))
    return (
        Examples(chosen.rows, chosen.labels, stage.weights(chosen.labels[:, 0])[:, None]),
        validation.take(np.flatnonzero(stage.covers(data.ranks[validation.labels[:, 0]]))),
    )


def _examples(data: TaskData, part: Part) -> Examples:
    rows, labels = data.learnable(part)
    return Examples(rows, labels[:, None])

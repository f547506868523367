"""Training one member, scoring its fold's rows with it, and storing both."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache, partial

import h5py
from threadpoolctl import threadpool_limits

from pathcoder.corpus.cohort import Ages
from pathcoder.corpus.labels import Task
from pathcoder.corpus.task_data import PREDICTED, TaskData, union
from pathcoder.corpus.vocabulary import Vocabulary, build_vocabulary
from pathcoder.methods.combine import Output
from pathcoder.nn.device import Device
from pathcoder.nn.group import Group
from pathcoder.nn.network import in_batches
from pathcoder.runner import memberfile
from pathcoder.runner.apprentice import Apprentice, Trained
from pathcoder.runner.checkpoint import Checkpoints
from pathcoder.runner.events import Event
from pathcoder.runner.folder import MEMBER, Manifest, RunFolder
from pathcoder.runner.learn_blend import learn_blend, learn_linear
from pathcoder.runner.learn_stacker import learn_stacker
from pathcoder.runner.learn_textcnn import learn_textcnn
from pathcoder.study.design import Design
from pathcoder.study.plan import Member


class Worker:
    """One rank's part in training members. All the ranks of `group` train; the first one writes."""

    def __init__(self, folder: RunFolder, manifest: Manifest, device: Device, group: Group, threads: int = 1) -> None:
        self._folder, self._plan, self._device, self._group = folder, manifest.plan, device, group
        self._design, self._threads = Design(manifest.job, folder.open_corpus(manifest)), threads
        self._vocabulary = lru_cache(1)(self._build_vocabulary)  # an ensemble's members come one after another

    def train(self, member: Member, checkpoints: Checkpoints, tell: Callable[[Event], None]) -> Event:
        """Returns a summary of the training. A network that was trained to answer alone, and has now joined an
        ensemble, only scores its rows again."""
        group, path = self._group, self._folder.member(member.name)
        job, corpus = self._design.job, self._design.corpus
        vocabulary = partial(self._vocabulary, member.fold, member.ages)
        apprentice = Apprentice(
            member, self._design, self._plan, self._folder, self._device.kernel, group, checkpoints, tell, vocabulary
        )
        earlier = memberfile.read_training(path) if path.exists() and not self._folder.is_trained(member) else None
        with ExitStack() as stack:
            stack.enter_context(threadpool_limits(1, "blas"))  # more would change the order of sums
            if earlier:
                trained = apprentice.trained(apprentice.input(member.name), vocabulary(member.heads))
            elif member.kind == "stacker":
                # The file has no name, so not even a kill leaves it behind.
                trained = learn_stacker(apprentice, stack.enter_context(tempfile.TemporaryFile(dir=self._folder.path)))
            else:
                trained = {"linear": learn_linear, "blend": learn_blend}.get(member.kind, learn_textcnn)(apprentice)
            file = stack.enter_context(MEMBER.create(path)) if group.rank == 0 else None
            if file is not None:
                file.attrs["full_outputs"] = member.full_outputs
            data = {task: apprentice.data(task).knowing(codes) for task, codes in trained.classes.items()}
            self._write_outputs(file, trained, data, apprentice.pause)
            summary, history = earlier or (self._summary(apprentice), apprentice.history)
            if file is not None:
                file.attrs.update(summary, member=member.model_dump_json(), job=job.model_dump_json())
                unknown = partial(trained.vocabulary.unknown_rate, corpus, max_tokens=job.model.max_tokens)
                for task, own in data.items():
                    memberfile.write_context(file, task, own, unknown)
                memberfile.write_network(file, trained.stored, trained.vocabulary, history)
        return summary

    def _summary(self, apprentice: Apprentice) -> Event:
        seconds, busy = apprentice.checkpoints.spent
        summary: Event = {
            "group_size": self._group.size,
            "device": self._device.name,
            "seconds": round(seconds, 3),
            "device_seconds": round(busy * self._group.size, 3),
        }
        if apprentice.history:
            summary |= {"epochs": apprentice.history[-1]["number"], "best_epoch": apprentice.best.number}
            summary["validation_loss"] = apprentice.best.validation_loss
        return summary

    def _write_outputs(
        self, file: h5py.File | None, trained: Trained, data: dict[Task, TaskData], pause: Callable[[], None]
    ) -> None:
        """A rank without a file only does its share of the computing."""
        for part in PREDICTED:
            own = {task: head.rows(part) for task, head in data.items()}
            rows = union(own.values())
            batches = in_batches(lambda some: [a for o in trained.score(some).values() for a in o], rows, self._group)
            for block, arrays in batches:
                pause()
                for task, output in zip(own, map(Output, arrays[::2], arrays[1::2]), strict=True):
                    if file is not None:
                        memberfile.write_output(file, task, part, own[task], rows[block], output)

    def _build_vocabulary(self, fold: str, ages: Ages, tasks: tuple[Task, ...]) -> Vocabulary:
        job = self._design.job
        rows = union(self._design.data(fold, task, ages).rows("train") for task in tasks)
        return build_vocabulary(self._design.corpus, rows, job.vocabulary, job.model.max_tokens, self._threads)

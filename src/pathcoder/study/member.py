"""Training one member and storing it with its outputs."""

import json
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from functools import lru_cache

import h5py
import numpy as np

from pathcoder.arrays import Ints
from pathcoder.corpus.labels import Task, task_labels
from pathcoder.corpus.splits import Splitter
from pathcoder.corpus.vocabulary import build_vocabulary
from pathcoder.hashing import derive_seed
from pathcoder.hdf5 import STRING
from pathcoder.model.batch import Texts
from pathcoder.model.convpool import Kernel
from pathcoder.model.group import Group
from pathcoder.model.textcnn import TextCNN
from pathcoder.model.trainer import Epoch, Examples, Trainer
from pathcoder.study.data import PREDICTED, TaskData
from pathcoder.study.events import Event
from pathcoder.study.folder import MEMBER, Manifest, RunFolder
from pathcoder.study.plan import Member


class Worker:
    """One rank's part in training members. All the ranks of `group` train; the first one writes."""

    def __init__(self, folder: RunFolder, manifest: Manifest, kernel: Kernel, group: Group) -> None:
        self._folder, self._job, self._kernel, self._group = folder, manifest.job, kernel, group
        self._corpus = folder.open_corpus(manifest)
        self._splitter = Splitter(self._corpus, self._job.split, self._job.seed)
        self._inputs = lru_cache(1)(self._make_inputs)  # an ensemble's members come one after another

    def train(self, member: Member, tell: Callable[[Event], None]) -> None:
        job, started = self._job, time.monotonic()
        data, texts = self._inputs(member.fold, member.task)
        identity = job.seed, member.fold, member.task, member.index
        seed = derive_seed(*identity, "weights")
        model = TextCNN(job.model, texts.vocabulary.size, [len(data.classes)], seed, self._kernel)
        history = []

        def record(epoch: Epoch) -> None:
            history.append(asdict(epoch))
            tell({"event": "epoch", **asdict(epoch)})

        training, validation = (data.learnable(part) for part in ("train", "validation"))
        best = Trainer(model, texts, job.train, derive_seed(*identity, "phase", 0), self._group).fit(
            Examples(training[0], training[1][:, None]), Examples(validation[0], validation[1][:, None]), record
        )

        with MEMBER.create(self._folder.member(member.name)) if self._group.rank == 0 else nullcontext() as file:
            for part in PREDICTED:
                self._write_outputs(file, f"heads/{member.task}/{part}", model, texts, data.rows(part))
            summary = {"epochs": len(history), "best_epoch": best.number, "validation_loss": best.validation_loss}
            summary |= {"group_size": self._group.size, "seconds": round(time.monotonic() - started, 3)}
            if file is not None:
                file.attrs.update(summary, fold=member.fold, index=member.index, job=job.model_dump_json())
                file["history"] = json.dumps(history)
                file["vocabulary"] = texts.vocabulary.words
                classes = [data.labels.values[code] for code in data.classes]
                file.create_dataset(f"heads/{member.task}/classes", data=classes, dtype=STRING)
                for name, value in model.get_weights().items():
                    file[f"weights/{name}"] = value
        tell({"event": "finished", **summary})

    def _make_inputs(self, fold: str, task: Task) -> tuple[TaskData, Texts]:
        corpus, job = self._corpus, self._job
        data = TaskData(self._splitter.fold(fold), task_labels(corpus, task))
        vocabulary = build_vocabulary(corpus, data.rows("train"), job.vocabulary, job.model.max_tokens)
        return data, Texts(corpus.tokens, corpus.offsets, vocabulary)

    def _write_outputs(self, file: h5py.File | None, name: str, model: TextCNN, texts: Texts, rows: Ints) -> None:
        """Stream the outputs to `file`. A rank without one only does its share of the computing."""
        for block, (scores,) in model.predict(texts, rows, self._group):
            if file is None:
                continue
            outputs = {
                "rows": rows[block].astype("<i8"),
                "log_probabilities": np.maximum(scores, np.finfo(np.float16).min).astype("<f2"),
                "predicted": scores.argmax(axis=1).astype("<i4"),
            }
            for key, values in outputs.items():
                file.require_dataset(f"{name}/{key}", (len(rows), *values.shape[1:]), values.dtype)[block] = values

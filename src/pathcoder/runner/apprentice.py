"""What training one member draws on, whatever its kind."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from pathcoder.corpus.labels import Task
from pathcoder.corpus.task_data import TaskData
from pathcoder.corpus.vocabulary import Vocabulary
from pathcoder.deploy.assembly import build_part
from pathcoder.deploy.network_parts import Engine
from pathcoder.deploy.part import Outputs, Part
from pathcoder.deploy.saved import SavedModel
from pathcoder.deploy.stored import Stored
from pathcoder.methods.catalog import Method
from pathcoder.nn.convpool import Kernel
from pathcoder.nn.group import Group
from pathcoder.nn.network import Inputs, Network
from pathcoder.nn.settings import AidSettings
from pathcoder.nn.trainer import Epoch, Examples, Trainer
from pathcoder.runner.checkpoint import Checkpoints, Position, Snapshot
from pathcoder.runner.events import Event
from pathcoder.runner.folder import RunFolder
from pathcoder.runner.memberfile import read_member
from pathcoder.study.design import Design
from pathcoder.study.plan import Member, Plan
from pathcoder.support.arrays import Ints
from pathcoder.support.hashing import derive_seed

#: The rows that a phase trains on, and those that decide when it stops.
Lesson = tuple[Examples, Examples]


class Trained(NamedTuple):
    stored: Stored
    #: The codes of each task that it answers, and its outputs for a batch of the corpus's rows.
    classes: dict[Task, list[str]]
    score: Callable[[Ints], Outputs]
    vocabulary: Vocabulary


@dataclass
class Apprentice:
    member: Member
    design: Design
    plan: Plan
    folder: RunFolder
    kernel: Kernel
    group: Group
    checkpoints: Checkpoints
    tell: Callable[[Event], None]
    #: The vocabulary of the training rows that have a label for any of these tasks.
    vocabulary: Callable[[tuple[Task, ...]], Vocabulary]
    history: list[dict[str, Any]] = field(default_factory=list)
    best: Epoch = field(init=False, repr=False)
    _snapshot: Callable[[], Snapshot] | None = None

    @property
    def definition(self) -> Method:
        """Any other method that shares the member agrees with this one on all that concerns it."""
        return self.design.job.definition(self.member.method)

    @cached_property
    def base(self) -> Stored | None:
        """The trained part that it goes on from."""
        path, name = self.design.job.start_from, self.member.start
        return SavedModel(path).part(name) if path and name else None

    def data(self, task: Task) -> TaskData:
        data = self.design.data(self.member.fold, task, self.member.ages)
        return data.knowing(self.base.classes.get(task, ())) if self.base else data

    def seed(self, *purpose: object) -> int:
        """The method has no say, so two methods differ by what they do and not by where they start."""
        return derive_seed(self.design.job.seed, self.member.fold, self.member.task, self.member.index, *purpose)

    def part(self, stored: Stored, inputs: Sequence[Part] = ()) -> Part:
        return build_part(stored, Engine(self.design.job.model, self.kernel), inputs)

    def input(self, name: str) -> Stored:
        """Another member, which is trained already."""
        return read_member(self.folder.member(name), self.design.corpus)

    def trained(self, stored: Stored, vocabulary: Vocabulary, inputs: Sequence[Part] = ()) -> Trained:
        """For a part that reads the reports, and perhaps some `inputs` that read only those."""
        part, corpus = self.part(stored, inputs), self.design.corpus

        def score(rows: Ints) -> Outputs:
            return part.score(corpus, rows, [other.score(corpus, rows, ()) for other in inputs])

        return Trained(stored, part.classes, score, vocabulary)

    def pause(self) -> None:
        """Call this between the batches of any long work, so that it can be saved and stopped."""
        self.checkpoints.pause(self._snapshot)

    def fit(
        self, network: Network[Inputs], inputs: Inputs, lessons: Sequence[Lesson], aids: AidSettings | None = None
    ) -> None:
        """Train through the lessons, from the checkpoint if there is one."""
        position, state = self.checkpoints.load() or (Position(phase=0, history=[]), {})
        self.history = list(position.history)
        for phase in range(position.phase, len(lessons)):
            trainer = Trainer(
                network, inputs, self.design.job.train, self.seed("phase", phase), self.group, self.pause, aids
            )
            if state:
                trainer.restore(state)
                state = {}
            self._teach(trainer, phase, *lessons[phase])
        if state:
            network.set_weights(state)
            self.best = Epoch.of(state["best"])
        self._snapshot = lambda: Snapshot(
            Position(phase=len(lessons), history=self.history),
            [("best", astuple(self.best)), *network.get_weights().items()],
        )

    def _teach(self, trainer: Trainer[Any], phase: int, training: Examples, stopping: Examples) -> None:
        def record(epoch: Epoch) -> None:
            self.history.append({"phase": phase, **asdict(epoch)})
            self.tell({"event": "epoch", **self.history[-1]})

        self._snapshot = lambda: Snapshot(
            Position(phase=phase, epoch=trainer.epoch, step=len(trainer.losses), history=self.history), trainer.state()
        )
        # A handful of rare classes may have no validation row. Then the phase ends when it has
        # stopped fitting its own rows better.
        stopping = stopping if len(stopping.rows) else training
        self.best = trainer.fit(training, stopping, record, trained=self.base is not None)

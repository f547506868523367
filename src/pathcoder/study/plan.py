"""From a job and its corpus to the list of networks to train and results to gather.

Each piece of work is named by what determines its result. So work that two methods share runs once, a
second run does only what is missing, and a changed job or corpus never picks up stale results.
"""

from functools import cache

import numpy as np
from pydantic import BaseModel, ConfigDict

from pathcoder.corpus.labels import SOURCES, Task, task_labels
from pathcoder.corpus.splits import Splitter
from pathcoder.corpus.store import Corpus
from pathcoder.errors import InputError, printable, suggest
from pathcoder.hashing import digest
from pathcoder.methods.phases import Stage
from pathcoder.study.data import PREDICTED, TaskData
from pathcoder.study.job import Job

#: Raise this when the same job would train a different network, as with a new default or initialisation.
ALGORITHM = 1


class _Work(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    task: Task
    fold: str


class Member(_Work):
    """One network to train: a TextCNN with `stages`, or a stacker of the members named by `inputs`."""

    #: The first of the job's methods that needs it.
    method: str
    index: int
    stages: tuple[Stage, ...] = ()
    inputs: tuple[str, ...] = ()
    classes: int
    training_reports: int
    #: Tokens read in an epoch of each stage. The farm starts with the largest.
    training_tokens: int
    predicted_reports: int

    def __str__(self) -> str:
        which = "stacker" if self.inputs else f"member {self.index + 1}"
        return f"{self.task}, fold {printable(self.fold)}, {self.method} {which}"


class Result(_Work):
    """One method's predictions, combined from the members with these names."""

    method: str
    members: tuple[str, ...]


class Plan(BaseModel):
    folds: list[str]
    #: How many reports each fold leaves out altogether.
    excluded: dict[str, int] = {}
    members: list[Member] = []
    results: list[Result] = []

    def networks(self, result: Result) -> list[Member]:
        """Every network that `result` rests on, a stacker's members included."""
        used = [member for member in self.members if member.name in result.members]
        return [member for member in self.members if any(member.name in stacker.inputs for stacker in used)] + used


def make_plan(job: Job, corpus: Corpus) -> Plan:
    """Raises `InputError`, naming the job's key, if the corpus cannot serve the job."""
    labels = {task: task_labels(corpus, task) for task in job.tasks}
    for task, column in labels.items():
        if not column.values:
            raise InputError(
                f"tasks: no report has a {task}; add a {SOURCES[task][0]!r} column to the reports, or drop the task"
            )
    splitter = Splitter(corpus, job.split, job.seed)
    plan = Plan(folds=list(job.folds or splitter.names))
    for name in plan.folds:
        if name not in splitter.names:
            raise InputError(f"folds: the reports have no fold {name!r}; {suggest(name, splitter.names)}")
        fold = splitter.fold(name)
        plan.excluded[name] = len(fold.rows("excluded"))
        for task in job.tasks:
            _add_work(plan, job, corpus, task, TaskData(fold, labels[task]))
    return plan


def _add_work(plan: Plan, job: Job, corpus: Corpus, task: Task, data: TaskData) -> None:
    fold, training = data.fold.name, data.rows("train")
    if not len(training) or not len(data.learnable("validation")[0]):
        raise InputError(
            f"folds: fold {fold!r} has too few reports with a {task} to train ({len(training)}) and to validate "
            "(0 with a class seen in training); add reports, raise split.validation, or leave the fold out"
        )
    settings = {key: getattr(job, key).changed() for key in ("split", "vocabulary", "model", "train")}
    common = ALGORITHM, corpus.digest, job.seed, settings, fold, task
    lengths, labels = np.minimum(np.diff(corpus.offsets)[training], job.model.max_tokens), data.learnable("train")[1]
    tokens = cache(lambda stage: int(lengths[stage.select(labels, data.ranks, np.random.default_rng(0))].sum()))
    predicted = sum(len(data.rows(part)) for part in PREDICTED)
    members: dict[str, Member] = {}

    def need(method: str, index: int, stages: tuple[Stage, ...] = (), inputs: tuple[str, ...] = ()) -> str:
        """Add a network, unless another method has, and return its name."""
        recipe = [] if stages == (Stage(),) else [stage.changed() for stage in stages]
        identity = digest(inputs, job.stacker.changed()) if inputs else digest(*common, index, *recipe)
        member = Member(
            name=f"{task}-{identity[:16]}",
            task=task,
            fold=fold,
            method=method,
            index=index,
            stages=stages,
            inputs=inputs,
            classes=len(data.classes),
            training_reports=len(training),
            training_tokens=sum(map(tokens, stages or [Stage()])),
            predicted_reports=predicted,
        )
        return members.setdefault(member.name, member).name

    for method in job.methods:
        definition = job.definition(method)
        recipes = definition.recipes(len(data.classes), job.members, job.imbalance)
        names = tuple(need(method, index, stages) for index, stages in enumerate(recipes))
        if definition.combine == "stack":
            names = (need(method, 0, inputs=names),)
        name = f"{task}-{method}-{digest(definition.combine, names)[:16]}"
        plan.results.append(Result(name=name, task=task, fold=fold, method=method, members=names))
    plan.members += members.values()

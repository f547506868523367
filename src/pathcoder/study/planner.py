"""From a job and its corpus to a plan.

Each piece of work is named by what determines its result. So work that two methods share runs once, a
second run does only what is missing, and a changed job or corpus never picks up stale results.
"""

from functools import cache
from typing import Any

import numpy as np

from pathcoder.corpus.cohort import Ages
from pathcoder.corpus.labels import ICDO_TASKS, Task, needed_columns
from pathcoder.corpus.store import Corpus
from pathcoder.corpus.task_data import PREDICTED
from pathcoder.deploy.saved import SavedModel
from pathcoder.deploy.stored import Kind
from pathcoder.ingest.term_lists import read_terms, terms_for
from pathcoder.methods.combine import POOLING
from pathcoder.methods.phases import Stage
from pathcoder.study.design import Design
from pathcoder.study.job import Job
from pathcoder.study.plan import Member, Plan, Result
from pathcoder.support.errors import InputError, suggest
from pathcoder.support.hashing import digest

#: Raise this when the same job would train a different network, as with a new default or initialisation.
ALGORITHM = 1

Names = tuple[str, ...]


def make_plan(job: Job, corpus: Corpus) -> Plan:
    """Raises `InputError`, naming the job's key, if the corpus cannot serve the job."""
    design, base = Design(job, corpus), SavedModel(job.start_from) if job.start_from else None
    census = design.cohort.census() if job.study == "childhood" else {}
    plan = Plan(folds=list(job.folds or design.folds), census=census, terms=read_terms(job.terms))
    for fold in plan.folds:
        if fold not in design.folds:
            raise InputError(f"folds: the reports have no fold {fold!r}; {suggest(fold, design.folds)}")
        plan.excluded[fold] = len(design.fold(fold).rows("excluded"))
        planner, pooled = _Planner(design, plan, fold), set[str]()
        for task in job.tasks:
            for method in job.methods:
                names = planner.continued(method, base, task) if base else planner.trained(method, task)
                name = f"{task}-{method}-{digest(job.definition(method).combine, names)[:16]}"
                plan.results.append(Result(name=name, task=task, fold=fold, method=method, members=names))
                if job.definition(method).combine in POOLING:
                    pooled.update(names)
        for name, member in planner.members.items():
            plan.members.append(member.model_copy(update={"full_outputs": name in pooled or job.study == "deploy"}))
    return plan


class _Subject:
    """One task in one fold: what its members' names and sizes have in common."""

    def __init__(self, design: Design, fold: str, task: Task, ages: Ages) -> None:
        job, corpus, data = design.job, design.corpus, design.data(fold, task, ages)
        training, labels = data.learnable("train")
        if not len(training) or not len(data.learnable("validation")[0]):
            raise InputError(
                f"folds: fold {fold!r} has too few reports with a {task} to train ({len(training)}) and to validate "
                "(0 with a class seen in training); add reports, raise split.validation, or leave the fold out"
            )
        settings = {key: getattr(job, key).changed() for key in ("split", "vocabulary", "model", "train")}
        if job.for_children:
            ignored = set() if ages == "augmented" else {"augment_max_age", "augment_codes"}
            limits = {key: value for key, value in job.childhood.changed().items() if key not in ignored}
            settings["children"] = {"ages": ages, "stratified": "iccc" in job.tasks, **limits}
        if job.limit:
            settings["limit"] = job.limit
        if job.study == "deploy":
            settings["whole"] = True
        self.common = ALGORITHM, corpus.digest, job.seed, settings, fold, task
        lengths = np.minimum(np.diff(corpus.offsets)[training], job.model.max_tokens)
        self._ranks, self._sizes = data.ranks, data.counts("train")
        self._tokens = np.bincount(labels, lengths, len(data.classes))
        self.facts: dict[str, Any] = {
            "task": task,
            "fold": fold,
            "ages": ages,
            "classes": len(data.classes),
            "training_reports": len(training),
            "predicted_reports": sum(len(data.rows(part)) for part in PREDICTED),
        }

    def tokens(self, stage: Stage) -> int:
        """What an epoch of the stage reads; on average, if it draws its rows."""
        covered = stage.covers(self._ranks) & (self._sizes > 0)
        sizes = self._sizes[covered]
        cap = np.rint(np.percentile(sizes, stage.cap_percentile or 100)) if len(sizes) else 0
        return int(self._tokens[covered] @ np.minimum(cap / sizes, 1))


class _Planner:
    """Gathers one fold's `members`. Its two public methods return the names of those that answer for a task."""

    def __init__(self, design: Design, plan: Plan, fold: str) -> None:
        self._design, self._job, self._plan, self._fold = design, design.job, plan, fold
        self._subject = cache(lambda task, ages: _Subject(design, fold, task, ages))
        self.members: dict[str, Member] = {}

    def trained(self, method: str, task: Task) -> Names:
        job, definition = self._job, self._job.definition(method)
        if definition.learner == "linear":
            return (self._linear(method, task),)
        tasks = tuple(sorted(job.tasks)) if definition.multitask else (task,)
        names = self._networks(method, tasks)
        if definition.combine == "stack":
            return (self._need(digest(names, job.stacker.changed()), method, tasks, "stacker", inputs=names),)
        if definition.combine == "blend":
            names += tuple(self._linear(method, task) for task in tasks if definition.blend.linear)
            return (self._need(digest(names, *self._blending(method, tasks)), method, tasks, "blend", inputs=names),)
        return names

    def continued(self, method: str, base: SavedModel, task: Task) -> Names:
        """In fine-tuning, each part of `base` goes on learning from all the training rows."""
        order, ages = list(base.spec.parts), self._job.definition(method).ages

        def follow(name: str) -> str:
            part, index = base.spec.parts[name], order.index(name)
            tasks, inputs = tuple(sorted(part.tasks)), tuple(map(follow, part.inputs))
            own = {"stacker": [self._job.stacker.changed()], "blend": self._blending(method, tasks)}.get(part.kind, [])
            subject, *_ = (self._subject(task, ages) for task in tasks)  # which checks each task's rows
            identity = digest(*subject.common, index, part.sha256, inputs, *own)
            return self._need(
                identity, method, tasks, part.kind, index=index, stages=(Stage(),), inputs=inputs, start=name
            )

        return tuple(map(follow, base.spec.tasks[task].parts))

    def _networks(self, method: str, tasks: tuple[Task, ...]) -> Names:
        job, definition = self._job, self._job.definition(method)
        subject, *_ = (self._subject(task, definition.ages) for task in tasks)
        for task in ICDO_TASKS if definition.recode else ():
            if not len(self._design.data(self._fold, task, definition.ages).rows("train")):
                raise InputError(f"methods: {method} needs each report's {task}; add {needed_columns(task)}")
        teachers = self.trained(definition.teacher, tasks[0]) if definition.teacher else ()
        extras: list[Any] = [*filter(None, ["recode" * definition.recode, tasks[1:], definition.aids.changed()])]
        extras += [teachers, definition.temperature] if teachers else []
        kind: Kind = "recode" if definition.recode else "textcnn"
        names = []
        for index, stages in enumerate(definition.recipes(subject.facts["classes"], job.members, job.imbalance)):
            recipe = [] if stages == (Stage(),) else [stage.changed() for stage in stages]
            identity = digest(*subject.common, index, *recipe, *extras)
            names.append(self._need(identity, method, tasks, kind, index=index, stages=stages, inputs=teachers))
        return tuple(names)

    def _linear(self, method: str, task: Task) -> str:
        definition = self._job.definition(method)
        identity = digest(*self._subject(task, definition.ages).common, "linear", definition.linear.changed())
        return self._need(identity, method, (task,), "linear")

    def _blending(self, method: str, tasks: tuple[Task, ...]) -> list[Any]:
        definition = self._job.definition(method)
        terms = [terms_for(task, self._plan.terms) for task in tasks if definition.uses_terms]
        return [definition.blend.changed(), *([definition.match.changed(), terms] if any(terms) else [])]

    def _need(
        self, identity: str, method: str, tasks: tuple[Task, ...], kind: Kind, index: int = 0, **more: Any
    ) -> str:
        """Add a member, unless another method has, and return its name."""
        subject, name = self._subject(tasks[0], self._job.definition(method).ages), f"{tasks[0]}-{identity[:16]}"
        tokens = sum(map(subject.tokens, more.get("stages") or [Stage()]))
        fields: dict[str, Any] = subject.facts | {
            "method": method,
            "index": index,
            "kind": kind,
            "other_tasks": tasks[1:],
            **more,
        }
        return self.members.setdefault(name, Member(name=name, training_tokens=tokens, **fields)).name

"""Starting from a saved model: the job that follows from it, and its weights made to fit more words and codes."""

from collections.abc import Sequence

import numpy as np

from pathcoder.corpus.labels import Task
from pathcoder.corpus.vocabulary import RESERVED, UNKNOWN
from pathcoder.deploy.saved import SavedModel
from pathcoder.deploy.stored import Stored
from pathcoder.study.job import Job
from pathcoder.support.arrays import Floats, Ints, State, positions
from pathcoder.support.errors import InputError, suggest


def inheriting(job: Job) -> Job:
    """`job` with the method and network of the model that it starts from, and by default with its tasks."""
    if not job.start_from:
        return job
    spec, plain = SavedModel(job.start_from).spec, Job(study="deploy", corpus=job.start_from)
    if job.methods not in (plain.methods, (spec.method,)):
        raise InputError(f"methods: {job.start_from} is a {spec.method!r} model, and stays one; remove the key")
    if job.model not in (plain.model, spec.network):
        raise InputError(f"model: the network's shape is that of {job.start_from}; remove the [model] table")
    tasks = tuple(spec.tasks) if job.tasks == plain.tasks else job.tasks
    for task in tasks:
        if task not in spec.tasks:
            raise InputError(f"tasks: {job.start_from} does not code {task}; {suggest(task, spec.tasks)}")
    if spec.definition.learner == "linear":
        raise InputError(f"start_from: {job.start_from} is a linear model, which cannot go on learning; train anew")
    if spec.definition.multitask and set(tasks) != set(spec.tasks):
        raise InputError(f"tasks: {job.start_from} learns {' and '.join(spec.tasks)} together; remove the key")
    definition = spec.definition.model_copy(update={"teacher": None})  # a student goes on from labels
    inherited = {"methods": (spec.method,), "method": {spec.method: definition}, "model": spec.network}
    if spec.origin.max_age is not None and "max_age" not in job.childhood.changed():
        inherited["childhood"] = job.childhood.model_copy(update={"max_age": spec.origin.max_age})
    return job.model_copy(update={"tasks": tasks, "members": len(spec.tasks[tasks[0]].parts), **inherited})


def widened_textcnn(base: Stored, words: Sequence[str], classes: dict[Task, list[str]]) -> State:
    """A new word starts as the unknown word that it was, so the old codes' logits are as before."""
    state = dict(base.state)
    places = positions(words, base.words)
    state["embedding"] = state["embedding"][[*range(RESERVED), *np.where(places < 0, UNKNOWN, places + RESERVED)]]
    for head, (task, codes) in enumerate(base.classes.items()):
        _widen_output(state, f"head_{head}", positions(classes[task], codes))
    return state


def widened_stacker(base: Stored, classes: Sequence[str]) -> State:
    """The members' outputs for a new code start with no say."""
    state, [codes] = dict(base.state), base.classes.values()
    places, first = positions(classes, codes), state["layer_0"]
    by_member = first.reshape(-1, len(codes), first.shape[1])
    state["layer_0"] = (by_member[:, places] * (places >= 0)[:, None]).reshape(-1, first.shape[1])
    _widen_output(state, f"layer_{len(state) // 2 - 1}", places)
    return state


def _widen_output(state: State, layer: str, places: Ints) -> None:
    """A new code starts below the mean of the old ones, so it is never the answer until it has been learnt."""
    weights: Floats = state[layer]
    bias: Floats = state[f"{layer}_bias"]
    state[layer] = np.column_stack([weights, weights.mean(axis=1)])[:, places]
    state[f"{layer}_bias"] = np.append(bias, bias.min() - np.float32(1))[places]

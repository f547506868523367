"""The gather step: combine each method's members, and score the predictions."""

import logging
from contextlib import ExitStack

import h5py
import numpy as np

from pathcoder.arrays import Ints
from pathcoder.corpus.labels import task_labels
from pathcoder.corpus.store import Column
from pathcoder.evaluate.metrics import f1_scores
from pathcoder.hashing import derive_seed
from pathcoder.hdf5 import STRING, read_strings
from pathcoder.methods.catalog import METHODS
from pathcoder.methods.combine import Combiner, Output
from pathcoder.progress import progress
from pathcoder.study.data import SCORED
from pathcoder.study.events import append_event
from pathcoder.study.folder import MEMBER, RESULT, RunFolder
from pathcoder.study.plan import Result

log = logging.getLogger(__name__)

_REPORTS_A_BLOCK = 8192


def gather_results(folder: RunFolder) -> int:
    """Write every missing result whose members are all trained, and return how many that was."""
    manifest = folder.read_manifest()
    untrained = {member.name for member in folder.untrained(manifest.plan)}
    missing = [result for result in manifest.plan.results if not folder.result(result.name).exists()]
    ready = [result for result in missing if untrained.isdisjoint(result.members)]
    if len(ready) < len(missing):
        log.warning("%d results wait for untrained networks; run the job again to finish", len(missing) - len(ready))
    if ready:
        corpus = folder.open_corpus(manifest)
        labels = {task: task_labels(corpus, task) for task in manifest.job.tasks}
        with progress("gather", len(ready)) as update:
            for done, result in enumerate(ready, 1):
                _gather(folder, result, labels[result.task], manifest.job.seed)
                update(done, f"{done}/{len(ready)} results")
        append_event(folder.events, {"event": "gathered", "results": len(ready)})
    log.info("gather: %d new results of %d", len(ready), len(manifest.plan.results))
    return len(ready)


def _gather(folder: RunFolder, result: Result, labels: Column, seed: int) -> None:
    with ExitStack() as stack:
        heads = [stack.enter_context(MEMBER.open(folder.member(name)))["heads"][result.task] for name in result.members]
        classes = np.searchsorted(labels.values, read_strings(heads[0]["classes"]))
        file = stack.enter_context(RESULT.create(folder.result(result.name)))
        file.attrs.update(task=result.task, method=result.method, fold=result.fold)
        file.create_dataset("labels", data=labels.values, dtype=STRING)
        for split in SCORED:
            if split not in heads[0]:  # k folds hold nothing out, and a registry may lack this task's labels
                continue
            rows = heads[0][split]["rows"][:]
            random = np.random.default_rng(derive_seed(seed, result.fold, result.task, "ties", split))
            predicted = classes[_combine([head[split] for head in heads], METHODS[result.method].combine, random)]
            truth = labels.codes[rows]
            group = file.create_group(split)
            group.update(rows=rows, truth=truth.astype("<i4"), predicted=predicted.astype("<i4"))
            group.attrs.update(f1_scores(truth, predicted)._asdict())


def _combine(members: list[h5py.Group], combine: Combiner, random: np.random.Generator) -> Ints:
    blocks = []
    for start in range(0, len(members[0]["rows"]), _REPORTS_A_BLOCK):
        block = slice(start, start + _REPORTS_A_BLOCK)
        outputs = (Output(member["log_probabilities"][block], member["predicted"][block]) for member in members)
        blocks.append(combine(outputs, random))
    return np.concatenate(blocks)

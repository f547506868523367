"""The last step of a deploy job: its members become `RUN/model`, with thresholds from the rows set aside."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import h5py
import numpy as np

from pathcoder.corpus.labels import SCREEN, Task
from pathcoder.corpus.store import MISSING
from pathcoder.corpus.task_data import union
from pathcoder.deploy.calibration import calibrated
from pathcoder.deploy.card import write_description
from pathcoder.deploy.coded import Answer, CodedReport, answers_of, why_uncoded
from pathcoder.deploy.model import unknown_shares
from pathcoder.deploy.saved import (
    ModelSpec,
    Origin,
    PredictorSpec,
    SavedModel,
    TaskSpec,
    new_model_folder,
    part_file,
    write_part,
)
from pathcoder.evaluate.abstention import candidate_thresholds
from pathcoder.learners.predictor import Reports
from pathcoder.runner.folder import MEMBER, Manifest, RunFolder
from pathcoder.runner.memberfile import head, predictions, read_member
from pathcoder.runner.screen_check import model_screen, stored_chances
from pathcoder.study.design import Design
from pathcoder.support.arrays import Ints
from pathcoder.support.errors import InputError
from pathcoder.support.hashing import file_digest
from pathcoder.support.hdf5 import read_strings

log = logging.getLogger(__name__)


def export_model(folder: RunFolder, manifest: Manifest, anew: bool = False) -> None:
    """Write the model if it is missing, damaged or outdated, or else only `anew`.

    It reads the members' stored outputs, which are what the model gives for those rows, and runs no network.
    """
    job, plan = manifest.job, manifest.plan
    answering = [name for result in plan.results for name in result.members]
    members = plan.networks(*answering, *filter(None, [plan.screen]), teachers=False)
    if not anew and _is_exported(folder, manifest, {member.name for member in members}):
        return
    [method], words, design = job.methods, set(), Design(job, folder.open_corpus(manifest))
    with new_model_folder(folder.model) as model, ExitStack() as stack:
        files = {member.name: stack.enter_context(MEMBER.open(folder.member(member.name))) for member in members}
        parts = {}
        for member in members:
            state, path = read_member(folder.member(member.name), design.corpus), part_file(model, member.name)
            write_part(path, state)
            words.update(state.words)
            parts[member.name] = PredictorSpec(
                kind=member.kind, tasks=member.heads, inputs=member.reads, sha256=file_digest(path)
            )
        heads = {result.task: [head(files[name], result.task) for name in result.members] for result in plan.results}
        spec = ModelSpec(
            method=method,
            definition=job.definition(method),
            tokenizer=design.corpus.tokenizer,
            network=job.model,
            origin=_origin(manifest, design),
            parts=parts,
            tasks={result.task: _task(design, heads[result.task], result.members) for result in plan.results},
            abstain=job.abstain,
            calibrated_on="calibration" if job.abstain.accuracy else "validation",
        )
        learnt = head(files[plan.screen], SCREEN) if plan.screen else None
        spec.screen = model_screen(design, plan.screen, learnt)
        coded = _coded(spec, design, heads, words, learnt)
        write_description(model, calibrated(spec, (report.screened(spec.screens) for report in coded)))
    log.info("the model is %s", folder.model)


def _is_exported(folder: RunFolder, manifest: Manifest, names: set[str]) -> bool:
    """The members' names stand for all the other settings."""
    job = manifest.job
    with suppress(InputError):
        saved = SavedModel(folder.model)
        spec, wanted = saved.spec, (names, job.definition(job.methods[0]), job.abstain, manifest.versions)
        if spec.screen and spec.screen.wanted != job.screen:
            return False
        if (set(spec.parts), spec.definition, spec.abstain, spec.origin.versions) == wanted and saved.card.is_file():
            return all(file_digest(part_file(saved.path, name)) == part.sha256 for name, part in spec.parts.items())
    return False


def _task(design: Design, heads: list[h5py.Group], names: tuple[str, ...]) -> TaskSpec:
    way = design.job.definition(design.job.methods[0]).combine
    confidences = [prediction.confidence for _, prediction in predictions([own["validation"] for own in heads], way)]
    candidates = candidate_thresholds(np.concatenate(confidences))
    return TaskSpec(classes=read_strings(heads[0]["classes"]), parts=names, candidates=candidates)


def _origin(manifest: Manifest, design: Design) -> Origin:
    job, corpus, patients = manifest.job, design.corpus, design.corpus.ids("patient_id")
    ages = job.definition(job.methods[0]).ages
    rows = union(design.data("all", task, ages).rows("train") for task in job.tasks)
    base = SavedModel(job.start_from).spec.origin if job.start_from else None
    return Origin(
        reports=len(rows),
        patients=len(np.unique(corpus.patient_keys[rows])),
        registries=len(np.unique(corpus.column("registry").codes[rows])),
        min_patients=min(job.vocabulary.min_patients, base.min_patients if base else job.vocabulary.min_patients),
        unlinked=not all(patients[row] for row in rows) or bool(base and base.unlinked),
        max_age=job.childhood.max_age if job.for_children else None,
        synthetic=manifest.synthetic or bool(base and base.synthetic),
        without_terms=[task for task in manifest.plan.without_terms(job) if not base or task in base.without_terms],
        fine_tuned=base is not None,
        versions=manifest.versions,
    )


def _coded(
    spec: ModelSpec, design: Design, heads: dict[Task, list[h5py.Group]], words: set[str], learnt: h5py.Group | None
) -> Iterator[CodedReport]:
    """The rows to calibrate on, as `Model.cases` would give them, but with answers only where there are labels."""
    corpus, part = design.corpus, spec.calibrated_on
    answers: dict[int, dict[Task, Answer]] = defaultdict(dict)
    for task, members in heads.items():
        for block, prediction in (
            predictions([m[part] for m in members], spec.definition.combine) if part in members[0] else ()
        ):
            given = answers_of(prediction, spec.tasks[task].classes)
            for row, answer in zip(members[0][part]["rows"][block].tolist(), given, strict=True):
                answers[row][task] = answer
    rows: Ints = np.array(sorted(answers), np.int64)
    reports, patients, tumors = map(corpus.ids, ("report_id", "patient_id", "tumor_id"))
    registries, lengths = corpus.column("registry"), np.diff(corpus.offsets)
    screen = spec.screen if spec.screens else None
    said = screen.answers(Reports(corpus, rows), stored_chances(learnt, rows)) if screen else [""] * len(rows)
    shares = unknown_shares(Reports(corpus, rows), words).tolist()
    for row, unknown, answer_of_screen in zip(rows.tolist(), shares, said, strict=True):
        registry = None if registries.codes[row] == MISSING else registries.values[registries.codes[row]]
        truth = {task: design.labels(task).values[design.labels(task).codes[row]] for task in answers[row]}
        reason = why_uncoded(int(lengths[row]), unknown)
        ids = reports[row], registry, patients[row] or None, tumors[row] or None
        yield CodedReport(
            *ids, {} if reason else answers[row], reason, truth, int(lengths[row]), unknown, screen=answer_of_screen
        )

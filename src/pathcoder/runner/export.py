"""The last step of a deploy job: its members become `RUN/model`, with thresholds from the rows set aside."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import h5py
import numpy as np

from pathcoder.corpus.labels import SCREEN, Task
from pathcoder.corpus.splits import Split
from pathcoder.corpus.task_data import union
from pathcoder.deploy.calibration import calibrated
from pathcoder.deploy.card import card_of, write_description
from pathcoder.deploy.coded import CodedReport
from pathcoder.deploy.model import Model, unknown_shares
from pathcoder.deploy.saved import (
    SPEC,
    ModelSpec,
    Origin,
    PredictorSpec,
    SavedModel,
    TaskSpec,
    new_model_folder,
    part_file,
    write_part,
)
from pathcoder.deploy.screen import REPORTABLE
from pathcoder.learners.predictor import Reports
from pathcoder.nn.batch import PREDICT_BATCH
from pathcoder.runner.folder import MEMBER, Manifest, RunFolder
from pathcoder.runner.memberfile import head, read_member
from pathcoder.runner.screen_check import are_reportable, model_screen, stored_chances
from pathcoder.runner.stored_reports import StoredReports, stored_answers
from pathcoder.study.design import Design
from pathcoder.support.errors import InputError
from pathcoder.support.hashing import digest, file_digest
from pathcoder.support.hdf5 import read_strings
from pathcoder.support.records import write_record

log = logging.getLogger(__name__)


def export_model(folder: RunFolder, manifest: Manifest, anew: bool = False) -> None:
    """Write the model if it is missing, damaged or outdated, or else only `anew`.

    It reads the members' stored outputs, which are what the model gives for those rows. It runs a network only for
    reports that have no cancer, and so no stored output, and that pass the screen.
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
            network=job.for_method(method).model,
            origin=_origin(manifest, design),
            parts=parts,
            tasks={
                result.task: TaskSpec(classes=read_strings(heads[result.task][0]["classes"]), parts=result.members)
                for result in plan.results
            },
            abstain=job.abstain,
            calibrated_on="calibration" if job.abstain.accuracy else "validation",
        )
        learnt = head(files[plan.screen], SCREEN) if plan.screen else None
        spec.screen = model_screen(design, plan.screen, learnt)
        reports, training = (
            StoredReports(design),
            design.fold("all", spec.definition.ages, spec.definition.training_share).rows("train"),
        )
        base = SavedModel(job.start_from).spec if job.start_from else None
        spec.edits = reports.edits(training, plan.site_table or (base.edits.table() if base and base.edits else None))
        if not base or base.histologies:
            spec.histologies = dict(Counter(reports.histologies(training)) + Counter(base.histologies if base else {}))
        write_record(model / SPEC, spec)
        write_description(model, calibrated(spec, _coded(Model(model), design, reports, heads, words, learnt)))
    log.info("the model is %s", folder.model)


def _is_exported(folder: RunFolder, manifest: Manifest, names: set[str]) -> bool:
    """The members' names stand for all the other settings."""
    job = manifest.job
    with suppress(InputError, FileNotFoundError):
        saved = SavedModel(folder.model)
        spec, wanted = saved.spec, (names, job.definition(job.methods[0]), job.abstain, manifest.versions)
        if (spec.screen and spec.screen.wanted != job.screen) or spec.origin.site_types != _site_types(manifest):
            return False
        if (set(spec.parts), spec.definition, spec.abstain, spec.origin.versions) == wanted:
            return saved.card.read_bytes() == card_of(spec).encode() and all(
                file_digest(part_file(saved.path, name)) == part.sha256 for name, part in spec.parts.items()
            )
    return False


def _site_types(manifest: Manifest) -> str | None:
    return digest(manifest.plan.site_types) if manifest.plan.site_types else None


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
        counts_copies=job.vocabulary.is_private and (not base or base.counts_copies),
        fine_tuned=base is not None,
        masked=corpus.masked or job.read.mask_codes or bool(base and base.masked),
        site_types=_site_types(manifest),
        versions=manifest.versions,
    )


def _coded(
    model: Model,
    design: Design,
    reports: StoredReports,
    heads: dict[Task, list[h5py.Group]],
    words: set[str],
    learnt: h5py.Group | None,
) -> Iterator[CodedReport]:
    """The rows to calibrate on. One with no cancer is among them, since accepting it is an error."""
    spec, corpus = model.spec, design.corpus
    part: Split = "calibration" if spec.abstain.accuracy else "validation"
    labelled = union(design.data("all", task, spec.definition.ages).rows(part) for task in spec.tasks)
    judged = design.data("all", SCREEN, spec.definition.ages).rows(part)
    rows = union([labelled, judged[~are_reportable(design, judged)]])
    batch = Reports(corpus, rows)
    said = (
        spec.screen.answers(batch, stored_chances(learnt, rows)) if spec.screen and spec.screens else [""] * len(rows)
    )
    unscored, unknown = np.isin(said, ["", REPORTABLE]) & ~np.isin(rows, labelled), unknown_shares(batch, words)
    for start in range(0, len(rows), PREDICT_BATCH):  # a report's answers take 2 kB
        block = slice(start, start + PREDICT_BATCH)
        answers = stored_answers(heads, part, spec.definition.combine, rows[block])
        if len(some := rows[block][unscored[block]]):
            for task, own in model.answers(Reports(corpus, some))[0].items():
                for row, answer in zip(some.tolist(), own, strict=True):
                    answers[row][task] = answer
        yield from reports.coded(rows[block], answers, said[block], unknown[block])

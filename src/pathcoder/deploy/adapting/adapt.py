"""The `adapt` step: from filled worklists, or any labelled reports, to a model with the local habits."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pathcoder.corpus.labels import CODING_TASKS, needed_columns
from pathcoder.deploy.adapting.habits import NO_CODE, Habit
from pathcoder.deploy.adapting.labels import LocalLabel, fingerprint, patient_key, read_labels, write_labels
from pathcoder.deploy.adapting.learning import learnt
from pathcoder.deploy.adapting.record import Gain
from pathcoder.deploy.adapting.worklist import DRAWN, LIST, RANDOM, whole_text
from pathcoder.deploy.card import write_description
from pathcoder.deploy.coded import CodedReport
from pathcoder.deploy.labelled import with_labels
from pathcoder.deploy.model import Model, chunks
from pathcoder.deploy.saved import ModelSpec, new_model_folder
from pathcoder.deploy.screen import NOT_REPORTABLE
from pathcoder.evaluate.abstention import AbstainSettings
from pathcoder.ingest.cells import ReadSettings
from pathcoder.ingest.headers import header_key
from pathcoder.ingest.reading import reading
from pathcoder.support.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Adapted:
    """What the new model has learnt, from these lists and all the earlier ones."""

    model: Model
    #: The labelled reports that were new to it, and those that it had already.
    new: int
    repeated: int
    #: All those that taught, and all the random ones.
    taught: int
    audited: int
    habits: list[Habit]
    gains: list[Gain]
    #: Why it has no guarantee, and the estimate in its place. Empty if an audit has set its thresholds.
    no_guarantee: str


def adapt_files(
    model: Model, paths: Sequence[Path], output: Path, abstain: AbstainSettings, read: ReadSettings | None
) -> Adapted:
    """The habits are fitted anew on all the labels so far. A report's latest label counts."""
    model.require_outside(output)
    spec, labels = model.spec, read_labels(model)
    abstain = spec.abstain.model_copy(update=abstain.model_dump(exclude_unset=True, exclude_none=True))
    if abstain.accuracy and spec.record and spec.record.counts:
        spec = spec.model_copy(update={"abstain": abstain}).at(abstain.accuracy)
    with new_model_folder(output) as folder:
        before, given = {own for own, it in labels.items() if it.is_filled}, _read(model, paths, output, read)
        for label in given:
            labels[label.fingerprint] = label.after(labels.get(label.fingerprint))
        filled = {it.fingerprint for it in given if it.is_filled}
        if not filled:
            task = next(iter(spec.tasks))
            raise InputError(f"{paths[0]}: no report has a label; fill in {needed_columns(task)}, or give --labels")
        ordered = [labels[own] for own in sorted(labels)]
        adaptation, spec = learnt(spec.model_copy(update={"abstain": abstain}), ordered, write_labels(folder, ordered))
        model.copy_parts(folder)
        write_description(folder, spec)
    counts = len(filled - before), len(filled & before), adaptation.taught, adaptation.audited
    return Adapted(Model(output), *counts, adaptation.learnt, adaptation.gains, spec.no_guarantee)


def _read(model: Model, paths: Sequence[Path], output: Path, read: ReadSettings | None) -> list[LocalLabel]:
    """The filled rows, and the random ones that were skipped: the empty ones before a list's last filled one."""
    labels: list[LocalLabel] = []
    audits: dict[str, list[LocalLabel]] = defaultdict(list)
    firsts: dict[int, int] = {}
    strange: Counter[str] = Counter()
    with reading(paths, with_labels(read, spec := model.spec), title="adapt", output=output) as reports:
        for chunk in chunks(replace(report, text=whole_text(report)) for report in reports):
            for report, coded in zip(chunk, model.screened(chunk), strict=True):
                further = {header_key(name): cell for name, cell in report.extra.items()}
                is_random = further.get(DRAWN, "").casefold() == RANDOM
                first = firsts.setdefault(patient_key(report), fingerprint(report))
                label = LocalLabel.of(report, _known_classes(spec, coded, strange), is_random, first, spec.edits)
                if is_random:
                    audits[further.get(LIST, "")].append(label)
                elif label.is_filled:
                    labels.append(label)
    for task, count in strange.items():
        log.warning("%s: %d labels are no class of the model's, and only count against its answer", task, count)
    for audit in audits.values():
        last = max((it.fingerprint for it in audit if it.is_filled), default=-1)
        labels += [it for it in audit if it.fingerprint <= last]
    if lost := sum(it.coded.screen == NOT_REPORTABLE and bool(it.coded.truth) for it in labels):
        log.warning("%d reports with codes are not reportable by the screen, which adapting does not change", lost)
    return labels


def _known_classes(spec: ModelSpec, coded: CodedReport, strange: Counter[str]) -> CodedReport:
    """A code has been parsed, but any other cell may hold a note, which must not get into the model."""
    if coded.reportable is False:
        return coded._replace(truth={})
    unknown = [t for t, label in coded.truth.items() if t not in CODING_TASKS and label not in spec.tasks[t].classes]
    strange.update(unknown)
    return coded._replace(truth={**coded.truth, **dict.fromkeys(unknown, NO_CODE)})

"""The `predict` step: files of reports in, a file of codes out, alone or over the ranks of an MPI job."""

import logging
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from pathcoder.cluster.placement import place
from pathcoder.cluster.world import World, join_world
from pathcoder.deploy.coded import CodedReport
from pathcoder.deploy.columns import Layout
from pathcoder.deploy.decision import DECISIONS
from pathcoder.deploy.drift import Watch
from pathcoder.deploy.explaining import describe_cutoff, describe_records
from pathcoder.deploy.model import Model, chunks
from pathcoder.deploy.output.formats import files_written, writing
from pathcoder.deploy.output.rows import WriteRow
from pathcoder.deploy.screen import ANSWERS, NOT_REPORTABLE
from pathcoder.ingest.cells import ReadSettings
from pathcoder.ingest.reading import reading
from pathcoder.ingest.report import Report
from pathcoder.support.files import require_apart

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Predicted:
    """A count of the rows that were written: reports, or tumours."""

    rows: int
    #: Those that were empty or unreadable, and so abstain with a reason.
    uncoded: int
    #: By task.
    accepted: dict[str, int]
    #: The ways in which the input is unlike the model's calibration reports.
    drift: list[str]
    #: By the screen's answer. Empty if the model has none.
    screened: dict[str, int] = field(default_factory=dict)
    #: By the decision on the whole record.
    decided: dict[str, int] = field(default_factory=dict)


def predict_paths(
    model: Path, paths: Sequence[Path], output: Path, read: ReadSettings | None, threads: int | None, **layout: Any
) -> Predicted | None:
    """`api.predict`, for a command that need not import the rest of `api`."""
    with join_world() as world:
        placement = place(world)
        loaded = world.together(lambda: Model(model, threads, placement))
        return predict_files(world, loaded, paths, output, world.together(lambda: loaded.layout(**layout)), read)


def predict_files(
    world: World, model: Model, paths: Sequence[Path], output: Path, layout: Layout, read: ReadSettings | None
) -> Predicted | None:
    """Every rank calls this, and rank 0 writes."""
    first = world.rank == 0
    with ExitStack() as stack:
        for file in files_written(output):
            world.together(partial(require_apart, paths, file))
        world.together(lambda: model.require_outside(output))
        write = world.together(lambda: stack.enter_context(writing(output, layout.types)) if first else None)
        if first:
            opened = reading(paths, read, title="predict", output=output, uncoded=True)
        else:  # the rejects are rank 0's to list
            opened = reading(paths, read and read.model_copy(update={"skip_bad": False}), uncoded=True)
        cases = _spread(world, model, world.together(lambda: stack.enter_context(opened)), layout.phrases)
        if write is None:
            for _ in cases:
                pass
            return None
        warn_of_model(layout)
        watch = Watch(model.spec.reference)
        cases = map(watch.see, cases)
        counts = _write(write, layout, layout.spec.tumors(cases) if layout.by == "tumor" else cases)
    if uncoded := counts["reason"] - counts["screen", NOT_REPORTABLE]:
        log.warning("%d rows could not be coded; the column 'reason' says why", uncoded)
    if drift := list(watch.differences()):
        log.warning(
            "these reports look unlike the model's calibration data (%s), so accepted codes may be less accurate than "
            "its card says; run `pathcoder calibrate` on a labelled sample of them",
            "; ".join(drift),
        )
    accepted = {str(task): counts[f"{task}_accepted"] for task in model.spec.tasks}
    screened = {answer: counts["screen", answer] for answer in ANSWERS if model.spec.screens}
    decided = {decision: counts["decision", decision] for decision in DECISIONS}
    return Predicted(counts["report_id"], uncoded, accepted, drift, screened, decided)


def _spread(world: World, model: Model, reports: Iterable[Report], phrases: bool) -> Iterator[CodedReport]:
    """Rank 0 gets every case, in order. Each rank reads all the input, and codes one chunk of each round."""
    if world.size == 1:
        yield from model.cases(reports, phrases)
        return
    stream = chunks(reports)

    def code_round() -> list[CodedReport] | None:
        """None when the input has ended."""
        own = [chunk if rank == world.rank else None for rank, chunk in enumerate(islice(stream, world.size))]
        return [case for chunk in own if chunk for case in model.code_chunk(chunk, phrases)] if own else None

    while (cases := world.together(code_round)) is not None:
        for coded in world.collect(cases):
            yield from map(CodedReport.from_json, coded)


def _write(write: WriteRow, layout: Layout, cases: Iterable[CodedReport]) -> Counter[Hashable]:
    """Returns how many rows have each column filled in or true, and how many have each screen and decision."""
    header, decision = layout.header, layout.header.index("decision")
    counts: Counter[Hashable] = Counter()
    for case in cases:
        write(case, row := layout.row(case))
        counts["screen", case.screen] += 1
        counts["decision", row[decision]] += 1
        counts.update(name for name, cell in zip(header, row, strict=True) if cell)
    return counts


def warn_of_model(layout: Layout) -> None:
    spec = layout.spec
    if spec.origin.synthetic:
        log.warning("this model learnt from synthetic reports, and is of no use on real ones")
    if spec.screen and spec.screen.notice and spec.screen.applies(spec.tasks):
        log.warning(
            "this model's screen is off, so a report with no cancer may get an accepted code; its card says why"
        )
    if spec.no_guarantee:
        log.warning("what this adapted model accepts has no guarantee: %s", spec.no_guarantee)
    elif spec.calibrated_on == "audit" and layout.by == "tumor":
        log.warning("an audit draws single reports, so what this model accepts by tumour has no guarantee")
    for task, own in spec.tasks.items():
        if own.cutoffs[layout.by].threshold is None:
            log.warning("%s: the model %s", task, describe_cutoff(own.cutoffs[layout.by], spec.abstain))
    if not spec.record:
        log.warning(
            "this model has no threshold for whole records, so all go to review; `pathcoder calibrate` sets one"
        )
    elif spec.record.cutoffs[layout.by].threshold is None:
        log.warning("whole records: the model %s", describe_records(spec.record, layout.by, spec.abstain))

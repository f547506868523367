"""The commands as Python functions. Bad input raises `InputError`; progress goes to the `pathcoder` logger."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pathcoder.cluster.doctor.examine import Diagnosis, examine
from pathcoder.cluster.schedulers.queue import QueuedJob, cancel_chain, queue_status
from pathcoder.cluster.schedulers.scheduler import Step
from pathcoder.cluster.schedulers.sitefile import load_site
from pathcoder.cluster.world import join_world
from pathcoder.codes.iccc import Recoded, recode
from pathcoder.corpus.prepare import PreparedCorpus, Summary, prepare_corpus
from pathcoder.corpus.store import Corpus
from pathcoder.deploy.adapting.adapt import Adapted, adapt_files
from pathcoder.deploy.adapting.review import Reviewed, review_files
from pathcoder.deploy.bench.timing import PredictSpeed, time_predict
from pathcoder.deploy.coded import Unit
from pathcoder.deploy.labelled import calibrate_files, evaluate_files
from pathcoder.deploy.model import Model
from pathcoder.deploy.monitor.step import survey_files
from pathcoder.deploy.predict import Predicted, predict_paths
from pathcoder.deploy.serve.server import serve_model
from pathcoder.deploy.serve.settings import ServeSettings
from pathcoder.evaluate.abstention import AbstainSettings
from pathcoder.ingest.cells import ReadSettings
from pathcoder.ingest.reading import read_reports
from pathcoder.ingest.recoding import RecodeCounts, recode_table
from pathcoder.ingest.report import Report
from pathcoder.nn.bench.compare import Speed, bench
from pathcoder.nn.device import claim_device
from pathcoder.report.compare import compare_runs
from pathcoder.report.feed import Monitored, write_monitoring
from pathcoder.report.write import Tables, write_report
from pathcoder.runner.chain import BatchJob, submit_chain
from pathcoder.runner.folder import RunFolder
from pathcoder.runner.gather import gather_results
from pathcoder.runner.options import CHECKPOINT_SECONDS, RETRIES, RunOptions
from pathcoder.runner.start import checked_plan, corpus_path, obtain_corpus
from pathcoder.runner.status import Status, run_status
from pathcoder.runner.steps import run_steps
from pathcoder.study.design import Design
from pathcoder.study.estimate import Estimate, assumed_pace, estimate
from pathcoder.study.fine_tuning import inheriting
from pathcoder.study.fold_file import write_folds
from pathcoder.study.job import Job
from pathcoder.study.jobfile import load_job
from pathcoder.study.plan import Member
from pathcoder.study.sizing import sized
from pathcoder.support.errors import InputError, PathcoderError, StoppedError
from pathcoder.support.files import require_apart
from pathcoder.support.hdf5 import is_damaged
from pathcoder.synth.reports import SynthSettings, write_synthetic

if TYPE_CHECKING:
    from pathcoder.runner.classifier import Classifier

__all__ = [
    "AbstainSettings",
    "Adapted",
    "BatchJob",
    "Classifier",
    "Corpus",
    "Diagnosis",
    "InputError",
    "Job",
    "Model",
    "Monitored",
    "Outlook",
    "PathcoderError",
    "PredictSpeed",
    "Predicted",
    "PreparedCorpus",
    "QueuedJob",
    "ReadSettings",
    "RecodeCounts",
    "Recoded",
    "Report",
    "Reviewed",
    "ServeSettings",
    "Speed",
    "Status",
    "StoppedError",
    "Summary",
    "SynthSettings",
    "Tables",
    "adapt",
    "bench",
    "bench_predict",
    "calibrate",
    "cancel",
    "compare",
    "doctor",
    "evaluate",
    "folds",
    "gather",
    "inspect",
    "load_job",
    "monitor",
    "plan",
    "predict",
    "prepare",
    "queue",
    "recode",
    "recode_file",
    "report",
    "review",
    "run",
    "serve",
    "status",
    "submit",
    "synth",
]

Location = str | Path
Locations = Location | Sequence[Location]


@dataclass(frozen=True)
class Outlook:
    """A job's networks, those of them still to train, and what these will cost."""

    members: list[Member]
    missing: list[Member]
    estimate: Estimate
    #: What its calibration patients can certify, if it asks for a guarantee.
    certifiable: str = ""


def inspect(files: Locations, settings: ReadSettings | None = None) -> Iterator[Report]:
    """Stream the reports in `files`, as understood."""
    return read_reports(_paths(files), settings)


def prepare(files: Locations, output: Location, settings: ReadSettings | None = None) -> PreparedCorpus | None:
    """Read, check and tokenize `files` into a `Corpus`, which can also give a `summary`.

    Under an MPI launcher all ranks call this, and only rank 0 gets the corpus.
    """
    with join_world() as world:
        return prepare_corpus(_paths(files), Path(output), settings, world)


def synth(output: Location, settings: SynthSettings | None = None) -> None:
    """Write synthetic labelled reports as CSV."""
    write_synthetic(settings or SynthSettings(), Path(output))


def recode_file(
    file: Location,
    output: Location,
    *,
    encoding: str | None = None,
    text: bool = False,
    settings: ReadSettings | None = None,
) -> RecodeCounts:
    """Copy a table of ICD-O-3 codes, with its ICCC groups added. `recode` does the same for arrays."""
    return recode_table(Path(file), Path(output), encoding, text, settings)


def plan(
    job: Location | Job,
    out: Location,
    *,
    overrides: Sequence[str] = (),
    measure: bool = False,
    threads: int | None = None,
) -> Outlook:
    """What `run` would do. Nothing is written to `out`; reports not yet prepared there go to a temporary file.

    `measure` times each kind of work on a sample, on so many `threads` of this machine, in place of an assumed pace.
    """
    if threads is not None and threads < 1:
        raise InputError(f"--threads {threads}: give a number from 1 up")
    began, (settings, name) = sum(os.times()[:4]), _job(job, overrides)
    folder = RunFolder(Path(out))
    path = corpus_path(settings, folder)
    with tempfile.TemporaryDirectory() as scratch:
        is_usable = settings.corpus or (path.exists() and not is_damaged(path))
        corpus = obtain_corpus(settings, path if is_usable else Path(scratch, path.name))
        settings = sized(settings, len(corpus))
        work = checked_plan(settings, name, corpus)
        missing, pace = folder.untrained(work), assumed_pace(settings, corpus)
        if measure and missing:
            from pathcoder.runner.pace import measure_pace

            pace = measure_pace(settings, corpus, missing, threads, sum(os.times()[:4]) - began, report)
    return Outlook(work.members, missing, estimate(settings, work, missing, pace), work.certifiable(settings))


def folds(job: Location | Job, output: Location, *, overrides: Sequence[str] = ()) -> int:
    """Write each report's split in each of the job's folds as CSV, for another system to follow. Returns the lines."""
    settings, name = _job(job, overrides)
    if inputs := [*settings.reports, *settings.read.labels, *filter(None, [settings.corpus])]:
        require_apart(inputs, Path(output))
    with tempfile.TemporaryDirectory() as scratch:
        corpus = obtain_corpus(settings, settings.corpus or Path(scratch, "corpus.h5"))
        try:
            return write_folds(Design(sized(settings, len(corpus)), corpus), Path(output))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None


def run(
    job: Location | Job,
    out: Location,
    *,
    overrides: Sequence[str] = (),
    group_size: int = 1,
    threads: int | None = None,
    predictions: bool = False,
    until: Step = "report",
    scratch: Location | None = None,
    time_limit: float | None = None,
    checkpoint_every: float = CHECKPOINT_SECONDS,
    retries: int = RETRIES,
    gpus: bool = False,
) -> Tables | None:
    """Do every missing step of `job`. Under an MPI launcher all ranks call this, and only rank 0 gets the tables.

    It raises `StoppedError` after a checkpoint on a signal or ahead of the time limit, which is in seconds.
    """
    local = None if scratch is None else Path(scratch)
    options = RunOptions(group_size, threads, until, local, time_limit, checkpoint_every, retries, gpus)
    finish = partial(report, out, predictions=predictions)
    return run_steps(partial(_job, job, overrides), RunFolder(Path(out)), options, finish)


def gather(out: Location) -> int:
    """Combine and score the members in the run folder `out`, and return the number of new results.

    For a deploy job with all its members, it also writes the model.
    """
    return gather_results(RunFolder(Path(out)))


def report(out: Location, *, predictions: bool = False, hide_below: int | None = None) -> Tables:
    """Gather what is trained in `out`, and write the tables, figures and page. `hide_below` overrides the job's."""
    gather(out)
    return write_report(RunFolder(Path(out)), predictions, hide_below)


def compare(
    runs: Sequence[Location], output: Location, *, methods: Sequence[str] = (), baseline: str | None = None
) -> Tables:
    """Average the runs of one job with several seeds, and write the tables into the folder `output`."""
    return compare_runs(_paths(runs), Path(output), methods, baseline)


def status(out: Location) -> Status:
    """How far the run in `out` has got."""
    return run_status(RunFolder(Path(out)))


def submit(
    job: Location | Job,
    out: Location,
    site: Location,
    *,
    overrides: Sequence[str] = (),
    site_overrides: Sequence[str] = (),
    array: int | None = None,
    group_size: int = 1,
    predictions: bool = False,
    dry_run: bool = False,
) -> list[BatchJob]:
    """Queue `job` as a chain of batch jobs. `site` is a profile's file, or the name of a shipped one."""
    profile = load_site(site, [*site_overrides, *([] if array is None else [f"array={array}"])])
    return submit_chain(*_job(job, overrides), Path(out), profile, group_size, predictions, dry_run)


def queue(out: Location) -> list[QueuedJob]:
    """The state of the batch jobs that were last submitted for `out`."""
    return queue_status(Path(out))


def cancel(out: Location) -> list[QueuedJob]:
    """End the batch jobs of `out`, and return those that were still in the queue."""
    return cancel_chain(Path(out))


def doctor(
    out: Location = ".", *, scratch: Location | None = None, gpus: bool = False, horovod: bool = False
) -> Diagnosis:
    """Check this installation and allocation. Under an MPI launcher all ranks call this."""
    local = Path(scratch) if scratch else None
    return examine(Path(out), local, gpus, horovod, lambda own: claim_device(own.threads, own.gpu_slot).name)


def predict(
    model: Location,
    files: Locations,
    output: Location,
    *,
    top: int = 1,
    phrases: bool = False,
    by: Unit = "report",
    settings: ReadSettings | None = None,
    threads: int | None = None,
    accuracy: float | None = None,
) -> Predicted | None:
    """Stream `files` through a model into `output`, whose ending gives its format. `accuracy` replaces its promise.

    Under an MPI launcher all ranks call this, and only rank 0 gets the counts. For reports in memory, use `Model.code`.
    """
    layout = {"top": top, "phrases": phrases, "by": by, "accuracy": accuracy}
    return predict_paths(Path(model), _paths(files), Path(output), settings, threads, **layout)


def evaluate(
    model: Location,
    files: Locations,
    *,
    by: Unit = "report",
    settings: ReadSettings | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Score a model on labelled reports: a row for each task, with 95% intervals."""
    return evaluate_files(Model(model, threads), _paths(files), by, settings)


def calibrate(
    model: Location,
    files: Locations,
    output: Location,
    abstain: AbstainSettings | None = None,
    *,
    settings: ReadSettings | None = None,
    threads: int | None = None,
) -> Model:
    """Copy a model to `output`, with thresholds from a random labelled sample of the reports that it is to code."""
    calibrate_files(Model(model, threads), _paths(files), Path(output), abstain or AbstainSettings(), settings)
    return Model(output, threads)


def review(
    model: Location,
    files: Locations,
    output: Location,
    *,
    size: int = 200,
    audit: int = 0,
    settings: ReadSettings | None = None,
    threads: int | None = None,
) -> Reviewed:
    """Write a worklist of the `size` reports whose labels would teach most, and `audit` more drawn at random.

    `output` ends in `.xlsx` or `.csv`, and holds report text.
    """
    return review_files(Model(model, threads), _paths(files), Path(output), size, audit, settings)


def adapt(
    model: Location,
    files: Locations,
    output: Location,
    abstain: AbstainSettings | None = None,
    *,
    settings: ReadSettings | None = None,
    threads: int | None = None,
) -> Adapted:
    """Copy a model to `output`, with the habits that filled worklists or other labelled reports show."""
    return adapt_files(Model(model, threads), _paths(files), Path(output), abstain or AbstainSettings(), settings)


def monitor(
    model: Location,
    files: Locations,
    output: Location,
    *,
    settings: ReadSettings | None = None,
    threads: int | None = None,
) -> Monitored:
    """Count a feed by month and laboratory, find what changed, and write tables and a page into the folder `output`."""
    examine = partial(survey_files, Model(model, threads), _paths(files), Path(output), settings)
    return write_monitoring(Path(output), examine)


def serve(
    model: Location,
    settings: ServeSettings | None = None,
    *,
    threads: int | None = None,
    ready: Callable[[str], object] = lambda address: None,
) -> None:
    """Give the records of `predict` over HTTP, until interrupted. It needs the extra `serve`.

    `ready` is called with the address, such as `http://127.0.0.1:8000`, once the model is loaded and clients can call.
    """
    serve_model(Path(model), settings or ServeSettings(), threads, ready)


def bench_predict(model: Location | None = None, files: Locations | None = None, *, rounds: int = 3) -> PredictSpeed:
    """Time `predict` beside a scikit-learn pipeline. With no model, it first trains one on synthetic reports."""
    if model and files:
        return time_predict(Path(model), _paths(files), rounds)
    if model or files:
        raise InputError("--model and --reports go together; give both, or neither for synthetic ones")
    with tempfile.TemporaryDirectory() as scratch:
        reports, folder = Path(scratch, "reports.csv"), RunFolder(Path(scratch, "run"))
        synth(reports, SynthSettings(reports=7000, tokens=500))
        quick = [f"reports={reports}", "limit=2000", "train.max_epochs=1"]
        run("deploy", folder.path, overrides=quick)
        return time_predict(folder.model, [reports], rounds)


def __getattr__(name: str) -> "type[Classifier]":
    """Only `Classifier` needs scikit-learn, which is slow to import."""
    if name != "Classifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pathcoder.runner.classifier import Classifier

    return Classifier


def _paths(files: Locations) -> list[Path]:
    return [Path(files)] if isinstance(files, str | Path) else [Path(file) for file in files]


def _job(job: Location | Job, overrides: Sequence[str]) -> tuple[Job, str]:
    """The job, and what errors call it."""
    if not isinstance(job, Job):
        return inheriting(load_job(job, overrides)), str(job)
    if overrides:
        raise InputError("overrides apply to a job file; give a Job its settings when you make it")
    return inheriting(job), "job"

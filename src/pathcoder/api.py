"""The commands as Python functions. Progress goes to the `pathcoder` logger.

Bad input raises `InputError`, and a file that cannot be written `PathcoderError`. The examples follow
`from pathcoder import api`. They run in a folder with labelled `reports.csv` and `sample.csv`, a `model` of them, a
small `job.toml`, and its finished run in `runs/study`.
"""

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
from pathcoder.runner.start import checked_plan, corpus_path, obtain_corpus, settled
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
    """Stream the reports in `files`, as they are understood.

    Parameters
    ----------
    files : Files or folders of reports, in any format that is read.
    settings : How to read them, where the files do not say.

    Returns
    -------
    A `Report` for each, in order.

    Raises
    ------
    InputError : A file cannot be read, or has bad rows. It is raised while they are iterated.

    Examples
    --------
    >>> next(api.inspect("reports.csv")).histology
    '8500'
    """
    return read_reports(_paths(files), settings)


def prepare(files: Locations, output: Location, settings: ReadSettings | None = None) -> PreparedCorpus | None:
    """Read, check and tokenize reports into a corpus, which a job can name.

    Under an MPI launcher every rank calls this, and all but rank 0 get None.

    Parameters
    ----------
    files : Files or folders of reports, in any format that is read.
    output : The HDF5 file to write.
    settings : How to read them, where the files do not say.

    Returns
    -------
    The corpus. Its `summary` counts the reports and their classes.

    Raises
    ------
    InputError : A file cannot be read, or has bad rows.

    Examples
    --------
    >>> len(api.prepare("reports.csv", "corpus.h5"))
    600
    """
    with join_world() as world:
        return prepare_corpus(_paths(files), Path(output), settings, world)


def synth(output: Location, settings: SynthSettings | None = None) -> None:
    """Write synthetic labelled reports as CSV.

    Parameters
    ----------
    output : The file to write. A name that ends in `.gz` is compressed.
    settings : How many reports, and of what kind.

    Raises
    ------
    InputError : `output` cannot be written.

    Examples
    --------
    >>> api.synth("made-up.csv", api.SynthSettings(mix="english", reports=50))
    >>> len(list(api.inspect("made-up.csv")))
    50
    """
    write_synthetic(settings or SynthSettings(), Path(output))


def recode_file(
    file: Location,
    output: Location,
    *,
    encoding: str | None = None,
    text: bool = False,
    settings: ReadSettings | None = None,
) -> RecodeCounts:
    """Copy a table of ICD-O-3 codes, with its ICCC childhood cancer groups added.

    Parameters
    ----------
    file : A table or NAACCR XML with site, histology and behavior.
    output : The CSV file to write.
    encoding : That of `file`, if it is not recognised.
    text : Whether to keep a column of report text.
    settings : Other headers, and whether to skip bad rows.

    Returns
    -------
    The number of rows, and of those that are unclassified, malformed or incomplete.

    Raises
    ------
    InputError : The file cannot be read, or lacks a column of codes.

    Examples
    --------
    >>> api.recode_file("reports.csv", "groups.csv").malformed
    0
    """
    return recode_table(Path(file), Path(output), encoding, text, settings)


def plan(
    job: Location | Job,
    out: Location,
    *,
    overrides: Sequence[str] = (),
    measure: bool = False,
    threads: int | None = None,
) -> Outlook:
    """Say what `run` would do, and write nothing to `out`.

    Parameters
    ----------
    job : A `Job`, a job file, or the name of a shipped one, such as "demo".
    out : The run folder.
    overrides : Changes to a job file, each as `KEY=VALUE`.
    measure : Whether to time a sample of the work on this machine, in place of an assumed pace.
    threads : The cores to measure on.

    Returns
    -------
    The job's members, those still to train, and their cost in time, memory and disk.

    Raises
    ------
    InputError : The job is not valid, or the reports cannot serve it.

    Examples
    --------
    >>> outlook = api.plan("job.toml", "runs/new", overrides=["methods=cnn"])
    >>> len(outlook.missing)  # two tasks in two folds
    4
    """
    if threads is not None and threads < 1:
        raise InputError(f"--threads {threads}: give a number from 1 up")
    began, (settings, name) = sum(os.times()[:4]), _job(job, overrides)
    folder = RunFolder(Path(out))
    path = corpus_path(settings, folder)
    with tempfile.TemporaryDirectory() as scratch:
        is_usable = settings.corpus or (path.exists() and not is_damaged(path))
        corpus = obtain_corpus(settings, path if is_usable else Path(scratch, path.name))
        settings = settled(settings, folder, corpus)
        work = checked_plan(settings, name, corpus)
        missing, pace = folder.untrained(work), assumed_pace(settings, corpus)
        if measure and missing:
            from pathcoder.runner.pace import measure_pace

            pace = measure_pace(settings, corpus, missing, threads, sum(os.times()[:4]) - began, report)
    return Outlook(work.members, missing, estimate(settings, work, missing, pace), work.certifiable(settings))


def folds(job: Location | Job, output: Location, *, overrides: Sequence[str] = ()) -> int:
    """Write each report's split in each of a job's folds as CSV, for another system to follow.

    Parameters
    ----------
    job : A `Job`, a job file, or the name of a shipped one, such as "demo".
    output : The file to write.
    overrides : Changes to a job file, each as `KEY=VALUE`.

    Returns
    -------
    The number of lines under the header.

    Raises
    ------
    InputError : The job is not valid, or the reports cannot be split as it asks.

    Examples
    --------
    >>> api.folds("job.toml", "folds.csv")
    1200
    """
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
    """Do every missing step of a job: prepare, train, gather and report.

    Under an MPI launcher every rank calls this, and all but rank 0 get None.

    Parameters
    ----------
    job : A `Job`, a job file, or the name of a shipped one, such as "demo".
    out : The run folder.
    overrides : Changes to a job file, each as `KEY=VALUE`.
    group_size : How many ranks train each network together, through Horovod.
    threads : The cores to use. By default all that this rank may use.
    predictions : Whether to write every scored report's code too.
    until : The last step: "prepare", "train" or "report".
    scratch : A folder on each node's own disk, for the corpus and a stacker's input.
    time_limit : Seconds. By default the scheduler's.
    checkpoint_every : Seconds between checkpoints.
    retries : How often to try a failed network again.
    gpus : Whether to fail unless every rank trains on a GPU.

    Returns
    -------
    The tables, or None if it ends before the report.

    Raises
    ------
    InputError : The job is not valid, or the reports cannot serve it.
    StoppedError : It saved a checkpoint and stopped, on a signal or ahead of the time limit. Call it again.
    PathcoderError : A network failed in every attempt. The others have been reported.

    Examples
    --------
    >>> tables = api.run("job.toml", "runs/study")
    >>> tables.summary.method.unique().tolist()
    ['cnn', 'vote', 'average', 'specialized']
    """
    local = None if scratch is None else Path(scratch)
    options = RunOptions(group_size, threads, until, local, time_limit, checkpoint_every, retries, gpus)
    finish = partial(report, out, predictions=predictions)
    return run_steps(partial(_job, job, overrides), RunFolder(Path(out)), options, finish)


def gather(out: Location) -> int:
    """Combine and score the members that are trained. A deploy job that has them all also gets its model.

    Parameters
    ----------
    out : The run folder.

    Returns
    -------
    The number of new results.

    Raises
    ------
    InputError : `out` is no run folder, or a file that it needs is damaged.

    Examples
    --------
    >>> api.gather("runs/study")  # `run` has done it
    0
    """
    return gather_results(RunFolder(Path(out)))


def report(out: Location, *, predictions: bool = False, hide_below: int | None = None) -> Tables:
    """Gather what is trained, and write the tables, the figures and the page.

    Parameters
    ----------
    out : The run folder.
    predictions : Whether to write every scored report's code too.
    hide_below : Hide smaller counts, for publication. By default as the job says.

    Returns
    -------
    The tables, each as a DataFrame by its name.

    Raises
    ------
    InputError : `out` is no run folder, or a file that it needs is damaged. Or it has no result yet.

    Examples
    --------
    >>> api.report("runs/study", hide_below=11)["differences"].baseline.iloc[0]
    'cnn'
    """
    gather(out)
    return write_report(RunFolder(Path(out)), predictions, hide_below)


def compare(
    runs: Sequence[Location], output: Location, *, methods: Sequence[str] = (), baseline: str | None = None
) -> Tables:
    """Average the runs of one job with several seeds.

    Parameters
    ----------
    runs : Their folders.
    output : The folder for the tables.
    methods : Those to show. By default all.
    baseline : The method that differences are from.

    Returns
    -------
    The tables.

    Raises
    ------
    InputError : The runs differ in more than their seeds and methods.

    Examples
    --------
    >>> api.compare(["runs/study"], "seeds", baseline="vote")["differences"].baseline.iloc[0]
    'vote'
    """
    return compare_runs(_paths(runs), Path(output), methods, baseline)


def status(out: Location) -> Status:
    """Say how far a run has got.

    Parameters
    ----------
    out : The run folder.

    Returns
    -------
    What is trained, what has failed, and about how long the rest will take.

    Raises
    ------
    InputError : `out` is no run folder, or a file that it needs is damaged.

    Examples
    --------
    >>> api.status("runs/study").done
    True
    """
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
    """Queue a job as a chain of three batch jobs, under Slurm or LSF.

    Parameters
    ----------
    job : A `Job`, a job file, or the name of a shipped one, such as "demo".
    out : The run folder.
    site : A site profile's file, or the name of a shipped one.
    overrides : Changes to a job file, each as `KEY=VALUE`.
    site_overrides : The same for the profile.
    array : The number of training jobs that share the run.
    group_size, predictions : As for `run`.
    dry_run : Whether to make the scripts and queue nothing.

    Returns
    -------
    Each step's script, and the scheduler's number for it.

    Raises
    ------
    InputError : The job or the profile is not valid, the scheduler refuses it, or `out` has jobs in the queue.

    Examples
    --------
    >>> [job.step for job in api.submit("job.toml", "runs/new", "slurm-cpu", dry_run=True)]
    ['prepare', 'train', 'report']
    """
    profile = load_site(site, [*site_overrides, *([] if array is None else [f"array={array}"])])
    return submit_chain(*_job(job, overrides), Path(out), profile, group_size, predictions, dry_run)


def queue(out: Location) -> list[QueuedJob]:
    """Give the state of the batch jobs that were last submitted for a run.

    Parameters
    ----------
    out : The run folder.

    Returns
    -------
    One for each job, or element of an array.

    Raises
    ------
    InputError : The record of its jobs is damaged.

    Examples
    --------
    >>> api.queue("runs/study")  # it was not submitted
    []
    """
    return queue_status(Path(out))


def cancel(out: Location) -> list[QueuedJob]:
    """End the batch jobs of a run. What they have trained stays.

    Parameters
    ----------
    out : The run folder.

    Returns
    -------
    Those that were still in the queue.

    Raises
    ------
    InputError : Nothing was submitted for `out`.
    PathcoderError : The scheduler does not answer.

    Examples
    --------
    >>> api.cancel("runs/study")
    Traceback (most recent call last):
    pathcoder.support.errors.InputError: ...
    """
    return cancel_chain(Path(out))


def doctor(
    out: Location = ".", *, scratch: Location | None = None, gpus: bool = False, horovod: bool = False
) -> Diagnosis:
    """Check this installation and allocation. Under an MPI launcher every rank calls this.

    Parameters
    ----------
    out : A folder that all ranks must share.
    scratch : A folder of each node's own, to check too.
    gpus, horovod : Whether the job needs them.

    Returns
    -------
    A finding for each check. A fault is a finding, and raises nothing.

    Examples
    --------
    >>> api.doctor().healthy
    True
    """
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
    """Code files of reports with a model. For reports in memory, use `Model.code`.

    Under an MPI launcher every rank calls this, and all but rank 0 get None.

    Parameters
    ----------
    model : A saved model's folder, or the run folder that holds it.
    files : Files or folders of reports, in any format that is read.
    output : The file to write: `.csv`, `.csv.gz`, `.xlsx`, `.parquet`, `.jsonl` or `.xml`.
    top : How many codes to give for each task.
    phrases : Whether to give the phrases behind each code. They are report text.
    by : A row for each "report", or for each "tumor".
    settings : How to read them, where the files do not say.
    threads : The cores to use. By default all that this rank may use.
    accuracy : A promise to keep in place of the model's own, such as 0.95.

    Returns
    -------
    Counts of the rows and their decisions, and any sign of drift.

    Raises
    ------
    InputError : The model is damaged, or a file cannot be read. A bad row is no error: it goes to review.

    Examples
    --------
    >>> api.predict("model", "reports.csv", "codes.csv").rows
    600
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
    """Score a model on labelled reports.

    Parameters
    ----------
    model : A saved model's folder, or the run folder that holds it.
    files : Files or folders of reports, in any format that is read.
    by : Score each "report", or each "tumor".
    settings : How to read them, where the files do not say.
    threads : The cores to use. By default all that this rank may use.

    Returns
    -------
    A row for each task: F1, coverage and accuracy when accepted, with 95% intervals.

    Raises
    ------
    InputError : The model is damaged, or a file cannot be read. Or no report has a label.

    Examples
    --------
    >>> api.evaluate("model", "reports.csv").task.tolist()
    ['histology', 'subsite', 'behavior', 'laterality']
    """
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
    """Copy a model, with thresholds from a random labelled sample of the reports that it is to code.

    Parameters
    ----------
    model : A saved model's folder, or the run folder that holds it.
    files : The sample. It must hold no patient that the model trained on.
    output : The new model's folder.
    abstain : The accuracy to promise. By default the model's own.
    settings : How to read them, where the files do not say.
    threads : The cores to use. By default all that this rank may use.

    Returns
    -------
    The new model.

    Raises
    ------
    InputError : The model is damaged, or a file cannot be read. Or there is no accuracy to promise.

    Examples
    --------
    >>> api.calibrate("model", "sample.csv", "local", api.AbstainSettings(accuracy=0.9)).spec.abstain.accuracy
    0.9
    """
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
    """Write a worklist of reports for a registrar to code.

    Parameters
    ----------
    model : A saved model's folder, or the run folder that holds it.
    files : Files or folders of reports, in any format that is read.
    output : An `.xlsx` or `.csv` file. It holds report text.
    size : How many of the reports whose labels would teach most.
    audit : How many more to draw at random. They renew the guarantee.
    settings : How to read them, where the files do not say.
    threads : The cores to use. By default all that this rank may use.

    Returns
    -------
    How many reports it read, and how many of each kind it listed.

    Raises
    ------
    InputError : The model is damaged, or a file cannot be read. Or no report is left to review.

    Examples
    --------
    >>> api.review("model", "sample.csv", "worklist.xlsx", size=20, audit=10).random
    10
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
    """Copy a model, with the coding habits that labelled reports show.

    Parameters
    ----------
    model : A saved model's folder, or the run folder that holds it.
    files : Filled worklists, or any labelled reports.
    output : The new model's folder.
    abstain : The accuracy to promise. By default the model's own.
    settings : How to read them, where the files do not say.
    threads : The cores to use. By default all that this rank may use.

    Returns
    -------
    The new model, the habits that it learnt, and what they gained.

    Raises
    ------
    InputError : The model is damaged, or a file cannot be read. Or no report has a label.

    Examples
    --------
    >>> api.adapt("model", "sample.csv", "adapted").taught
    100
    """
    return adapt_files(Model(model, threads), _paths(files), Path(output), abstain or AbstainSettings(), settings)


def monitor(
    model: Location,
    files: Locations,
    output: Location,
    *,
    settings: ReadSettings | None = None,
    threads: int | None = None,
) -> Monitored:
    """Count a feed by month and laboratory, and find what changed.

    Parameters
    ----------
    model : A saved model's folder, or the run folder that holds it.
    files : Files or folders of reports, in any format that is read.
    output : The folder for the tables and the page.
    settings : How to read them, where the files do not say.
    threads : The cores to use. By default all that this rank may use.

    Returns
    -------
    The findings and the tables.

    Raises
    ------
    InputError : The model is damaged, or a file cannot be read.

    Examples
    --------
    >>> api.monitor("model", "sample.csv", "watch").page.name
    'monitor.html'
    """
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

    Parameters
    ----------
    model : A saved model's folder, or the run folder that holds it.
    settings : The address, the token and the limits.
    threads : The cores to use. By default all that this rank may use.
    ready : Called with the address once clients can call.

    Raises
    ------
    InputError : The model is damaged, the port is taken, or a host other than loopback has no token.

    Examples
    --------
    >>> def stop(address):
    ...     print(address)
    ...     raise KeyboardInterrupt  # as Ctrl-C would
    >>> api.serve("model", api.ServeSettings(port=0), ready=stop)
    http://127.0.0.1:...
    """
    serve_model(Path(model), settings or ServeSettings(), threads, ready)


def bench_predict(model: Location | None = None, files: Locations | None = None, *, rounds: int = 3) -> PredictSpeed:
    """Time `predict` beside a scikit-learn pipeline.

    Parameters
    ----------
    model, files : Give both, or neither to train a model on synthetic reports first.
    rounds : The median of so many counts.

    Returns
    -------
    CPU seconds on one core, for a file, for a cold start and for one more report.

    Raises
    ------
    InputError : Only one of `model` and `files` is given, or either cannot be read.

    Examples
    --------
    >>> speed = api.bench_predict("model", "reports.csv", rounds=1)
    >>> speed.reports, min(vars(speed).values()) > 0
    (600, True)
    """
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

"""A run folder's `batch/`: the frozen job, the scripts, their logs and the record of the chain."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from pathcoder.cluster.lease import Lease
from pathcoder.cluster.schedulers.scheduler import Step, Submitted
from pathcoder.cluster.schedulers.site import SchedulerName
from pathcoder.support.errors import InputError
from pathcoder.support.hashing import digest
from pathcoder.support.records import read_record

CHAIN_VERSION = 2


class Record(BaseModel):
    """`chain.json`: the jobs that were last submitted here, in order."""

    format_version: int = CHAIN_VERSION
    scheduler: SchedulerName
    jobs: list[Submitted]


class BatchFolder:
    """The jobs' working directory, so that no path has to pass through a scheduler's own quoting."""

    def __init__(self, run: Path) -> None:
        self.run = run.resolve()
        self.path = self.run / "batch"
        self.job = self.path / "job.json"
        self.record = self.path / "chain.json"

    def job_name(self, step: Step) -> str:
        """Other users see it in the queue, so it says nothing of the study."""
        return f"pathcoder-{step}-{digest(str(self.run))[:6]}"

    def script(self, step: Step, suffix: str) -> Path:
        return self.path / f"{step}.{suffix}"

    def log(self, step: Step, number: str, index: object = None) -> Path:
        return self.path / f"{step}-{number}{'' if index is None else f'_{index}'}.log"

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep a second `submit` out."""
        with Lease(self.path) as lease:
            if not lease.take("submit"):
                raise InputError(f"{self.run}: another submit is at work on it; wait for that one")
            yield

    def read_record(self) -> Record | None:
        """None if nothing was ever submitted here."""
        remedy = "cancel its jobs by hand, then delete it"
        return read_record(self.record, Record, range(2, CHAIN_VERSION + 1), remedy)

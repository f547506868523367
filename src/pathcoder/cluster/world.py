"""The ranks of a job, and the few collective calls that they need.

Messages are JSON. Waiting ranks sleep between polls, since MPI's blocking calls spin on a core that a
neighbour could be training on.
"""

import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from pathcoder.support.errors import InputError, PathcoderError, StoppedError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.01
T = TypeVar("T")
#: The innermost launcher comes first: an `mpiexec` within a Slurm job starts its helpers with `srun`.
_SIZE_VARIABLES = (
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "JSM_NAMESPACE_SIZE",
    "SLURM_STEP_NUM_TASKS",
)
_RANK_VARIABLES = ("PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE")


class World:
    """Some ranks. With no communicator it is this process alone, and MPI is never loaded."""

    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.size: int = 1 if comm is None else comm.Get_size()

    def split(self, color: int) -> "World":
        """The ranks that pass the same `color`."""
        return self if self.size == 1 else World(self.comm.Split(color, self.rank))

    def node(self) -> "World":
        """The ranks on this one's node."""
        if self.size == 1:
            return self
        from mpi4py import MPI

        return World(self.comm.Split_type(MPI.COMM_TYPE_SHARED, self.rank))

    def exchange(self, value: Any) -> list[Any]:
        """Every rank's `value`, in rank order."""
        return self._gather(value, everywhere=True)

    def collect(self, value: Any) -> list[Any]:
        """The same on rank 0. The others get an empty list."""
        return self._gather(value, everywhere=False)

    def _gather(self, value: Any, everywhere: bool) -> list[Any]:
        own = json.dumps(value).encode()
        if self.size == 1:
            return [json.loads(own)]
        sizes, own_size = np.zeros(self.size, np.int32), np.array([len(own)], np.int32)
        request = self.comm.Iallgather(own_size, sizes)
        while not request.Test():
            time.sleep(POLL_SECONDS)
        if self.rank and not everywhere:
            self.comm.Gatherv(own, None)
            return []
        joined = bytearray(int(sizes.sum()))
        (self.comm.Allgatherv if everywhere else self.comm.Gatherv)(own, [joined, sizes.tolist()])
        return [json.loads(joined[end - size : end]) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]

    def meet(self, seconds: float | None) -> bool:
        """Wait for all the ranks, and say whether they came in time. If not, only `abort` may follow."""
        if self.size == 1:
            return True
        request, start = self.comm.Ibarrier(), time.monotonic()
        while not request.Test():
            if seconds is not None and time.monotonic() - start > seconds:
                return False
            time.sleep(POLL_SECONDS)
        return True

    def together(self, work: Callable[[], T]) -> T:
        """Run `work` on every rank. If any raises a `PathcoderError`, all raise the first, and rank 0 reports it."""
        failure = None
        try:
            result = work()
        except PathcoderError as error:
            if self.size == 1:
                raise
            failure = error.exit_status, str(error)
        for status, message in filter(None, self.exchange(failure)):
            shared = {kind.exit_status: kind for kind in (PathcoderError, InputError, StoppedError)}[status](message)
            shared.collective, shared.silent = True, self.rank != 0
            raise shared
        return result

    def on_first(self, work: Callable[[], T]) -> T:
        """Run `work` on rank 0 alone, and give all ranks its JSON-serialisable result or its error."""
        result: T = self.exchange(self.together(work if self.rank == 0 else lambda: None))[0]
        return result

    def abort(self, error: BaseException) -> None:
        """Report an error of this rank's alone and end the job, whose other ranks would wait for ever."""
        if isinstance(error, PathcoderError):
            log.error("rank %d: %s", self.rank, error)
        elif not isinstance(error, KeyboardInterrupt):
            traceback.print_exception(error)
        sys.stderr.flush()
        time.sleep(0.5)  # a launcher drops the output that it has not yet passed on
        self.comm.Abort(getattr(error, "exit_status", 1))


def launched_ranks(environment: Mapping[str, str] = os.environ) -> int | None:
    """How many ranks the launcher says that it started, if it says."""
    for name in _SIZE_VARIABLES:
        # The shell of `srun --pty` is one process, whatever the size of its step.
        if environment.get(name, "").isdigit() and not (name.startswith("SLURM") and "SLURM_PTY_PORT" in environment):
            return int(environment[name])
    return None


def needs_mpi(environment: Mapping[str, str] = os.environ) -> bool:
    """Whether this may be one rank of several. A lone process runs where no MPI is installed."""
    ranks = launched_ranks(environment)
    return ranks > 1 if ranks else any(name in environment for name in _RANK_VARIABLES)


@contextmanager
def join_world() -> Iterator[World]:
    """All the ranks of this job. An exception that leaves the block on only some of them ends them all."""
    world = _connect() if needs_mpi() else World()
    try:
        yield world
    except BaseException as error:
        if world.size > 1 and not getattr(error, "collective", False):
            world.abort(error)
        raise


def _connect() -> World:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        raise InputError(
            "mpi4py finds no MPI library; load your site's MPI module, or run `pip install mpich` and use its mpiexec"
        ) from None
    world, expected = World(MPI.COMM_WORLD), launched_ranks()
    if expected not in (None, world.size):
        raise InputError(
            f"the launcher started {expected} ranks but MPI sees {world.size}, so they would repeat each other's work; "
            "give srun --mpi=pmi2 (MPICH) or --mpi=pmix (Open MPI), or use the mpiexec of mpi4py's own MPI"
        )
    if MPI.Query_thread() < MPI.THREAD_MULTIPLE:
        raise InputError("this MPI lacks MPI_THREAD_MULTIPLE; load one that has it, or run `pip install mpich`")
    return world

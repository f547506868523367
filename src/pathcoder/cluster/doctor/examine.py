"""All the checks, on every rank."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pathcoder.cluster.doctor.collectives import check_collectives
from pathcoder.cluster.doctor.finding import Finding
from pathcoder.cluster.doctor.gpus import Claim, check_devices
from pathcoder.cluster.doctor.ranks import check_deadline, check_ranks
from pathcoder.cluster.doctor.storage import check_folder, check_scratch
from pathcoder.cluster.world import join_world
from pathcoder.support.errors import InputError

log = logging.getLogger(__name__)

#: Loading TensorFlow from a busy shared file system can take minutes.
PATIENCE_SECONDS = 300.0


@dataclass(frozen=True)
class Diagnosis:
    """Every rank gets the same findings."""

    findings: list[Finding]
    rank: int = 0

    @property
    def healthy(self) -> bool:
        return all(finding.verdict != "failed" for finding in self.findings)


def examine(folder: Path, scratch: Path | None, gpus: bool, horovod: bool, claim: Claim) -> Diagnosis:
    with ExitStack() as stack:
        try:
            with _watched("starting MPI"):
                world = stack.enter_context(join_world())
        except InputError as error:  # each process is then alone, and says so itself
            return Diagnosis([Finding("ranks", "failed", str(error))])
        findings = [check_ranks(world), check_deadline(world)]
        with _watched("writing to the folder"):
            findings += [check_folder(world, folder), check_scratch(world, scratch)]
        with _watched("starting TensorFlow"):
            findings.append(check_devices(world, gpus, claim))
        with _watched("Horovod's allreduce"):
            findings += check_collectives(world, horovod)
        return Diagnosis(findings, world.rank)


@contextmanager
def _watched(activity: str) -> Iterator[None]:
    """End the process if the block hangs. A wait within MPI or NCCL cannot be interrupted."""

    def give_up() -> None:
        log.error("%s has hung for %.0f s; check the network and the modules", activity, PATIENCE_SECONDS)
        os._exit(1)

    timer = threading.Timer(PATIENCE_SECONDS, give_up)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()

"""Whether the job has the ranks and the time that were asked for."""

import os
import socket
import time
from collections.abc import Mapping

from pathcoder.cluster.deadline import job_end
from pathcoder.cluster.doctor.finding import Finding
from pathcoder.cluster.launcher import launched_ranks
from pathcoder.cluster.world import World


def check_ranks(world: World, environment: Mapping[str, str] = os.environ) -> Finding:
    """Joining the world has already compared its size with the launcher's."""
    nodes = set(world.exchange(environment.get("SLURMD_NODENAME") or socket.gethostname()))
    allotted = environment.get("SLURM_NTASKS") or environment.get("LSB_DJOB_NUMPROC", "")
    if world.size == 1 and launched_ranks(environment) is None and allotted.isdecimal() and int(allotted) > 1:
        advice = "start it with srun, mpirun or jsrun to check them all"
        return Finding("ranks", "warning", f"this is one process in an allocation for {allotted}; {advice}")
    return Finding("ranks", "ok", f"{world.size} rank(s) on {len(nodes)} node(s)")


def check_deadline(world: World) -> Finding:
    if end := world.on_first(job_end):
        return Finding("time limit", "ok", f"{(end - time.time()) / 60:,.0f} minute(s) left")
    if not {"SLURM_JOB_ID", "LSB_JOBID"} & set(os.environ):
        return Finding("time limit", "skipped", "this is no Slurm or LSF job")
    return Finding("time limit", "warning", "the scheduler tells of none; if there is one, give `run` --time-limit")

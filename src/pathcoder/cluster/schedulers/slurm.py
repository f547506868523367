"""Slurm's commands."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from pathcoder.cluster.schedulers.scheduler import Listed, State, Submitted, call, failure, job_number

log = logging.getLogger(__name__)

_FAILED = ("FAILED", "TIMEOUT", "NODE_FAIL", "BOOT_FAIL", "OUT_OF_MEMORY", "DEADLINE", "PREEMPTED")
#: Any other state, such as COMPLETING, is that of a job that still holds nodes.
_STATES: dict[str, State] = {
    **dict.fromkeys(("PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT"), "pending"),
    **dict.fromkeys(("SUSPENDED", "STOPPED"), "suspended"),
    **dict.fromkeys(_FAILED, "failed"),
    "COMPLETED": "done",
    "CANCELLED": "cancelled",
}
#: A user's defaults that would outrank the script's lines, or hide jobs.
_OVERRIDING = r"SBATCH_(JOB_NAME|OUTPUT|ARRAY_INX|SIGNAL|NO_REQUEUE|OPEN_MODE|WAIT)$|SQUEUE_|SCANCEL_"
#: The variables that are not named as their option is, and the options that have a letter.
_OPTIONS = {"TIMELIMIT": "time", "MEM_PER_NODE": "mem", "REQ_SWITCH": "switches"}
_LETTERS = {"A": "account", "p": "partition", "q": "qos", "t": "time", "C": "constraint", "G": "gpus"}
#: The profile alone decides these. Of the kinds of memory, Slurm takes only one.
_ALWAYS, _MEMORY = r"gres$|gpus|cpus-per-gpu", {"mem", "mem-per-cpu", "mem-per-gpu"}
#: What a job that we are called from would hand down to ours.
_INHERITED = r"SLURM_(?!CONF|CLUSTERS$)|SRUN_|PMIX?_"


class Slurm:
    command = "sbatch"

    def submit(self, script: Path, after: str | None) -> str:
        waits = [f"--dependency=afterok:{after}", "--kill-on-invalid-dep=yes"] if after else []
        environment = _yielding_to(script, _environment())
        done = call("sbatch", "--parsable", *waits, script.name, folder=script.parent, environment=environment)
        return job_number(script, done, r"^(\d+)(;.*)?$")

    def look_up(self, jobs: Sequence[Submitted]) -> list[Listed]:
        # By name, since asking for the number of a forgotten job is an error.
        options = "--noheader", "--all", "--array", "--states=all", "--format=%F|%K|%j|%T|%r"
        done = call("squeue", *options, f"--name={','.join(job.name for job in jobs)}", environment=_environment())
        if done.returncode:
            raise failure(done)
        rows = [line.split("|", 4) for line in done.stdout.splitlines() if line.count("|") >= 4]
        return [_listed(*row) for row in rows]

    def cancel(self, job: Submitted) -> None:
        done = call("scancel", "--quiet", job.id, environment=_environment())
        if done.returncode:
            raise failure(done)


def _listed(number: str, index: str, name: str, state: str, reason: str) -> Listed:
    known = _STATES.get(state, "running")
    detail = {"pending": reason, "failed": state}.get(known, "")
    detail = "" if detail in ("None", "FAILED") else detail
    return Listed(number, int(index) if index.isdecimal() else None, name, known, detail)


def _yielding_to(script: Path, environment: dict[str, str]) -> dict[str, str]:
    """A variable `SBATCH_*` outranks a script's lines, so it is passed on only where the profile is silent."""
    lines = " ".join(line for line in script.read_text().splitlines() if line.startswith("#SBATCH"))
    given = {*re.findall(r" --([\w-]+)", lines), *map(_LETTERS.get, re.findall(r" -(\w)", lines))}
    given |= _MEMORY if given & _MEMORY else set()
    for name in [name for name in environment if name.startswith("SBATCH_")]:
        option = _OPTIONS.get(own := name.removeprefix("SBATCH_"), own.lower().replace("_", "-"))
        if option in given or re.match(_ALWAYS, option):
            del environment[name]
            log.info("%s: %s is passed over, since the site profile decides that", script.name, name)
        else:
            log.warning("%s: %s from your environment applies, beside the site profile", script.name, name)
    return environment


def _environment() -> dict[str, str]:
    unwanted = f"{_OVERRIDING}|{_INHERITED}" if "SLURM_JOB_ID" in os.environ else _OVERRIDING
    return {name: value for name, value in os.environ.items() if not re.match(unwanted, name)}

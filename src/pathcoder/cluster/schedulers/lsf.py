"""LSF's commands."""

import re
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess

from pathcoder.cluster.schedulers.scheduler import Listed, State, Submitted, call, failure, job_number

#: Any other state, such as UNKWN, is that of a job that may still hold hosts.
_STATES: dict[str, State] = {
    **dict.fromkeys(("PEND", "WAIT", "PROV"), "pending"),
    **dict.fromkeys(("PSUSP", "USUSP", "SSUSP"), "suspended"),
    "DONE": "done",
    "EXIT": "failed",
}
_ROW = re.compile(r"^(\d+)\|(\w+)\|(.*?)(?:\[(\d+)\])?$", re.MULTILINE)
_GONE = re.compile(r"is not found|already finished|No matching job found")


class Lsf:
    command = "bsub"

    def submit(self, script: Path, after: str | None) -> str:
        waits = ["-w", f"done({after})", "-ti"] if after else []
        # Every LSF reads the #BSUB lines of its standard input, and only some those of a named file.
        done = call("bsub", *waits, text=script.read_text("utf-8"), folder=script.parent)
        return job_number(script, done, r"^Job <(\d+)> is submitted")

    def look_up(self, jobs: Sequence[Submitted]) -> list[Listed]:
        done = call("bjobs", "-a", "-noheader", "-o", "jobid stat job_name delimiter='|'", *(job.id for job in jobs))
        _check(done)
        return [
            Listed(number, int(index) if index else None, name, _STATES.get(state, "running"), "")
            for number, state, name, index in _ROW.findall(done.stdout)
        ]

    def cancel(self, job: Submitted) -> None:
        _check(call("bkill", job.id))


def _check(done: CompletedProcess[str]) -> None:
    """LSF calls it an error that a job is over."""
    lines = done.stderr.strip().splitlines()
    if done.returncode and not (lines and all(_GONE.search(line) for line in lines)):
        raise failure(done)

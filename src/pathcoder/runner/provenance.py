"""Which code produced a run."""

import json
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from pathcoder.support.version import VERSION

_PACKAGES = ("tensorflow", "tensorflow-cpu", "horovod", "mpi4py", "numba", "numpy", "h5py", "scikit-learn")


def versions() -> dict[str, str | None]:
    """Our version and commit, and the versions of the installed packages that can affect a result."""
    found = {"pathcoder": VERSION, "commit": _commit(), "python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def _commit() -> str | None:
    """The checkout's commit, or the one that pip installed from. A plain wheel records none."""
    checkout = Path(__file__).parents[3]
    if (checkout / ".git").exists():
        command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.strip()
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("pathcoder").read_text("direct_url.json") or "{}")
        return str(origin["vcs_info"]["commit_id"])
    return None

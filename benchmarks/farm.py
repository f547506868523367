"""What a job's tasks spend outside their batches, and how much faster a farm of two ranks trains them than one.

source env/loopback.sh; .venv/bin/python benchmarks/farm.py JOB [KEY=VALUE]...
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from pathcoder import api
from pathcoder.nn.textcnn import TextCNN
from pathcoder.nn.trainer import Trainer
from pathcoder.runner.rank import Rank

_TOOLS = Path(sys.executable).parent


def overhead(job: str, overrides: Sequence[str], out: Path) -> None:
    """A task is all that a rank does between two hand-outs. Its work is its epochs and its prediction batches."""
    tasks: list[float] = []
    work: list[list[float]] = []

    def timed(function: Callable[..., Any], record: Callable[[float], None]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            if function is attempt:
                work.append([])
            start, result = time.perf_counter(), function(*args)
            record(time.perf_counter() - start)
            return result

        return call

    attempt = Rank.attempt
    with (
        patch.object(Rank, "attempt", timed(attempt, tasks.append)),
        patch.object(Trainer, "train_epoch", timed(Trainer.train_epoch, lambda seconds: work[-1].append(seconds))),
        patch.object(TextCNN, "logits", timed(TextCNN.logits, lambda seconds: work[-1].append(seconds))),
    ):
        api.run(job, out, overrides=overrides, threads=1, until="train")
    # The first epoch and the first validation also trace and compile. The second ones are as much work.
    once = sum(work[0][:2]) - sum(work[0][2:4])
    outside = np.array(tasks) - [sum(seconds) for seconds in work]
    print(f"{len(tasks)} tasks of {np.mean(tasks):.1f} s on one core; {once:.1f} s to trace and compile, once a rank.")
    median, whole = np.median(outside / tasks), (outside.sum() + once) / sum(tasks)
    print(f"Overhead: {median:.1%} of the median task, and {whole:.1%} of all of them with the compiling.")


def training_seconds(job: str, overrides: Sequence[str], out: Path, ranks: int) -> float:
    """Of the whole command, on a prepared corpus."""
    api.run(job, out, overrides=overrides, until="prepare")
    command = [_TOOLS / "mpiexec", "-n", str(ranks), _TOOLS / "pathcoder", "run", job, "--out", out, "--threads", "1"]
    start = time.perf_counter()
    subprocess.run(
        [*command, "--until", "train", *(f"--set={one}" for one in overrides)], check=True, capture_output=True
    )
    return time.perf_counter() - start


def main(job: str, *overrides: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        one, two = (training_seconds(job, overrides, Path(folder, str(ranks)), ranks) for ranks in (1, 2))
        print(f"Training takes {one:.0f} s on one rank and {two:.0f} s on two, start-up included: {one / two:.2f}x.")
        overhead(job, overrides, Path(folder, "timed"))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Runs both sides of the benchmark on the same cores, one after the other."""

import json
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from pathcoder.cluster.placement import usable_cores
from pathcoder.nn.batch import pack
from pathcoder.nn.bench.workload import Workload
from pathcoder.support.errors import InputError, PathcoderError
from pathcoder.support.progress import progress


@dataclass(frozen=True)
class Speed:
    """A benchmark's result. Times are seconds for one batch; a speed-up is Keras's time over ours."""

    train_speedup: float
    predict_speedup: float
    train_seconds: float
    predict_seconds: float
    keras_train_seconds: float
    keras_predict_seconds: float
    device: str
    threads: int
    batch: int
    vocabulary: int
    classes: int
    mean_tokens: float
    distinct_words_per_batch: float
    #: On a CPU, the table's product at the cores' measured peak plus its reads at their measured bandwidth.
    train_floor_seconds: float | None = None
    predict_floor_seconds: float | None = None
    peak_operations_per_second: float | None = None
    table_bytes_per_second: float | None = None


def bench(threads: int | None = None, workload: Workload | None = None) -> Speed:
    """Time training and prediction beside plain padded Keras.

    Parameters
    ----------
    threads : The cores to use. By default all.
    workload : The network and the reports. By default the published size, which takes some minutes.

    Returns
    -------
    Both sides' seconds for a batch, and their ratios.

    Raises
    ------
    InputError : This process has fewer cores than `threads`.

    Examples
    --------
    >>> from pathcoder.nn.bench.workload import Workload
    >>> small = Workload(model={"embedding": 8, "filters": 8, "max_tokens": 50}, vocabulary=300, batches=2, rounds=1)
    >>> speed = api.bench(1, small)
    >>> speed.train_speedup > 0, speed.predict_speedup > 0, speed.predict_floor_seconds > 0
    (True, True, True)
    """
    workload, threads = workload or Workload(), checked_threads(threads)
    with progress("bench", 2) as update:
        update(0, "timing pathcoder")
        ours = _time("ours", threads, workload)
        update(1, "timing plain Keras")
        plain = _time("keras", threads, workload)
        update(2, "done")
    texts, labels = workload.reports()
    batches = np.arange(len(labels)).reshape(-1, workload.train.batch)
    return Speed(
        **ours,
        **plain,
        train_speedup=plain["keras_train_seconds"] / ours["train_seconds"],
        predict_speedup=plain["keras_predict_seconds"] / ours["predict_seconds"],
        threads=threads,
        batch=workload.train.batch,
        vocabulary=workload.vocabulary,
        classes=workload.classes,
        mean_tokens=float(np.minimum(np.diff(texts.offsets), workload.model.max_tokens).mean()),
        distinct_words_per_batch=float(np.mean([len(pack(texts, rows, workload.model).words) for rows in batches])),
    )


def checked_threads(threads: int | None) -> int:
    cores = len(usable_cores())
    if threads is not None and not 1 <= threads <= cores:
        raise InputError(f"--threads {threads}: this process may use {cores} cores; ask for 1 to {cores}")
    return threads or cores


def _time(side: str, threads: int, workload: Workload) -> Any:
    """Some fields of `Speed`."""
    command = [sys.executable, "-m", "pathcoder.nn.bench.timing", side, str(threads), workload.model_dump_json()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] if done.returncode > 0 else "killed, perhaps out of memory"
        raise PathcoderError(f"bench: timing {side} failed: {cause}")
    return json.loads(done.stdout.splitlines()[-1])

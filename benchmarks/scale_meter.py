"""Running a `pathcoder` command, and measuring its time and private memory."""

import signal
import sys
import time
from bisect import bisect
from collections.abc import Callable
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from subprocess import STDOUT
from typing import NamedTuple

import psutil  # type: ignore[import-untyped]

_BETWEEN_SAMPLES = 0.02
#: Looking for children takes far longer than a sample.
_SAMPLES_A_SEARCH = 25
_STOPPED = 75


class Cost(NamedTuple):
    seconds: float
    #: The most that the command and its children had at once. Pages of mapped files are left out.
    private_bytes: int
    cores: int
    #: Other work on the machine changes these far less than `seconds`.
    cpu_seconds: float = 0.0

    def after(self, other: "Cost") -> "Cost":
        peak = max(self.private_bytes, other.private_bytes)
        return Cost(self.seconds + other.seconds, peak, self.cores, self.cpu_seconds + other.cpu_seconds)


class Sample(NamedTuple):
    #: By `time.time`.
    time: float
    private_bytes: int
    cpu_seconds: float


def measure(log: Path, *arguments: object, until: Callable[[], bool] | None = None) -> Cost:
    """With `until`, the clock stops when that comes true. The run is then told to stop, and its memory still counts."""
    samples, end = watch(log, "-m", "pathcoder", *arguments, until=until)
    return between(samples, 0, end)._replace(private_bytes=max(sample.private_bytes for sample in samples))


def between(samples: list[Sample], start: float, end: float) -> Cost:
    """From the last sample before `start`, so that consecutive stretches add up."""
    first, last = (max(bisect(samples, moment, key=lambda sample: sample.time) - 1, 0) for moment in (start, end))
    times, sizes, cpu = zip(*samples[first : last + 1], strict=True)
    return Cost(times[-1] - times[0], max(sizes), len(psutil.Process().cpu_affinity()), max(cpu) - cpu[0])


def watch(log: Path, *arguments: object, until: Callable[[], bool] | None = None) -> tuple[list[Sample], float]:
    """Run Python. Returns the samples, and when it ended or `until` came true."""
    command, samples, end = [sys.executable, *map(str, arguments)], [Sample(time.time(), 0, 0)], 0.0
    with log.open("w") as output, psutil.Popen(command, stdout=output, stderr=STDOUT) as process:
        for sample in takewhile(lambda _: process.poll() is None, count()):
            if sample % _SAMPLES_A_SEARCH == 0:
                family = [process, *process.children(recursive=True)]
            sizes, cpu = zip(*map(_usage, family), strict=True)
            samples.append(Sample(time.time(), sum(sizes), sum(cpu)))
            if until and not end and until():
                end = time.time()
                process.send_signal(signal.SIGTERM)
            time.sleep(_BETWEEN_SAMPLES)
    if process.returncode != (_STOPPED if until else 0):
        sys.exit(f"the command ended with status {process.returncode}; see {log}")
    return samples, end or time.time()


def _usage(process: psutil.Process) -> tuple[int, float]:
    """Its private bytes, and the CPU seconds of itself and of its children that have ended."""
    with suppress(psutil.NoSuchProcess):
        memory = process.memory_info()
        return int(memory.rss - memory.shared), sum(process.cpu_times()[:4])
    return 0, 0

"""A training step of our HiSAN beside FrESCO's, at FrESCO's size, one after the other on the same cores.

    python benchmarks/hisan.py fresco-env/bin/python [--threads N]

`fresco.py` says how to make that environment. FrESCO's side needs about 12 GB.
"""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pathcoder.learners.hisan import HisanSettings
from pathcoder.methods.catalog import METHODS
from pathcoder.nn.bench.workload import Workload
from pathcoder.nn.device import claim_device
from pathcoder.nn.examples import Examples
from pathcoder.nn.hisan import HiSAN, initial_weights
from pathcoder.nn.settings import ModelSettings
from pathcoder.nn.trainer import Trainer

#: With these glibc keeps freed memory, which speeds FrESCO up.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)}


def our_step(threads: int) -> float:
    """Seconds, with packing and the optimizer."""
    claim_device(threads)
    workload, settings = Workload(model=ModelSettings(**METHODS["hisan"].model), batches=4), HisanSettings()
    (texts, labels), model = workload.reports(), workload.model
    weights = initial_weights(
        shape := settings.shape(model), workload.vocabulary, model.embedding, [workload.classes], 0
    )
    trainer = Trainer(HiSAN(shape, weights, model.dropout, settings.attention_dropout), texts, workload.train, seed=0)
    examples = Examples(np.arange(len(labels)), labels)
    trainer.train_epoch(examples, 1)  # traces
    start = time.perf_counter()
    trainer.train_epoch(examples, 2)
    return (time.perf_counter() - start) / workload.batches


def main(
    python: Annotated[Path, typer.Argument(help="That of an environment with FrESCO.")],
    threads: Annotated[int, typer.Option(min=1)] = 1,
) -> None:
    """Print both times and their ratio."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    command = python, Path(__file__).with_name("fresco.py"), "--model=hisan", f"--threads={threads}", "--batches=1"
    theirs = json.loads(subprocess.check_output(command, env=os.environ | _KEEP_MEMORY))["train"]
    ours = our_step(threads)
    print(
        f"A step of 128 reports: FrESCO {theirs:.2f} s, ours {ours:.2f} s, which is {theirs / ours:.1f} times as fast."
    )


if __name__ == "__main__":
    typer.run(main)

"""Run a job with the GPU kernel on a CPU, to see what float16 does to its scores where there is no GPU.

.venv/bin/python benchmarks/precision.py JOB RUN train.precision=float16 [KEY=VALUE]...
"""

import os
import sys
from unittest.mock import patch

from pathcoder import api


def main(job: str, out: str, *overrides: str) -> None:
    os.environ["XLA_FLAGS"] = "--xla_allow_excess_precision=false"  # else it may skip the rounding
    from pathcoder.nn.kernel_xla import XlaKernel

    with patch("pathcoder.nn.kernel_cpu.CpuKernel", lambda _threads: XlaKernel()):
        api.run(job, out, overrides=overrides)


if __name__ == "__main__":
    main(*sys.argv[1:])

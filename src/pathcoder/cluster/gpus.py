"""The GPUs that a scheduler gave this rank."""

import logging
import os
import socket
from collections.abc import Mapping, MutableMapping

from pathcoder.support.errors import PathcoderError

log = logging.getLogger(__name__)

FELL_BACK = "TensorFlow fell back to the CPU; install its GPU build, and check the driver with nvidia-smi"
NONE_VISIBLE = "no GPU is visible, so it would train on the CPU; ask the scheduler for one for each rank"


def has_gpus(environment: Mapping[str, str] = os.environ) -> bool:
    """Whether the scheduler gave this rank a GPU. An empty list, or -1, is how a user hides them."""
    if "CUDA_VISIBLE_DEVICES" in environment:
        return environment["CUDA_VISIBLE_DEVICES"] not in ("", "-1", "NoDevFiles")
    return any(environment.get(name) for name in ("SLURM_STEP_GPUS", "SLURM_JOB_GPUS"))


def require_no_gpu(required: bool, environment: Mapping[str, str] = os.environ) -> None:
    """For a rank that is about to train on the CPU. Outside a batch job, a list of GPUs may be left from other work."""
    if has_gpus(environment) and (required or {"SLURM_JOB_ID", "LSB_JOBID"} & set(environment)):
        raise PathcoderError(f"this job has GPUs, but {FELL_BACK}. To train on CPUs, set CUDA_VISIBLE_DEVICES=-1")
    if required:
        raise PathcoderError(f"--gpus: {NONE_VISIBLE}")
    if has_gpus(environment):
        log.warning("CUDA_VISIBLE_DEVICES names a GPU, but %s", FELL_BACK)


def restore_first_hosts_gpus(environment: MutableMapping[str, str] = os.environ) -> None:
    """MPICH's `mpirun` would copy the first host's list of GPUs to all, so our scripts pass it as `HOST:LIST`."""
    host, _, gpus = environment.get("PATHCODER_HOST_GPUS", "").partition(":")
    if host == socket.gethostname():
        environment.setdefault("CUDA_VISIBLE_DEVICES", gpus)

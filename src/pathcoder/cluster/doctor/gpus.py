"""Whether each rank computes on a GPU of its own, if the job has GPUs."""

import ctypes
import os
import socket
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module

from pathcoder.cluster.doctor.finding import Finding, first_problem
from pathcoder.cluster.gpus import FELL_BACK, NONE_VISIBLE, has_gpus
from pathcoder.cluster.placement import Placement, place
from pathcoder.cluster.world import World

#: Takes a rank's device as a run would, and gives its name.
Claim = Callable[[Placement], str]


@dataclass(frozen=True)
class Seen:
    """What one rank found."""

    #: Whether the scheduler gave it any GPU.
    allotted: bool
    #: The GPU that it took, by a name that no other in the job has. None on the CPU.
    gpu: str | None = None
    threads: int = 1
    problem: str | None = None


def check_devices(world: World, required: bool, claim: Claim) -> Finding:
    return judge([Seen(**seen) for seen in world.exchange(asdict(_take_device(world, claim)))], required)


def judge(ranks: Sequence[Seen], required: bool) -> Finding:
    if problem := first_problem([seen.problem for seen in ranks]):
        return Finding("devices", "failed", problem)
    if not (required or any(seen.allotted or seen.gpu for seen in ranks)):
        return Finding("devices", "ok", f"CPUs, with {min(seen.threads for seen in ranks)} thread(s) a rank")
    if problem := first_problem([None if seen.gpu else FELL_BACK if seen.allotted else NONE_VISIBLE for seen in ranks]):
        return Finding("devices", "failed", problem)
    owners: dict[str | None, int] = {}
    for rank, seen in enumerate(ranks):
        if (owner := owners.setdefault(seen.gpu, rank)) != rank:
            advice = "start no more ranks on a node than it has GPUs"
            return Finding("devices", "failed", f"ranks {owner} and {rank} share the GPU {seen.gpu}; {advice}")
    return Finding("devices", "ok", f"{len(ranks)} GPU(s), one for each rank")


def _take_device(world: World, claim: Claim) -> Seen:
    """Take the device that a run would, and compute on it as a run does, which on a GPU needs XLA."""
    placement = place(world)
    try:
        kind, _, number = claim(placement).partition(":")
        tf = import_module("tensorflow")
        compute = tf.function(lambda x: tf.reduce_sum(tf.exp(x @ x)), jit_compile=kind == "GPU", autograph=False)
        total = float(compute(tf.zeros([4, 4])))
    except Exception as error:  # an installation fails in many ways, and no report has been read
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        return Seen(has_gpus(), problem=f"TensorFlow cannot compute ({cause}); check the installation and its modules")
    problem = None if total == 16 else f"the {kind} gives a wrong sum; tell the site's staff"
    return Seen(has_gpus(), _gpu_name(int(number)) if kind == "GPU" else None, placement.threads, problem)


def _gpu_name(number: int) -> str:
    """The driver's UUID. Where each rank sees only its own GPU, all of them are number 0."""
    try:
        driver, device, uuid = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.create_string_buffer(16)
        if not (
            driver.cuInit(0)
            or driver.cuDeviceGet(ctypes.byref(device), number)
            or driver.cuDeviceGetUuid_v2(uuid, device)
        ):
            return uuid.raw.hex()
    except (OSError, AttributeError):
        pass
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return f"{visible.split(',')[number] if visible else number} of {socket.gethostname()}"

"""Binding this process to one GPU or to some cores, and the kernel that follows from it."""

import ctypes
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathcoder.nn.convpool import Kernel
_LEGACY = "TF_USE_LEGACY_KERAS"


@dataclass(frozen=True)
class Device:
    """Where this process computes."""

    name: str
    kernel: "Kernel"
    #: Seconds of the device's time: those of all the cores used, or the wall clock's on a GPU.
    clock: Callable[[], float]


@cache
def claim_device(threads: int, gpu_slot: int = 0) -> Device:
    """Take the visible GPU number `gpu_slot` (in rotation if there are too few), or else `threads` cores.

    This loads TensorFlow. Call it before any other use, since its devices and thread pools are fixed by its first
    operation. In a program that has already used it, that program's choices stand.
    """
    import_tensorflow()
    import tensorflow as tf

    from pathcoder.nn.kernel_cpu import shared_kernel
    from pathcoder.nn.kernel_xla import XlaKernel

    gpus = tf.config.get_visible_devices("GPU")
    with suppress(RuntimeError):
        # An operation split between threads sums in another order. Whole operations side by side do not.
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(threads)
        if gpus:
            gpu = gpus[gpu_slot % len(gpus)]
            tf.config.set_visible_devices(gpu, "GPU")
            tf.config.experimental.set_memory_growth(gpu, True)
            tf.config.experimental.enable_tensor_float_32_execution(False)
    if gpus:
        name = tf.config.get_visible_devices("GPU")[0].name.removeprefix("/physical_device:")
        return Device(name, XlaKernel(), time.monotonic)
    return Device("CPU", shared_kernel(threads), time.process_time)


@cache
def has_gpu() -> bool:
    """Whether NVIDIA's driver shows this process one. TensorFlow would take seconds to say."""
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def import_tensorflow() -> None:
    """Without Keras, which training never uses and which is two fifths of the wait.

    Asked for a legacy Keras that is not installed, TensorFlow loads none. `tf.keras` still loads on first use.
    """
    keras = find_spec("keras")
    is_keras_3 = bool(keras and keras.origin and Path(keras.origin).with_name("_tf_keras").is_dir())
    if _LEGACY in os.environ or not is_keras_3 or find_spec("tf_keras"):
        return
    os.environ[_LEGACY] = "1"
    try:
        import_module("tensorflow")
    finally:
        del os.environ[_LEGACY]

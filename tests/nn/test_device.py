import sys

import pytest
import tensorflow as tf
from helpers import execute

from pathcoder.nn.device import claim_device
from pathcoder.nn.kernel_cpu import CpuKernel
from pathcoder.nn.kernel_xla import XlaKernel


@pytest.mark.parametrize(("count", "slot", "name"), [(0, 1, "CPU"), (4, 2, "GPU:2"), (1, 3, "GPU:0")])
def test_the_kernel_follows_the_device(monkeypatch, count, slot, name):
    """With TensorFlow's list of GPUs replaced, since tests have none."""
    visible = [tf.config.PhysicalDevice(f"/physical_device:GPU:{i}", "GPU") for i in range(count)]
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: list(visible))
    monkeypatch.setattr(tf.config, "set_visible_devices", lambda gpu, kind: visible.__setitem__(slice(None), [gpu]))
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", lambda *_: None)
    for pool in ("intra", "inter"):
        monkeypatch.setattr(tf.config.threading, f"set_{pool}_op_parallelism_threads", lambda _: None)
    device = claim_device.__wrapped__(1, slot)
    assert (device.name, type(device.kernel)) == (name, XlaKernel if count else CpuKernel)


def test_tensorflow_loads_without_keras_which_still_works_afterwards():
    program = """
import sys
from pathcoder.nn.device import import_tensorflow
import_tensorflow()
print("tensorflow" in sys.modules, "keras" in sys.modules)
import tensorflow as tf
from tensorflow.keras.layers import Dense
assert Dense is tf.keras.layers.Dense
"""
    if tf.__version__.startswith("2.15"):
        pytest.skip("Keras 2 is left to load as usual")
    assert execute(sys.executable, "-c", program).stdout.split() == ["True", "False"]

"""Importing TensorFlow without Keras, which training never uses and which is two fifths of the wait."""

import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

_LEGACY = "TF_USE_LEGACY_KERAS"


def import_tensorflow() -> None:
    """Asked for a legacy Keras that is not installed, TensorFlow loads none. `tf.keras` still loads on first use."""
    keras = find_spec("keras")
    is_keras_3 = bool(keras and keras.origin and Path(keras.origin).with_name("_tf_keras").is_dir())
    if _LEGACY in os.environ or not is_keras_3 or find_spec("tf_keras"):
        return
    os.environ[_LEGACY] = "1"
    try:
        import_module("tensorflow")
    finally:
        del os.environ[_LEGACY]

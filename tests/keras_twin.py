"""Moving weights between our layout and plain Keras's."""

import numpy as np

from pathcoder.nn.plain import plain_textcnn


def to_keras_layout(weights, settings):
    """Our weights, or their gradients, in the order and shapes of the Keras model's."""
    filters = np.split(np.asarray(weights["filters"]), np.cumsum(settings.widths)[:-1])
    biases = np.split(np.asarray(weights["filter_bias"]), len(settings.widths))
    branches = [array for taps, bias in zip(filters, biases, strict=True) for array in (taps.transpose(0, 2, 1), bias)]
    heads = [np.asarray(weights[name]) for name in sorted(weights) if name.startswith("head_")]
    return [np.asarray(weights["embedding"]), *branches, *heads]


def keras_twin(model, classes):
    weights = model.get_weights()
    twin = plain_textcnn(model.settings, len(weights["embedding"]), classes)
    twin.set_weights(to_keras_layout(weights, model.settings))
    return twin

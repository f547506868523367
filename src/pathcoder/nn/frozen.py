"""Trained networks that only predict, on a CPU and without TensorFlow. Tests hold them to the networks that train."""

from collections.abc import Callable, Mapping

import numpy as np

from pathcoder.nn.batch import Texts
from pathcoder.nn.group import pieces
from pathcoder.nn.kernel_cpu import CpuKernel
from pathcoder.nn.settings import LEAST_MEAN, ModelSettings
from pathcoder.support.arrays import Floats, Ints, log_softmax

#: So many rows of a stacker's features are in memory at once.
_MOST_ROWS = 1024


class FrozenTextCNN:
    """As `textcnn.TextCNN`, with the same kernel."""

    def __init__(self, settings: ModelSettings, weights: Mapping[str, Floats], kernel: CpuKernel) -> None:
        self._settings, self._kernel, self._bias = settings, kernel, weights["filter_bias"]
        self.variables = {name: kernel.variable(value) for name, value in weights.items()}
        # In 32 bits, the order in which the BLAS adds would show, and that depends on the batch's size.
        names = [name for head in range(len(weights)) if (name := f"head_{head}") in weights]
        self._heads = [(weights[name].astype(np.float64), weights[f"{name}_bias"]) for name in names]

    def log_probabilities(self, inputs: Texts, rows: Ints) -> list[Floats]:
        features = self._features(inputs, rows)[0].astype(np.float64)
        return [log_softmax((features @ head + bias).astype(np.float32)) for head, bias in self._heads]

    def windows(self, inputs: Texts, rows: Ints) -> tuple[Floats, Ints, Ints]:
        features, starts = self._features(inputs, rows)
        return features, starts, starts + np.repeat(self._settings.widths, self._settings.filters)

    def get_weights(self) -> dict[str, Floats]:
        return {name: value.numpy() for name, value in self.variables.items()}

    def _features(self, inputs: Texts, rows: Ints) -> tuple[Floats, Ints]:
        features, starts = [], []
        for some in pieces(rows, self._kernel.most_reports):
            batch = self._kernel.pack(inputs, some, self._settings)
            pooled, winners = self._kernel.forward(self._settings.widths, self.variables, batch)
            features.append(np.maximum(pooled + self._bias, 0))
            starts.append(winners - batch.offsets[:-1, None])
        return np.concatenate(features), np.concatenate(starts)


class FrozenMLP:
    """As `mlp.MLP`."""

    residual = False

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights

    def log_probabilities(self, inputs: Callable[[Ints], Floats], rows: Ints) -> list[Floats]:
        return [log_softmax(np.concatenate([self._logits(inputs(some)) for some in pieces(rows, _MOST_ROWS)]))]

    def get_weights(self) -> dict[str, Floats]:
        return dict(self._weights)

    def _logits(self, values: Floats) -> Floats:
        given = values
        for layer in range(len(self._weights) // 2):
            values = np.maximum(values, 0) if layer else values
            values = values @ self._weights[f"layer_{layer}"] + self._weights[f"layer_{layer}_bias"]
        if self.residual and len(values):
            values += np.log(given.reshape(len(values), -1, values.shape[1]).mean(axis=1) + LEAST_MEAN)
        return values

"""One batch and one set of weights, made from seeds by NumPy alone, so that they need not be stored.

They come from `RandomState`, whose numbers are the same in every version of NumPy.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Case:
    """The defaults are the published size, and the reports have the statistics of those of `pathcoder bench`."""

    vocabulary: int = 300_000
    classes: int = 645
    embedding: int = 300
    filters: int = 300
    widths: tuple[int, ...] = (3, 4, 5)
    batch: int = 128
    median_tokens: int = 570
    max_tokens: int = 1500

    @cached_property
    def reports(self) -> list[np.ndarray]:
        """Each as rows of the embedding. The first two rows are the pad and the unknown word."""
        random = np.random.RandomState(0)
        lengths = np.minimum(random.lognormal(np.log(self.median_tokens), 0.75, self.batch), self.max_tokens)
        words, shares = 2 + random.permutation(self.vocabulary - 2), np.arange(1, self.vocabulary - 1) ** -1.22
        ends = np.cumsum(lengths.astype(int))
        return np.split(random.choice(words, ends[-1], p=shares / shares.sum()), ends[:-1])

    @cached_property
    def labels(self) -> np.ndarray:
        return np.random.RandomState(1).randint(self.classes, size=self.batch)

    @cached_property
    def weights(self) -> Arrays:
        """Of about the sizes that training starts with."""
        random, features = np.random.RandomState(2), len(self.widths) * self.filters
        shapes = {
            "embedding": (self.vocabulary, self.embedding),
            "filters": (sum(self.widths), self.filters, self.embedding),
            "filter_bias": (features,),
            "head_0": (features, self.classes),
            "head_0_bias": (self.classes,),
        }
        scale = np.float32(0.05 / 2**15)
        weights = {name: random.randint(-(2**15), 2**15, shape, np.int16) * scale for name, shape in shapes.items()}
        weights["embedding"][0] = 0
        return weights

    def keep(self, dropped: list[int]) -> np.ndarray:
        """Dropout's factors at a rate of a half. The units at the flat indices `dropped` are dropped as well."""
        keep = 2.0 * np.random.RandomState(3).randint(2, size=(self.batch, len(self.widths) * self.filters))
        keep.flat[dropped] = 0
        return keep

    def batch_arrays(self) -> Arrays:
        """The batch as both steps read it, but for the pads that fill our step's arrays up to its shapes."""
        padded = np.zeros((self.batch, self.max_tokens + max(self.widths)), int)
        for line, report in zip(padded, self.reports, strict=True):
            line[: len(report)] = report
        spans = [np.pad(report, (0, max(self.widths))) for report in self.reports]
        spans = [np.pad(span, (0, -len(span) % 32)) for span in spans]
        words, tokens = np.unique(np.concatenate(spans), return_inverse=True)
        offsets, shares = np.cumsum([0, *map(len, spans)]), np.full(self.batch, 1 / self.batch)
        packed = {"words": words, "tokens": tokens, "offsets": offsets}
        return {"padded": padded, **packed, "labels": self.labels, "loss_weights": shares}

    def with_branches(self, weights: Arrays) -> Arrays:
        """Weights or gradients, with the filters also as Keras holds them."""
        kernels = np.split(weights["filters"].transpose(0, 2, 1), np.cumsum(self.widths)[:-1])
        biases = np.split(weights["filter_bias"], len(self.widths))
        named = {f"branch_{i}": kernel for i, kernel in enumerate(kernels)}
        return weights | named | {f"branch_{i}_bias": bias for i, bias in enumerate(biases)}


def sketch(name: str, gradient: np.ndarray) -> np.ndarray:
    """Some random sums of all the elements. Two sketches differ by about the share that their gradients do."""
    if name == "embedding":
        gradient = gradient[1:]  # Keras trains the pad's row, and we do not
    random, matrix = np.random.RandomState(4), gradient.reshape(-1, gradient.shape[-1])
    left, right = (random.standard_normal((size, 8)).astype(np.float32) for size in matrix.shape)
    return (left.T @ (matrix @ right)).ravel()

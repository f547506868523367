"""HiSAN's function (Gao et al., Artif Intell Med 101:101726, 2019), for TensorFlow and for NumPy.

Self-attention and then target attention turn a line's words into a vector, and the same turn a report's lines into one.
Two things are skipped that cannot change the result. No position is encoded, so each distinct word of a batch is
projected once. And target attention is a weighted sum of self-attention's outputs, which are weighted sums of the
values: so the two sets of weights are multiplied, and those outputs are never made.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pathcoder.nn.batch import Texts
from pathcoder.nn.group import pieces
from pathcoder.nn.lines import Lines, pack_lines
from pathcoder.support.arrays import Floats, Ints, log_softmax

LEVELS, PROJECTIONS = ("word", "line"), ("query", "key", "value")
#: So many reports are predicted at a time, which bounds the memory.
MOST_REPORTS = 128


class Shape(NamedTuple):
    heads: int
    head_size: int
    line_words: int
    max_tokens: int


class Operations(NamedTuple):
    """Those that the two libraries spell differently."""

    take: Callable[[Any, Any], Any]
    reshape: Callable[[Any, Any], Any]
    concatenate: Callable[[Any, int], Any]
    where: Callable[[Any, Any, Any], Any]
    elu: Callable[[Any], Any]
    softmax: Callable[[Any], Any]
    #: The product of one stack of matrices with the transposes of another.
    dots: Callable[[Any, Any], Any]


def encode(
    ops: Operations, shape: Shape, weights: Mapping[str, Any], embedded: Any, batch: Lines, factors: Sequence[Any] = ()
) -> tuple[Any, list[Any]]:
    """Each report's vector, and the weight that each head gave each value: for the lines, and then for each group.

    `embedded` has the rows of `batch.words`. `factors` are dropout's, laid out as `lines.attention_dropout` gives them.
    """
    heads, size, scale = shape.heads, shape.head_size, shape.head_size**-0.5
    sequences, dropout, items, attention = ([batch.lines], batch.groups), iter(factors), embedded, []
    for level, groups in zip(LEVELS, sequences, strict=True):
        projected = (ops.elu(items @ weights[f"{level}_{it}"] + weights[f"{level}_{it}_bias"]) for it in PROJECTIONS)
        queries, keys, values = (ops.reshape(own, [-1, size]) for own in projected)  # a row for each item and head
        targeted = ops.dots(
            ops.reshape(values, [-1, heads, 1, size]), ops.reshape(weights[f"{level}_target"], [1, heads, 1, size])
        )
        queries, targeted, pooled = queries * scale, ops.reshape(targeted, [-1]) * scale, []
        for group in groups:
            at = group[:, None, :] * heads + np.arange(heads, dtype=np.int32)[:, None]
            masked, kept = ops.where(group > 0, np.float32(0), np.float32(-1e9))[:, None, None, :], next(dropout, None)
            among = ops.softmax(ops.dots(ops.take(queries, at), ops.take(keys, at)) + masked)
            among = among if kept is None else among * kept[0]
            target = ops.softmax(ops.dots(ops.take(targeted, at)[:, :, None, :], among) + masked)
            attention.append((target if kept is None else target * kept[1]) @ among)
            pooled.append(ops.reshape(attention[-1] @ ops.take(values, at), [-1, heads * size]))
        items = ops.concatenate(pooled, 0)
    return ops.take(items, batch.places), attention


def heads_of(weights: Mapping[str, Any], vectors: Any) -> list[Any]:
    names = [name for head in range(len(weights)) if (name := f"head_{head}") in weights]
    return [vectors @ weights[name] + weights[f"{name}_bias"] for name in names]


def _softmax(scores: Floats) -> Floats:
    powers: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers


_NUMPY = Operations(
    take=lambda values, at: values.take(at, axis=0),
    reshape=np.reshape,
    concatenate=np.concatenate,
    where=np.where,
    elu=lambda values: np.maximum(values, 0) + np.expm1(np.minimum(values, 0)),
    softmax=_softmax,
    dots=lambda left, right: left @ right.swapaxes(-1, -2),
)


class FrozenHiSAN:
    """As `hisan.HiSAN`, but it only predicts, and without TensorFlow."""

    def __init__(self, shape: Shape, weights: Mapping[str, Floats]) -> None:
        self.shape, self._weights = shape, weights

    def log_probabilities(self, inputs: Texts, rows: Ints) -> list[Floats]:
        vectors = np.concatenate([self._encoded(inputs, some)[1] for some in pieces(rows, MOST_REPORTS)])
        return list(map(log_softmax, heads_of(self._weights, vectors)))

    def attention(self, inputs: Texts, rows: Ints) -> list[Floats]:
        """For each report, each token's share: that within its line times its line's, each as the heads' mean."""
        found = []
        for some in pieces(rows, MOST_REPORTS):
            batch, _, attention = self._encoded(inputs, some)
            within, *among = (own.mean(axis=(1, 2)) for own in attention)
            reports = [pair for own in zip(batch.groups, among, strict=True) for pair in zip(*own, strict=True)]
            for lines, shares in map(reports.__getitem__, batch.places):
                found.append((within[lines] * shares[:, None])[batch.lines[lines] > 0])
        return found

    def get_weights(self) -> dict[str, Floats]:
        return dict(self._weights)

    def _encoded(self, inputs: Texts, rows: Ints) -> tuple[Lines, Floats, list[Floats]]:
        batch = pack_lines(inputs, rows, self.shape.max_tokens, self.shape.line_words)
        return batch, *encode(_NUMPY, self.shape, self._weights, self._weights["embedding"][batch.words], batch)

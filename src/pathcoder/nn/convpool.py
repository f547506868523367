"""Convolution and global max pooling as one operation with its own gradient, and a kernel for each kind of device.

Convolution is linear in the embedding, so each distinct word meets the filters once, and a window's
response is a sum of a few table rows. After pooling, one window for each filter and report has a gradient.

    filters  [sum(widths), filters, embedding]     the first width's taps, then the second's, ...
    pooled   [reports, len(widths) * filters]      the best response, before bias and ReLU
    winners  [reports, len(widths) * filters]      where in `Batch.tokens` the first such window starts
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Protocol

from pathcoder.nn.batch import Texts
from pathcoder.nn.settings import ModelSettings, Precision
from pathcoder.support.arrays import Floats, Ints

if TYPE_CHECKING:
    from pathcoder.nn.network import Weights


class Kernel(Protocol):
    """One device's implementation. Its arrays are NumPy's or TensorFlow's, as suits it."""

    @property
    def most_reports(self) -> int:
        """How many it predicts at once."""

    def at(self, precision: Precision) -> Kernel:
        """The same kernel, multiplying in `precision` if it can."""

    def variable(self, value: Floats) -> Any:
        """An embedding or filters, kept where this kernel needs them."""

    def pack(self, texts: Texts, rows: Ints, settings: ModelSettings, training: bool = False) -> Any:
        """A batch with at least the fields of `Batch`. It may end in some empty reports."""

    def run(self, function: Callable[..., Any], widths: Sequence[int], variables: Weights, **inputs: Any) -> Any:
        """`function(self, widths, weights, **inputs)`, which may call the next two. One input is the `batch`."""

    def forward(self, widths: Sequence[int], weights: Weights, batch: Any, keep: Any = None) -> tuple[Any, Any]:
        """`pooled` and `winners`. Where dropout's factor `keep` is zero, they may be any finite value and place."""

    def backward(
        self, widths: Sequence[int], weights: Weights, batch: Any, winners: Any, upstream: Any
    ) -> tuple[Any, Any]:
        """The gradients of the embeddings of `Batch.words` and of the filters, given that of `pooled`.

        The pad's is zero.
        """


def tap_ranges(widths: Sequence[int] | Ints) -> list[range]:
    """Each width's rows of the filter array."""
    return [range(end - width, end) for width, end in zip(widths, accumulate(widths), strict=True)]

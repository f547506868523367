"""A blend that will be passed on holds no exact count of a few reports."""

from typing import Any

import numpy as np


def suppress_small(counts: Any, fewest: int) -> None:
    """Every count from 1 up to `fewest` becomes half of that, in place. A share of under half a report becomes 0."""
    if fewest > 1:
        small = counts < fewest
        counts[small] = np.where(counts[small] >= 0.5, fewest // 2, 0)

"""Compiling loops with Numba. Importing this imports Numba, which is slow."""

from functools import partial
from typing import Any

from numba import njit

#: `njit`, for a function that lets other threads run meanwhile. Its machine code is kept for the next process.
compiled: Any = partial(njit, cache=True, nogil=True)

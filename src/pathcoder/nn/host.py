"""Threads and arrays for the CPU kernel."""

import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np

from pathcoder.nn.simd import SIMD_WIDTH
from pathcoder.support.arrays import Floats

T = TypeVar("T")


class Threads:
    """Some cores' worth of threads, each with scratch arrays of its own."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count, thread_name_prefix="convpool")
        self._scratch = threading.local()

    def each(self, work: Callable[[T], None], items: Iterable[T]) -> None:
        """A thread that is free takes the next item."""
        list((self._pool.map if self.count > 1 else map)(work, items))

    def divide(self, work: Callable[[int, int], None], size: int) -> None:
        """Call `work(start, end)` on one piece of `range(size)` in each thread."""
        self.each(lambda piece: work(*piece), pairwise(size * i // self.count for i in range(self.count + 1)))

    def scratch(self, name: str, *shape: int) -> Floats:
        """An array that holds what this thread last left under `name`. New pages each step would cost a third of it."""
        size, held = math.prod(shape), vars(self._scratch)
        if name not in held or len(held[name]) < size:
            held[name] = aligned(size * 5 // 4)
        array: Floats = held[name][:size].reshape(shape)
        return array


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line."""
    size = math.prod(shape)
    buffer = np.zeros(size + SIMD_WIDTH, np.float32)
    return buffer[-buffer.ctypes.data % (4 * SIMD_WIDTH) // 4 :][:size].reshape(shape)


class HostVariable:
    """Weights that compiled loops read and update in place, behind the methods that we use of a `tf.Variable`.

    TensorFlow hands its own over only as copies, and those would take a fifth of a step.
    """

    def __init__(self, array: Floats, threads: Threads) -> None:
        self.array, self.threads = array, threads

    @property
    def rows(self) -> Floats:
        """The same memory as a matrix."""
        return self.array.reshape(-1, self.array.shape[-1])

    def numpy(self) -> Floats:
        return self.array.copy()

    def assign(self, value: Floats) -> None:
        self.array[...] = value

    def assign_add(self, value: Floats) -> None:
        self.array += value

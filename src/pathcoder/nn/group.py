"""What the trainer needs of the processes that train one model together."""

from typing import Protocol

import tensorflow as tf

from pathcoder.support.arrays import Ints


class Group(Protocol):
    """Every member must make the same calls in the same order."""

    rank: int
    size: int

    def total(self, tensor: tf.Tensor, name: str) -> tf.Tensor:
        """The sum of the members' tensors."""

    def concatenate(self, tensor: tf.Tensor, name: str) -> tf.Tensor:
        """The members' tensors one after another, in rank order. Their lengths may differ, or be zero."""


class _Alone:
    rank = 0
    size = 1

    def total(self, tensor: tf.Tensor, name: str) -> tf.Tensor:
        return tensor

    concatenate = total


ALONE: Group = _Alone()


def share(group: Group, rows: Ints) -> slice:
    """This member's part of `rows`. It is empty for some when there are fewer rows than members."""
    return slice(len(rows) * group.rank // group.size, len(rows) * (group.rank + 1) // group.size)

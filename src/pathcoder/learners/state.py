"""A fitted model as plain data, and the one way in which members, saved models and checkpoints store it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

import h5py
import numpy as np

from pathcoder.corpus.labels import Task
from pathcoder.support.arrays import State
from pathcoder.support.hdf5 import read_strings


@dataclass(frozen=True)
class ModelState:
    #: The sorted classes of each of its heads.
    classes: Mapping[Task, list[str]]
    #: The words that it knows. If a model lists any, `predict` does not code a report that has none of them.
    words: list[str]
    values: State
    #: Whose it is. The runner fills these in.
    learner: str = ""
    version: int = 1

    def write(self, group: h5py.Group, with_words: bool = True) -> None:
        group.attrs.update(kind=self.learner, learner_version=self.version)
        write_values(group.create_group("classes", track_order=True), self.classes.items())
        write_values(group, [("words", self.words)] * with_words)
        write_values(group.create_group("weights"), self.values.items())

    @classmethod
    def read(cls, group: h5py.Group, **lacking: Any) -> "ModelState":
        """`lacking` gives the fields that the file keeps elsewhere."""
        fields = {"learner": group.attrs.get("kind"), "version": int(group.attrs.get("learner_version", 1))}
        fields |= {"classes": read_values(group["classes"])} if "classes" in group else {}
        fields |= {"words": _value(group["words"])} if "words" in group else {}
        return cls(**fields | lacking, values=read_values(group["weights"]))


def hdf5_name(name: str) -> str:
    """A task's name is a user's header, in which a slash must not start a group."""
    return quote(name, safe="")


def write_values(group: h5py.Group, values: Iterable[tuple[str, Any]]) -> None:
    """Each value is a number or an array of them, or else anything that JSON holds.

    JSON has a fixed length. HDF5 reads strings of varying length back as it writes, and crashes if the disk was full.
    """
    for name, value in values:
        is_json = isinstance(value, dict | list | tuple | str | None)
        group[hdf5_name(name)] = np.bytes_(json.dumps(value)) if is_json else value


def read_values(group: h5py.Group) -> State:
    return {unquote(name): _value(dataset) for name, dataset in group.items()}


def _value(dataset: h5py.Dataset) -> Any:
    """Earlier formats hold a list of strings as a dataset of them."""
    if not h5py.check_string_dtype(dataset.dtype):
        return dataset[()]
    return read_strings(dataset) if dataset.shape else json.loads(dataset[()])

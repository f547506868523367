"""A trained part of a model as plain data, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import h5py

from pathcoder.corpus.labels import Task
from pathcoder.support.arrays import State
from pathcoder.support.hdf5 import STRING, Format, read_strings

PART = Format("part", version=1, remedy="copy the model again")

#: A "recode" is a TextCNN for subsite, histology and behavior that answers with their ICCC subgroup.
Kind = Literal["textcnn", "recode", "stacker", "linear", "blend"]


@dataclass(frozen=True)
class Stored:
    kind: Kind
    #: The sorted codes of each of its heads.
    classes: dict[Task, list[str]]
    #: The words that it knows, in the order of their weights.
    words: list[str]
    state: State


def write_part(path: Path, part: Stored) -> None:
    with PART.create(path) as file:
        file.attrs["kind"] = part.kind
        write_state(file.create_group("classes", track_order=True), dict(part.classes.items()))
        write_state(file, {"words": part.words})
        write_state(file.create_group("weights"), part.state)


def read_part(path: Path) -> Stored:
    with PART.open(path) as file:
        classes = {task: read_strings(codes) for task, codes in file["classes"].items()}
        return Stored(file.attrs["kind"], classes, read_strings(file["words"]), read_state(file["weights"]))


def write_state(group: h5py.Group, state: State) -> None:
    for name, value in state.items():
        if isinstance(value, list):
            group.create_dataset(name, (len(value),), STRING, data=value)
        else:
            group[name] = value


def read_state(group: h5py.Group) -> State:
    return {
        name: read_strings(dataset) if h5py.check_string_dtype(dataset.dtype) else dataset[()]
        for name, dataset in group.items()
    }

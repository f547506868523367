"""Writing a trained network with its outputs. `docs/formats.md` gives the layout."""

import json
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np

from pathcoder.arrays import Floats, Ints
from pathcoder.hdf5 import STRING
from pathcoder.model.batch import Texts
from pathcoder.model.group import Group
from pathcoder.model.network import Inputs, Network
from pathcoder.study.data import PREDICTED, TaskData


def outputs(model: Network[Inputs], inputs: Inputs, rows: Ints, group: Group) -> Iterator[tuple[slice, Floats, Ints]]:
    """Slices of `rows`, with their 16-bit log-probabilities and their best classes before rounding."""
    for block, (scores,) in model.predict(inputs, rows, group):
        yield block, np.maximum(scores, np.finfo(np.float16).min).astype("<f2"), scores.argmax(axis=1).astype("<i4")


def write_outputs(
    head: h5py.Group | None, model: Network[Inputs], inputs: Inputs, data: TaskData, group: Group
) -> None:
    """Stream the outputs to `head`. A rank without a file only does its share of the computing."""
    for part in PREDICTED:
        rows = data.rows(part)
        for block, scores, best in outputs(model, inputs, rows, group):
            if head is None:
                continue
            for key, values in (
                ("rows", rows[block].astype("<i8")),
                ("log_probabilities", scores),
                ("predicted", best),
            ):
                head.require_dataset(f"{part}/{key}", (len(rows), *values.shape[1:]), values.dtype)[block] = values


def write_context(head: h5py.Group, data: TaskData, texts: Texts, max_tokens: int) -> None:
    """What a report needs to know of the network's training rows and vocabulary."""
    head.create_dataset("classes", data=[data.labels.values[code] for code in data.classes], dtype=STRING)
    head["training_counts"], head["frequency_ranks"] = data.counts("train"), data.ranks
    for part in filter(head.__contains__, PREDICTED):
        head[part].attrs["unknown_word_rate"] = texts.unknown_rate(data.rows(part), max_tokens)


def write_network(file: h5py.File, model: Network[Any], texts: Texts, history: list[dict[str, Any]]) -> None:
    file["history"] = json.dumps(history)
    file["vocabulary"] = texts.vocabulary.words
    for name, value in model.get_weights().items():
        file[f"weights/{name}"] = value

"""Writing the HDF5 corpus from a stream of reports.

Memory holds the distinct words and a few bytes for each report. Tokens wait in a nameless file until
their number is known, since only a contiguous dataset can be mapped by the readers.
"""

import hashlib
import json
import logging
import tempfile
from array import array
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import IO

import h5py
import numpy as np

from pathcoder.arrays import Ints
from pathcoder.corpus.record import FACTS, IDS, Report
from pathcoder.corpus.store import CORPUS, MISSING
from pathcoder.corpus.tokenizer import Tokenizer
from pathcoder.hdf5 import STRING

log = logging.getLogger(__name__)

#: A further column with a longer value is free text, and is left out.
LONGEST_VALUE = 200
#: `synth` writes this column, and every score from a corpus that has it is labelled.
SYNTHETIC = "synthetic"
_REPORTS_A_BLOCK = 2048
_TOKENS_A_BLOCK = 1 << 22


class _Numbering(dict[str, int]):
    """Numbers strings as they come."""

    def __missing__(self, key: str) -> int:
        self[key] = number = len(self)
        return number

    def alphabetical(self) -> tuple[list[str], Ints]:
        """The strings in order, and the place there of each number. `MISSING` maps to itself."""
        strings = sorted(self)
        places = np.full(len(strings) + 1, MISSING, np.int32)
        places[[self[string] for string in strings]] = np.arange(len(strings))
        return strings, places


class _ColumnBuilder:
    def __init__(self) -> None:
        self.values = _Numbering()
        self.codes = array("i")

    def set(self, row: int, value: str) -> None:
        self.fill(row)
        self.codes.append(self.values[value])

    def fill(self, rows: int) -> None:
        self.codes.extend([MISSING] * (rows - len(self.codes)))


class _Writer:
    def __init__(self, file: h5py.File, spool: IO[bytes]) -> None:
        self._file, self._spool = file, spool
        self._tokenizer = Tokenizer()
        self._words = _Numbering()
        self._offsets = array("q", [0])
        self._patient_keys, self._text_keys = bytearray(), bytearray()
        self._columns: dict[str, _ColumnBuilder] = {}
        self._too_long: set[str] = set()
        self._has_patients = False
        self._digest = hashlib.sha256()
        for name in IDS:
            file.create_dataset(f"ids/{name}", (0,), STRING, maxshape=(None,), chunks=(_REPORTS_A_BLOCK,))

    def add(self, reports: list[Report]) -> None:
        for name in IDS:
            dataset = self._file["ids"][name]
            dataset.resize((len(dataset) + len(reports),))
            dataset[-len(reports) :] = [getattr(report, name) or "" for report in reports]
        for report in reports:
            row = len(self._offsets) - 1
            self._add_tokens(row, report)
            self._add_values(row, {name: getattr(report, name) for name in FACTS} | report.extra)

    def _add_tokens(self, row: int, report: Report) -> None:
        tokens = self._tokenizer(report.text)
        self._spool.write(array("i", map(self._words.__getitem__, tokens)))
        self._offsets.append(self._offsets[-1] + len(tokens))
        # Having no patient id, or no text, is nothing to have in common.
        own = _key(json.dumps([report.registry, report.report_id, row]))
        text_key = _key(" ".join(tokens)) if tokens else own
        self._text_keys += text_key
        self._patient_keys += _key(json.dumps([report.registry, report.patient_id])) if report.patient_id else own
        self._has_patients |= bool(report.patient_id)
        self._digest.update(json.dumps([getattr(report, name) for name in IDS]).encode() + text_key)

    def _add_values(self, row: int, values: dict[str, object]) -> None:
        for name, value in values.items():
            if value is None or value == "" or name in self._too_long:
                continue
            if len(str(value)) > LONGEST_VALUE:
                log.warning("column %r is left out: it has a value of over %d characters", name, LONGEST_VALUE)
                self._too_long.add(name)
                self._columns.pop(name, None)
                continue
            if name not in self._columns:
                self._columns[name] = _ColumnBuilder()
            self._columns[name].set(row, str(value))

    def finish(self) -> None:
        file = self._file
        self._write_tokens()
        self._write_columns()
        file["offsets"] = np.array(self._offsets, "<i8")
        file["patient_keys"] = np.frombuffer(self._patient_keys, "<u8")
        file["text_keys"] = np.frombuffer(self._text_keys, "<u8")
        marks = self._columns.get(SYNTHETIC, _ColumnBuilder()).values
        file.attrs["synthetic"] = any(mark.casefold() in ("true", "yes", "1") for mark in marks)
        file.attrs["has_patients"] = self._has_patients
        file.attrs["tokenizer"] = self._tokenizer.model_dump_json()
        file.attrs["digest"] = self._digest.hexdigest()

    def _write_tokens(self) -> None:
        words, places = self._words.alphabetical()
        self._file.create_dataset("words", (len(words),), STRING, data=words)
        tokens = self._file.create_dataset("tokens", (self._offsets[-1],), "<i4")
        self._spool.seek(0)
        for start in range(0, len(tokens), _TOKENS_A_BLOCK):
            block = np.frombuffer(self._spool.read(4 * _TOKENS_A_BLOCK), np.int32)
            tokens[start : start + len(block)] = places[block]

    def _write_columns(self) -> None:
        columns = self._file.create_group("columns")
        for number, (name, builder) in enumerate(sorted(self._columns.items())):
            builder.fill(len(self._offsets) - 1)
            values, places = builder.values.alphabetical()
            codes = places[np.array(builder.codes)].astype("<i4")
            group = columns.create_group(str(number))  # a header need not be a valid HDF5 name
            group.attrs["name"] = name
            group["codes"] = codes
            group.create_dataset("values", data=values, dtype=STRING)
            self._digest.update(json.dumps([name, values]).encode() + codes.tobytes())


def write_corpus(reports: Iterable[Report], path: Path) -> None:
    """Tokenize `reports` into a new corpus. If they raise, `path` is left as it was."""
    with CORPUS.create(path) as file, tempfile.TemporaryFile(dir=path.parent) as spool:
        writer = _Writer(file, spool)
        stream = iter(reports)
        while block := list(islice(stream, _REPORTS_A_BLOCK)):
            writer.add(block)
        writer.finish()


def _key(text: str) -> bytes:
    """64 bits. A chance collision (one corpus in 10^7 at two million reports) only keeps two reports together."""
    return hashlib.blake2b(text.encode(), digest_size=8).digest()

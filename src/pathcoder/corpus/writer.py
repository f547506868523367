"""Writing the HDF5 corpus from a stream of reports.

Memory holds the distinct words and a few bytes for each report. Tokens and breaks wait in nameless files until
their number is known, since only a contiguous dataset can be mapped by the readers.
"""

import hashlib
import json
import logging
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, count, repeat
from json.encoder import encode_basestring_ascii
from operator import attrgetter
from pathlib import Path
from typing import IO

import h5py
import numpy as np

from pathcoder.corpus.numbering import Block, Numbering, numbered
from pathcoder.corpus.store import CORPUS, MISSING
from pathcoder.ingest.report import FACTS, IDS, Report
from pathcoder.support.arrays import Ints
from pathcoder.support.hdf5 import STRING
from pathcoder.text.tokenizer import Tokenizer

log = logging.getLogger(__name__)

#: A further column with a longer value is free text, and is left out.
LONGEST_VALUE = 200
#: `synth` writes this column, and every score from a corpus that has it is labelled.
SYNTHETIC = "synthetic"
_IDS_A_CHUNK = 2048
_TOKENS_A_BLOCK = 1 << 20
_ids_of = attrgetter(*IDS)


class _ColumnBuilder:
    def __init__(self) -> None:
        self.values = Numbering()
        #: By their first row. Each is as narrow as the number of values so far allows.
        self._blocks: dict[int, Ints] = {}

    def add(self, row: int, cells: list[str]) -> None:
        values = self.values
        codes = [values[cell] if cell else MISSING for cell in cells]
        self._blocks[row] = np.array(codes, np.min_scalar_type(-1 - len(values)))

    def codes(self, rows: int) -> Ints:
        codes = np.full(rows, MISSING, np.int32)
        for row, block in self._blocks.items():
            codes[row : row + len(block)] = block
        return codes


class _Behind(ThreadPoolExecutor):
    """Does one large write at a time, while the caller makes the next."""

    _last: Future[object] | None = None

    def start(self, write: Callable[..., object], *arguments: object) -> None:
        self.wait()
        self._last = self.submit(write, *arguments)

    def wait(self) -> None:
        if self._last:
            self._last.result()


class _Writer:
    def __init__(self, file: h5py.File, tokens: IO[bytes], breaks: IO[bytes], behind: _Behind) -> None:
        self._file, self._tokens, self._breaks, self._behind = file, tokens, breaks, behind
        self.tokenizer, self.words = Tokenizer(), Numbering()
        self._offsets = array("q", [0])
        self._patient_keys, self._text_keys = bytearray(), bytearray()
        self._columns: dict[str, _ColumnBuilder] = defaultdict(_ColumnBuilder)
        self._too_long: set[str] = set()
        self._has_patients = False
        self._digest, self._breaks_digest = hashlib.sha256(), hashlib.sha256()
        self._ids = {
            name: file.create_dataset(f"ids/{name}", (0,), STRING, maxshape=(None,), chunks=(_IDS_A_CHUNK,))
            for name in IDS
        }

    def add(self, block: Block) -> None:
        reports, first = block.reports, len(self._offsets) - 1
        self._behind.start(self._spool, block)
        self._offsets.extend((self._offsets[-1] + np.cumsum(block.counts)).tolist())
        self._add_keys(first, block)
        for name, dataset in self._ids.items():
            dataset.resize((first + len(reports),))
            dataset[first:] = np.array([value or "" for value in map(attrgetter(name), reports)], object)
        further = dict.fromkeys(chain.from_iterable(report.extra for report in reports))
        for name in dict.fromkeys(FACTS) | further:
            values = map(attrgetter(name), reports) if name in FACTS else repeat(None)
            cells = [r.extra.get(name, v) for r, v in zip(reports, values, strict=False)] if name in further else values
            self._add_column(first, name, ["" if cell is None else str(cell) for cell in cells])

    def _spool(self, block: Block) -> None:
        self._tokens.write(block.tokens.data)
        self._breaks.write(block.breaks.data)
        self._breaks_digest.update(block.breaks.data)

    def _add_keys(self, first: int, block: Block) -> None:
        """Having no patient id, or no text, is nothing to have in common."""
        for row, report, spelling in zip(count(first), block.reports, block.spellings):
            registry, patient = report.registry, report.patient_id
            own = b"" if spelling and patient else _json(registry, report.report_id, row)
            text_key = _key(spelling or own)
            self._text_keys += text_key
            self._patient_keys += _key(_json(registry, patient) if patient else own)
            self._has_patients |= bool(patient)
            self._digest.update(_json(*_ids_of(report)) + text_key)

    def _add_column(self, first: int, name: str, cells: list[str]) -> None:
        if name in self._too_long or not (longest := max(map(len, cells))):
            return
        if longest > LONGEST_VALUE:
            log.warning("column %r is left out: it has a value of over %d characters", name, LONGEST_VALUE)
            self._too_long.add(name)
            self._columns.pop(name, None)
        else:
            self._columns[name].add(first, cells)

    def finish(self, left_out: dict[str, str]) -> None:
        file = self._file
        self._write_tokens()
        self._write_columns()
        file["offsets"] = np.asarray(self._offsets, "<i8")
        file["patient_keys"] = np.frombuffer(self._patient_keys, "<u8")
        file["text_keys"] = np.frombuffer(self._text_keys, "<u8")
        marks = self._columns.get(SYNTHETIC, _ColumnBuilder()).values
        file.attrs["synthetic"] = any(mark.casefold() in ("true", "yes", "1") for mark in marks)
        file.attrs["has_patients"] = self._has_patients
        file.attrs["tokenizer"] = self.tokenizer.model_dump_json()
        file.attrs["digest"] = self._digest.hexdigest()
        file.attrs["breaks_digest"] = self._breaks_digest.hexdigest()
        file.attrs["left_out"] = json.dumps(dict.fromkeys(self._too_long, "text") | left_out, sort_keys=True)

    def _write_tokens(self) -> None:
        words, places = self.words.alphabetical()
        self._file.create_dataset("words", (len(words),), STRING, data=words)
        tokens = self._file.create_dataset("tokens", (self._offsets[-1],), "<i4")
        breaks = self._file.create_dataset("breaks", tokens.shape, "u1")
        self._behind.wait()
        self._tokens.seek(0)
        self._breaks.seek(0)
        for start in range(0, len(tokens), _TOKENS_A_BLOCK):
            block = np.frombuffer(self._tokens.read(4 * _TOKENS_A_BLOCK), np.int32)
            span = slice(start, start + len(block))
            self._behind.start(tokens.__setitem__, span, places.take(block))
            self._behind.start(breaks.__setitem__, span, np.frombuffer(self._breaks.read(len(block)), np.uint8))
        self._behind.wait()

    def _write_columns(self) -> None:
        columns = self._file.create_group("columns")
        for number, (name, builder) in enumerate(sorted(self._columns.items())):
            values, places = builder.values.alphabetical()
            codes = places[builder.codes(len(self._offsets) - 1)].astype("<i4")
            group = columns.create_group(str(number))  # a header need not be a valid HDF5 name
            group.attrs["name"] = name
            group["codes"] = codes
            group.create_dataset("values", data=values, dtype=STRING)
            self._digest.update(json.dumps([name, values]).encode() + codes.tobytes())


def write_corpus(
    reports: Iterable[Report], path: Path, left_out: Callable[[], dict[str, str]] = dict, masked: bool = False
) -> None:
    """Tokenize `reports` into a new corpus. If they raise, `path` is left as it was.

    `left_out` is asked, once they end, which of the input's columns they lack and why. `masked` says that the
    codes were deleted from their text.
    """
    with (
        CORPUS.create(path) as file,
        tempfile.TemporaryFile(dir=path.parent) as tokens,
        tempfile.TemporaryFile(dir=path.parent) as breaks,
        _Behind(1) as behind,
    ):
        writer = _Writer(file, tokens, breaks, behind)
        for block in numbered(reports, writer.tokenizer, writer.words):
            writer.add(block)
        writer.finish(left_out())
        file.attrs["masked"] = masked


def _json(*values: str | int | None) -> bytes:
    """What `json.dumps` makes of their list, without its setting up an encoder."""
    spelt = [encode_basestring_ascii(v) if isinstance(v, str) else "null" if v is None else str(v) for v in values]
    return f"[{', '.join(spelt)}]".encode()


def _key(data: bytes | memoryview) -> bytes:
    """64 bits. A chance collision (one corpus in 10^7 at two million reports) only keeps two reports together."""
    return hashlib.blake2b(data, digest_size=8).digest()

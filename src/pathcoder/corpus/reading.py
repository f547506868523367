"""The one way in for files of reports: decompression, decoding and the format's reader."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from pathcoder.corpus.cells import ReadSettings
from pathcoder.corpus.csv_reader import read_csv
from pathcoder.corpus.record import Report
from pathcoder.errors import InputError
from pathcoder.files import require_file

_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {b"PK\x03\x04": "a zip archive or an Excel workbook", b"\x89HDF": "HDF5", b"PAR1": "Parquet"}
_SAMPLE_BYTES = 1 << 20


def read_reports(
    paths: Sequence[Path], settings: ReadSettings | None = None, on_bytes: Callable[[int], None] = lambda _: None
) -> Iterator[Report]:
    """Stream the reports of `paths`. `on_bytes` hears how much of the files has been read."""
    settings = settings or ReadSettings()
    for path in paths:
        require_file(path)
    finished = 0
    for path in paths:
        with path.open("rb") as raw:
            for report in read_csv(path, _lines(path, raw, settings.encoding), settings):
                yield report
                if not raw.closed:  # the decoder closes it after the last line
                    on_bytes(finished + raw.tell())
        finished += path.stat().st_size


def _lines(path: Path, raw: BinaryIO, encoding: str | None) -> Iterator[str]:
    compressed = raw.read(2) == _GZIP
    raw.seek(0)
    stream = gzip.GzipFile(fileobj=raw) if compressed else raw
    number = 0
    try:
        sample = stream.read(_SAMPLE_BYTES)
        stream.seek(0)
        if sample[:4] in _OTHER_FORMATS:
            raise InputError(f"{path}: is {_OTHER_FORMATS[sample[:4]]}, not a table of text; export it as CSV")
        encoding = encoding or _encoding_of(sample)
        # Undecodable bytes are let through as surrogates, so that the error can name their line.
        with io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="") as text:
            for number, line in enumerate(text, 1):
                if "\0" in line:
                    raise InputError(f"{path}, line {number}: holds zero bytes, so it is damaged; export it again")
                if not line.isascii():
                    line.encode()
                yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{path}, line {max(number, 1)}: is not {encoding} text; "
            "name the file's encoding with --encoding (in a job, read.encoding), such as cp1252"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        place = f"after line {number}" if number else "near its start"
        raise InputError(f"{path}, {place}: the gzip data is truncated or damaged; copy the file again") from None


def _encoding_of(sample: bytes) -> str:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError:
        guess = charset_normalizer.from_bytes(sample, cp_isolation=["utf_16", "cp1252"], threshold=1).best()
        return guess.encoding if guess else "utf-8"
    return "utf-8"

"""CSV and JSON Lines."""

import csv
import gzip
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pathcoder.deploy.output.rows import Cell, Columns, WriteRow, as_text, as_value
from pathcoder.support.escape import spreadsheet_text
from pathcoder.support.files import atomic


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    """`atomic_text`, with `.gz` in any letter case."""
    with atomic(path) as partial, partial.open("wb") as file:
        packed = gzip.GzipFile("", "wb", 6, file, mtime=0) if path.suffix.lower() == ".gz" else file
        with io.TextIOWrapper(packed, "utf-8", newline="") as stream:
            yield stream


@contextmanager
def csv_writer(path: Path, columns: Columns) -> Iterator[WriteRow]:
    with text_file(path) as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(map(spreadsheet_text, columns))
        yield lambda _, row: writer.writerow(map(_csv_cell, row))


def _csv_cell(cell: Cell) -> str:
    return spreadsheet_text(cell) if isinstance(cell, str) else as_text(cell)


@contextmanager
def jsonl_writer(path: Path, columns: Columns) -> Iterator[WriteRow]:
    with text_file(path) as stream:
        yield lambda _, row: stream.write(json.dumps(dict(zip(columns, map(as_value, row), strict=True))) + "\n")

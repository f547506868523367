"""Rows on their way from the rank that coded them to the one that writes."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pathcoder.deploy.coded import CodedReport
from pathcoder.deploy.output.formats import writer_for, writing
from pathcoder.deploy.output.rows import Cell, Columns
from pathcoder.deploy.output.text import csv_header, csv_rows, csv_writer, jsonl_rows, jsonl_writer
from pathcoder.support.files import atomic_text, failed_writes

#: In these formats a row's text depends on no other row.
_TEXT_ROWS: dict[object, Any] = {csv_writer: csv_rows, jsonl_writer: jsonl_rows}


def block_of(path: Path, columns: Columns, cases: Sequence[CodedReport], rows: Sequence[Sequence[Cell]]) -> Any:
    """As much of the writing as any rank can do, in a form that JSON can hold."""
    if not (text_rows := _TEXT_ROWS.get(writer_for(path))):
        return [
            ((case.report_id, case.registry, case.patient_id, case.tumor_id), case.patient_issuer, row)
            for case, row in zip(cases, rows, strict=True)
        ]
    write = text_rows(text := io.StringIO(), columns)
    for case, row in zip(cases, rows, strict=True):
        write(case, row)
    return text.getvalue()


@contextmanager
def writing_blocks(path: Path, columns: Columns) -> Iterator[Callable[[Any], object]]:
    """As `writing`, for what `block_of` gives."""
    if (writer := writer_for(path)) in _TEXT_ROWS:
        with failed_writes(path), atomic_text(path) as stream:
            if writer is csv_writer:
                csv_header(stream, columns)
            yield stream.write
        return

    def write_block(block: Any) -> None:
        for (report_id, registry, patient_id, tumor_id), issuer, row in block:
            write(CodedReport(report_id, registry, patient_id, tumor_id, {}, "", {}, 0, 0, patient_issuer=issuer), row)

    with writing(path, columns) as write:
        yield write_block

"""Awkward inputs, and what comes of reading them in one stream or in shares.

As a program under `mpiexec`, it reads in shares each case in the folder that it is given, and prints the outcomes.
"""

import csv
import gzip
import io
import json
import logging
import random
import sys
from dataclasses import asdict
from logging.handlers import BufferingHandler
from pathlib import Path
from unittest.mock import patch

from pathcoder.cluster.world import join_world
from pathcoder.ingest import shares, sharing
from pathcoder.ingest.cells import ReadSettings
from pathcoder.ingest.reading import reading
from pathcoder.support.errors import InputError

PIECES = ["tumour", " ", "\n", "\n", "\r\n", "\r", ",", ",", '"', "caf\xe9", "\n7,C509,rows within a cell\n", "x" * 90]
FAULTS = [b'"', b'"', b"\xff", b"\0", b",", b"\n", b"\n\n,,\n"]


def rows_of(rng, count):
    for _ in range(count):
        patient, site = rng.choice(["", str(rng.randrange(30))]), rng.choice(["C509"] * 20 + ["19.0", "509.0", ""])
        yield {"patient_id": patient, "site": site, "text": "a" + "".join(rng.choices(PIECES, k=rng.randrange(12)))}


def table(rng, count):
    names, stream = rng.sample(["patient_id", "site", "text"], 3) if rng.random() < 0.8 else ["text"], io.StringIO()
    stream.write("Export\n\n" * (len(names) > 1 and rng.random() < 0.2))
    end = rng.choice(["\n", "\r\n", "\r"])
    quoting = csv.QUOTE_MINIMAL if end == "\r\n" else csv.QUOTE_ALL
    writer = csv.writer(stream, delimiter=rng.choice(",\t"), lineterminator=end, quoting=quoting)
    writer.writerow(names)
    for row in rows_of(rng, count):
        writer.writerow(names if rng.random() < 0.03 else [row[name] for name in names])
    return stream.getvalue().removesuffix(rng.choice(["", end]))


def write_file(rng, stem):
    import pyarrow.parquet

    kind, count = rng.choice(["csv"] * 5 + ["jsonl", "jsonl", "parquet", "csv.gz", "txt"]), rng.choice([1, 30, 80])
    path = stem.with_suffix(f".{kind}")
    if kind == "parquet":
        rows = [*rows_of(rng, count), *[dict.fromkeys(["patient_id", "site", "text"], "")] * 3]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rng.sample(rows, len(rows))), path, row_group_size=7)
        return
    lines = "".join(json.dumps(row, ensure_ascii=False) + rng.choice(["\n", "\n\n"]) for row in rows_of(rng, count))
    text = {"jsonl": lines, "txt": "one report"}.get(kind) or table(rng, count)
    data = bytearray(text.encode(rng.choice(["utf-8"] * 4 + ["utf-8-sig", "cp1252", "utf-16"])))
    for _ in range(rng.choice([0, 0, 1, 8])):
        data[(at := rng.randrange(len(data) // 4, len(data))) : at] = rng.choice(FAULTS)
    path.write_bytes(gzip.compress(data)[: rng.choice([None] * 5 + [-9])] if kind == "csv.gz" else data)


def write_case(folder, seed):
    rng = random.Random(seed)
    (folder / "in").mkdir(parents=True)
    for number in range(rng.choice([1, 1, 2, 6])):
        write_file(rng, folder / "in" / str(number))
    settings = {"skip_bad": rng.random() < 0.6}
    if rng.random() < 0.25:
        (folder / "labels.csv").write_text("patient_id,site\n" + "".join(f"{n % 20},C61{n % 9}\n" for n in range(23)))
        settings["labels"] = [str(folder / "labels.csv")]
    if rng.random() < 0.1:
        settings["column"] = {"tumor_id": rng.choice(["site", "absent"])}
    case = {"settings": settings, "uncoded": rng.random() < 0.4, "share": rng.choice([60, 400, 1500])}
    (folder / "case.json").write_text(json.dumps(case))
    return folder


def outcome(folder, world=None):
    """All that a user could see. With no `world` it is of one stream, which knows nothing of shares."""
    case, output, reports = json.loads((folder / "case.json").read_text()), folder / "out.csv", []
    settings, said, paths = ReadSettings(**case["settings"]), BufferingHandler(1000), sorted((folder / "in").iterdir())

    def in_shares():
        with sharing.shared_reading(world, paths, settings, "read", output, case["uncoded"]) as read:
            for batch in read.batches(reports.extend):
                read.send(list(map(asdict, batch)))
        return read

    def in_one_stream():
        with reading(paths, settings, output=output, uncoded=case["uncoded"]) as read:
            reports.extend(map(asdict, read))
        return read

    with (
        patch.multiple(shares, SMALLEST=case["share"], LARGEST=case["share"], _OPENING=0),
        patch.multiple(sharing, FEWEST_ENTRIES=5, _ENTRY_BYTES=100, _OUTBOX_BYTES=500),
        patch.object(logging.getLogger("pathcoder"), "handlers", [said]),
    ):
        try:
            read = world.together(in_shares) if world else in_one_stream()
            found = {"reports": reports, "counts": [read.read, read.kept], "joined": str(read.joined)}
        except InputError as error:
            found = {"error": str(error)}
    warnings = [record.getMessage() for record in said.buffer if record.levelno >= logging.WARNING]
    found["warnings"] = [one for own in world.collect(warnings) for one in own] if world else warnings
    if not (world and world.rank) and (rejects := folder / "out.rejects.csv").exists():
        found["rejects"] = rejects.read_text()
        rejects.unlink()
    return found


if __name__ == "__main__":
    with join_world() as ranks:
        outcomes = {folder.name: outcome(folder, ranks) for folder in sorted(Path(sys.argv[1]).iterdir())}
        if not ranks.rank:
            Path(sys.argv[2]).write_text(json.dumps(outcomes))

"""The `bench` command."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from pathcoder.cli.data import AsJson, checked
from pathcoder.cli.text import print_grid


def bench(
    as_json: AsJson = False,
    threads: Annotated[int | None, typer.Option(help="Cores for each side; by default all.")] = None,
    precision: Annotated[
        str | None, typer.Option(metavar="float32|float16", help="Of our training step on a GPU.")
    ] = None,
) -> None:
    """Time training and prediction beside plain padded Keras, at the published size."""
    from pathcoder import api
    from pathcoder.nn.bench.workload import Workload
    from pathcoder.nn.settings import TrainSettings

    speed = api.bench(threads, Workload(train=checked(TrainSettings, precision=precision)))
    if as_json:
        print(json.dumps(asdict(speed)))
        return
    print(
        f"{speed.device}, {speed.threads} thread(s); {speed.vocabulary:,} words, {speed.classes} classes; "
        f"batches of {speed.batch} reports with {speed.mean_tokens:.0f} tokens each "
        f"and {speed.distinct_words_per_batch:,.0f} distinct words\n"
    )
    rows = [
        ("training", speed.keras_train_seconds, speed.train_seconds, speed.train_floor_seconds),
        ("prediction", speed.keras_predict_seconds, speed.predict_seconds, speed.predict_floor_seconds),
    ]
    grid = [["seconds a batch", "plain Keras", "pathcoder", "speed-up", "floor", "pathcoder / floor"]]
    for name, keras, ours, floor in rows:
        against = [f"{floor:.4f}", f"{ours / floor:.2f}"] if floor else ["", ""]
        grid.append([name, f"{keras:.4f}", f"{ours:.4f}", f"{keras / ours:.1f}x", *against])
    print_grid(grid, names=1)
    if speed.peak_operations_per_second and speed.table_bytes_per_second:
        print(
            f"\nThe floor is the table's product at {speed.peak_operations_per_second / 1e9:.0f} GFLOP/s, and its "
            f"reads at {speed.table_bytes_per_second / 1e9:.0f} GB/s, both measured just now."
        )

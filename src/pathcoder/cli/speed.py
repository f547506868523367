"""The `bench` command."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathcoder.cli.data import AsJson, checked
from pathcoder.cli.text import print_grid

if TYPE_CHECKING:
    from pathcoder.api import PredictSpeed, Speed


def bench(
    as_json: AsJson = False,
    threads: Annotated[int | None, typer.Option(help="Cores for the engine's rows; by default all.")] = None,
    precision: Annotated[
        str | None, typer.Option(metavar="float32|float16", help="Of our training step on a GPU.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Time `predict` with this model, not a synthetic one.")] = None,
    reports: Annotated[Path | None, typer.Option(help="The reports for --model to code.")] = None,
    only: Annotated[str | None, typer.Option(metavar="engine|predict", help="Leave out the other rows.")] = None,
) -> None:
    """Time the engine beside plain padded Keras at the published size, and `predict` beside scikit-learn."""
    from pathcoder import api
    from pathcoder.nn.bench.compare import checked_threads
    from pathcoder.nn.bench.workload import Workload
    from pathcoder.nn.settings import TrainSettings

    if only not in (None, "engine", "predict"):
        raise api.InputError(f"--only {only}: give engine or predict")
    workload = Workload(train=checked(TrainSettings, precision=precision))
    checked_threads(threads)
    whole = None if only == "engine" else api.bench_predict(model, reports)
    engine = None if only == "predict" else api.bench(threads, workload)
    if as_json:
        print(json.dumps((asdict(engine) if engine else {}) | (asdict(whole) if whole else {})))
        return
    if engine:
        _print_engine(engine)
    if whole:
        print(end="\n" if engine else "")
        _print_predict(whole, model)


def _print_predict(speed: "PredictSpeed", model: Path | None) -> None:
    print(f"`predict` with {model or 'a synthetic model, which has no screen'}, on one core\n")
    file, cold = speed.file_seconds, speed.cold_seconds
    print_grid(
        [
            ["CPU seconds", "beside", "pathcoder", "the other", "ratio"],
            [
                f"{speed.reports:,} reports, CSV to CSV",
                "scikit-learn",
                f"{file:.2f}",
                f"{speed.sklearn_seconds:.2f}",
                f"{speed.sklearn_seconds / file:.2f}x as fast",
            ],
            [
                "one report, cold",
                "import pandas",
                f"{cold:.2f}",
                f"{speed.pandas_seconds:.2f}",
                f"{cold / speed.pandas_seconds:.2f}x as long",
            ],
            ["one report, warm", "", f"{speed.warm_seconds:.4f}", "", ""],
        ],
        names=2,
    )


def _print_engine(speed: "Speed") -> None:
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

"""The `bench` command."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from pathcoder.cli.text import print_grid


def bench(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    threads: Annotated[int | None, typer.Option(help="Cores for each side; by default all.")] = None,
) -> None:
    """Time training and prediction beside plain padded Keras, at the published size."""
    from pathcoder import api

    speed = api.bench(threads)
    if as_json:
        print(json.dumps(asdict(speed)))
        return
    print(
        f"{speed.device}, {speed.threads} thread(s); {speed.vocabulary:,} words, {speed.classes} classes; "
        f"batches of {speed.batch} reports with {speed.mean_tokens:.0f} tokens each "
        f"and {speed.distinct_words_per_batch:,.0f} distinct words\n"
    )
    rows = [
        ("training", speed.keras_train_seconds, speed.train_seconds, speed.train_speedup),
        ("prediction", speed.keras_predict_seconds, speed.predict_seconds, speed.predict_speedup),
    ]
    figures = [[name, f"{keras:.3f}", f"{ours:.3f}", f"{ratio:.1f}x"] for name, keras, ours, ratio in rows]
    print_grid([["seconds a batch", "plain Keras", "pathcoder", "speed-up"], *figures], names=1)

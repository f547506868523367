"""The commands that put a saved model to work."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pathcoder.cli.data import (
    Column,
    DateOrder,
    Encoding,
    Files,
    Labels,
    MaskCodes,
    Output,
    Registry,
    SkipBad,
    Tcga,
    checked,
    read_settings,
)
from pathcoder.cli.text import print_grid
from pathcoder.support.errors import printable

ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder, such as RUN/model.")]
By = Annotated[str, typer.Option(metavar="report|tumor", help="Give one answer for all the reports of a tumour.")]
Threads = Annotated[int | None, typer.Option(help="Threads a rank; by default its share of the cores.")]


def predict(
    context: typer.Context,
    model: ModelFolder,
    files: Files,
    output: Output,
    top: Annotated[int, typer.Option(metavar="K", help="Give the K likeliest codes.")] = 1,
    phrases: Annotated[bool, typer.Option("--phrases", help="Give the report text that drove each code.")] = False,
    by: By = "report",
    threads: Threads = None,
    encoding: Encoding = None,
    registry: Registry = None,
    column: Column = None,
    mask_codes: MaskCodes = False,
    skip_bad: SkipBad = False,
    tcga: Tcga = False,
) -> None:
    """Code reports with a saved model, alone or under an MPI launcher."""
    from pathcoder import api

    options: dict[str, Any] = {"top": top, "phrases": phrases, "by": by, "threads": threads}
    if done := api.predict(model, files, output, settings=read_settings(context), **options):
        shares = ", ".join(f"{task} {accepted / max(done.rows, 1):.1%}" for task, accepted in done.accepted.items())
        print(f"{printable(str(output))}: {done.rows:,} rows; accepted: {shares}")


def evaluate(
    context: typer.Context,
    model: ModelFolder,
    files: Files,
    by: By = "report",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    threads: Threads = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    labels: Labels = None,
    registry: Registry = None,
    column: Column = None,
    mask_codes: MaskCodes = False,
    skip_bad: SkipBad = False,
    tcga: Tcga = False,
) -> None:
    """Score a saved model on labelled reports, with 95% intervals."""
    from pathcoder import api
    from pathcoder.report.table import Table

    options: dict[str, Any] = {"by": by, "threads": threads}
    scores = api.evaluate(model, files, settings=read_settings(context), **options)
    if as_json:
        print(scores.to_json(orient="records"))
        return
    if scores["synthetic"].any():
        print("The model learnt from synthetic reports.\n")
    unit, accuracy = f"{by}s", "accuracy_when_accepted"
    scores = scores.rename(columns=lambda name: unit if name == "n" else name.replace("accuracy", accuracy))
    print_grid(
        Table("", "", "", scores, ["task"], (unit, "micro_f1", "macro_f1", "coverage", accuracy), absent="n/a").view(),
        1,
    )


def calibrate(
    context: typer.Context,
    model: ModelFolder,
    files: Files,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the new model.")],
    accuracy: Annotated[float | None, typer.Option(help="The accuracy to guarantee; by default the model's.")] = None,
    confidence: Annotated[float | None, typer.Option(help="How sure the guarantee is; by default the model's.")] = None,
    threads: Threads = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    labels: Labels = None,
    registry: Registry = None,
    column: Column = None,
    mask_codes: MaskCodes = False,
    skip_bad: SkipBad = False,
    tcga: Tcga = False,
) -> None:
    """Copy a model, with thresholds fitted to a random labelled sample of a new registry."""
    from pathcoder import api

    abstain = checked(api.AbstainSettings, accuracy=accuracy, confidence=confidence)
    new = api.calibrate(model, files, output, abstain, settings=read_settings(context), threads=threads)
    print(f"The model's card is {printable(str(new.card))}")

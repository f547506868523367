"""The commands by which registrars' reviews teach a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathcoder.cli.data import Files, checked, reads
from pathcoder.cli.model import ModelFolder, Threads
from pathcoder.support.errors import printable

if TYPE_CHECKING:
    from pathcoder.ingest.cells import ReadSettings

_MOST_HABITS = 20


@reads(without=("date_order", "labels", "task"))
def review(
    model: ModelFolder,
    files: Files,
    output: Annotated[Path, typer.Option("--output", "-o", help="The worklist, .xlsx or .csv. It holds report text.")],
    settings: "ReadSettings",
    size: Annotated[int, typer.Option(metavar="N", help="How many of the reports that would teach most.")] = 200,
    audit: Annotated[int, typer.Option(metavar="M", help="How many more to draw at random, for a guarantee.")] = 0,
    threads: Threads = None,
) -> None:
    """Write a worklist of the reports that are most worth a registrar's time."""
    from pathcoder import api

    done = api.review(model, files, output, size=size, audit=audit, settings=settings, threads=threads)
    print(
        f"{printable(str(output))}: {done.doubtful:,} doubtful and {done.random:,} random, of {done.reports:,} reports"
    )
    print("Fill it in from the top, and give it to `pathcoder adapt`.")


@reads(without=["task"])
def adapt(
    model: ModelFolder,
    files: Files,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the new model.")],
    settings: "ReadSettings",
    accuracy: Annotated[float | None, typer.Option(help="The accuracy to guarantee; by default the model's.")] = None,
    confidence: Annotated[float | None, typer.Option(help="How sure the guarantee is; by default the model's.")] = None,
    threads: Threads = None,
) -> None:
    """Copy a model, with the local habits that filled worklists or other labelled reports show."""
    from pathcoder import api

    abstain = checked(api.AbstainSettings, accuracy=accuracy, confidence=confidence)
    done = api.adapt(model, files, output, abstain, settings=settings, threads=threads)
    print(
        f"Labelled reports: {done.new:,} new, and {done.repeated:,} that it had already. "
        f"In all, {done.taught:,} teach it and {done.audited:,} are random, which only check it."
    )
    print("\nWhat it learnt:" if done.habits else "\nNo correction was repeated, so only its confidences change.")
    for habit in done.habits[:_MOST_HABITS]:
        print(f"  {habit}")
    if len(done.habits) > _MOST_HABITS:
        print(f"  and {len(done.habits) - _MOST_HABITS:,} more, which the card lists")
    print(
        "\nThe gain, on reports that it did not fit:", *(f"  {printable(str(gain))}" for gain in done.gains), sep="\n"
    )
    if done.no_guarantee:
        print(f"\nIt has no guarantee: {done.no_guarantee}.")
    print(f"\nThe model's card is {printable(str(done.model.card))}")

"""The commands that read or make reports."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from pydantic import ValidationError

from pathcoder.support.errors import InputError, printable
from pathcoder.support.settings import Settings, explain

if TYPE_CHECKING:
    from pathcoder.ingest.cells import ReadSettings

_FORMATS = "CSV, Excel, Parquet, JSON Lines, text, HL7 or NAACCR XML: files or folders, plain, .gz or .zip."
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help=f"Reports as {_FORMATS}")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Encoding = Annotated[str | None, typer.Option(help="The files' encoding, if it is not recognised.")]
DateOrder = Annotated[str | None, typer.Option(metavar="mdy|dmy", help="How to read dates such as 03/04/2019.")]
Labels = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Codes to join to the reports by id. It can be repeated.")
]
Registry = Annotated[str | None, typer.Option(metavar="NAME", help="The registry, for files that name none.")]
Column = Annotated[
    list[str] | None, typer.Option(metavar="FIELD=HEADER", help="A header that is not recognised. It can be repeated.")
]
MaskCodes = Annotated[bool, typer.Option("--mask-codes", help="Delete the ICD-O codes that are written in the text.")]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Go on past bad rows, and list them all.")]
Tcga = Annotated[bool, typer.Option("--tcga", help="Take patients and registries from TCGA's barcodes.")]
Task = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A further column to be learnt. It can be repeated.")
]
S = TypeVar("S", bound=Settings)


def inspect(
    context: typer.Context,
    files: Files,
    text: Annotated[bool, typer.Option("--text", help="Print the report text too.")] = False,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    labels: Labels = None,
    registry: Registry = None,
    column: Column = None,
    mask_codes: MaskCodes = False,
    skip_bad: SkipBad = False,
    tcga: Tcga = False,
    task: Task = None,
) -> None:
    """Print each report as understood, one JSON line each."""
    from pathcoder.ingest.reading import read_reports

    settings = read_settings(context)
    tasks = settings.task_columns.values()
    for report in read_reports(files, settings):
        print(json.dumps(report.as_dict(text) | {name: report.extra.get(name) or None for name in tasks}))


def prepare(
    context: typer.Context,
    files: Files,
    output: Output,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    labels: Labels = None,
    registry: Registry = None,
    column: Column = None,
    mask_codes: MaskCodes = False,
    skip_bad: SkipBad = False,
    tcga: Tcga = False,
    task: Task = None,
) -> None:
    """Read, check and tokenize reports into an HDF5 corpus, and sum it up."""
    from pathcoder.cli.summary import print_summary
    from pathcoder.corpus.prepare import prepare_corpus
    from pathcoder.nn.settings import ModelSettings

    corpus = prepare_corpus(files, output, read_settings(context))
    print(f"{output}: {corpus}\nColumns with values: {printable(', '.join(corpus.column_names)) or 'none'}")
    print_summary(corpus.summary(ModelSettings().max_tokens))


def synth(
    output: Output,
    reports: Annotated[int | None, typer.Option(help="How many reports.")] = None,
    registries: Annotated[int | None, typer.Option(help="How many registries.")] = None,
    histologies: Annotated[int | None, typer.Option(help="How many histology codes.")] = None,
    subsites: Annotated[int | None, typer.Option(help="How many subsite codes.")] = None,
    tokens: Annotated[int | None, typer.Option(help="The mean length of a report.")] = None,
    words: Annotated[int | None, typer.Option(help="How many distinct filler words.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same file.")] = None,
    mix: Annotated[str | None, typer.Option(metavar="general|childhood", help="Which cancers and ages.")] = None,
) -> None:
    """Write synthetic labelled reports as CSV, gzipped if the name ends in .gz."""
    from pathcoder import api

    sizes = {"reports": reports, "registries": registries, "histologies": histologies, "subsites": subsites}
    api.synth(output, checked(api.SynthSettings, **sizes, tokens=tokens, words=words, seed=seed, mix=mix))


def recode(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table or NAACCR XML with site, histology and behavior.")
    ],
    output: Output,
    text: Annotated[bool, typer.Option("--text", help="Keep a column of report text too.")] = False,
    encoding: Encoding = None,
    column: Column = None,
    skip_bad: SkipBad = False,
) -> None:
    """Add the ICCC childhood cancer subgroup and main group to a table of ICD-O-3 codes."""
    from pathcoder.ingest.recoding import recode_table

    counts = recode_table(file, output, text=text, settings=read_settings(context))
    print(
        f"{printable(str(output))}: {counts.rows:,} rows; {counts.unclassified:,} are 999, "
        f"{counts.malformed:,} are malformed and {counts.incomplete:,} lack a code"
    )


def read_settings(context: typer.Context) -> "ReadSettings":
    """From those of a command's options that are named as the settings are."""
    from pathcoder.ingest.cells import ReadSettings

    options = {name: context.params.get(name) for name in ReadSettings.model_fields}
    headers: dict[str, list[str]] = {}
    for pair in options["column"] or ():
        field, _, header = (part.strip() for part in pair.partition("="))
        if not header:
            raise InputError(f"--column {printable(pair)}: write it as FIELD=HEADER, such as text=Body")
        headers.setdefault(field, []).append(header)
    return checked(ReadSettings, **options | {"column": headers})


def checked(kind: type[S], **options: Any) -> S:
    """Settings from the options that were given, or an error that names the option."""
    try:
        return kind(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        key, problem = explain(error, kind)
        raise InputError(f"--{key.replace('_', '-')}: {problem}") from None

"""Reading a site profile and `--site-set` overrides, with errors that name the key and the fix."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pathcoder.cluster.schedulers.site import Site
from pathcoder.support.errors import InputError, printable
from pathcoder.support.settings_file import holder, is_bare_name, parse_value, read_table, refusal, shipped

SHIPPED = Path(__file__).parents[2] / "launch" / "sites"


def load_site(source: str | Path, overrides: Sequence[str] = ()) -> Site:
    """The profile in the file `source`, or the shipped one of that name, after `KEY=VALUE` overrides."""
    if is_bare_name(path := Path(source)):
        path = shipped(SHIPPED, path.name, f"--site {path}: is neither a file nor a shipped profile")
    table = read_table(path, "a site profile")
    if (name := table.pop("based_on", None)) is not None:
        base = shipped(SHIPPED, str(name), f"{source}: based_on: {name!r} is no shipped profile")
        table = _over(read_table(base, "a site profile"), table)
    overridden = [_override(table, assignment) for assignment in overrides]
    if "scheduler" not in table:
        fix = 'add scheduler = "slurm" or "lsf", or name a shipped profile in based_on'
        raise InputError(f"{source}: scheduler: is missing; {fix}")
    try:
        return Site.model_validate(table)
    except ValidationError as error:
        raise refusal(error, Site, source, "--site-set", overridden) from None


def _over(base: dict[str, Any], table: dict[str, Any]) -> dict[str, Any]:
    """`base` with the keys of `table`. An empty string takes a key back to its default."""
    merged = dict(base)
    for key, value in table.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _over(base[key], value)
        elif value == "":
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def _override(table: dict[str, Any], assignment: str) -> str:
    """Apply one `KEY=VALUE`, and return the key. With no value, the key goes back to its default."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals):
        raise InputError(f"--site-set {printable(assignment)}: write it as KEY=VALUE, such as nodes=8")
    value = parse_value("--site-set", key, text)
    table, last = holder(table, "--site-set", key)
    if value == "":
        table.pop(last, None)
    else:
        table[last] = value
    return key

"""Reading a site profile and `--site-set` overrides, with errors that name the key and the fix."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pathcoder.cluster.schedulers.site import Site
from pathcoder.support.errors import InputError, printable, suggest
from pathcoder.support.files import require_file
from pathcoder.support.settings import explain

_SHIPPED = Path(__file__).parents[2] / "launch" / "sites"


def shipped_sites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}


def load_site(source: str | Path, overrides: Sequence[str] = ()) -> Site:
    """The profile in the file `source`, or the shipped one of that name, after `KEY=VALUE` overrides."""
    path = Path(source)
    if not path.is_file() and path.name == str(path) and not path.suffix:
        path = _shipped(path.name, f"--site {path}: is neither a file nor a shipped profile")
    table = _read(path)
    if (name := table.pop("based_on", None)) is not None:
        table = _over(_read(_shipped(str(name), f"{source}: based_on: {name!r} is no shipped profile")), table)
    overridden = [_override(table, assignment) for assignment in overrides]
    try:
        return Site.model_validate(table)
    except ValidationError as error:
        key, problem = explain(error, Site)
        if error.errors()[0]["type"] == "missing":
            problem = 'is missing; add scheduler = "slurm" or "lsf", or name a shipped profile in based_on'
        raise InputError(f"{source}: {'--site-set ' * (key in overridden)}{key}{': ' * bool(key)}{problem}") from None


def _shipped(name: str, complaint: str) -> Path:
    sites = shipped_sites()
    if name not in sites:
        raise InputError(f"{complaint}; {suggest(name, sites)}")
    return sites[name]


def _read(path: Path) -> dict[str, Any]:
    require_file(path)
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}; correct that line") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; give a site profile, saved as UTF-8") from None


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
    value: object = text
    if text.startswith(("[", "{", '"', "'")):
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            raise InputError(f'--site-set {key}: is not valid TOML; write a list like \'["a", "b"]\'') from None
    *parents, last = key.split(".")
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise InputError(f"--site-set {key}: {parent} is not a table; set {parent} itself")
    if value == "":
        table.pop(last, None)
    else:
        table[last] = value
    return key

"""Reading a job file and `--set` overrides, with errors that name the key and the fix."""

import json
import tomllib
from collections.abc import Sequence
from os.path import expanduser
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pathcoder.study.job import SOURCES, Job
from pathcoder.support.errors import InputError, printable, suggest
from pathcoder.support.files import require_file
from pathcoder.support.settings import explain

_BUILT_IN = Path(__file__).parent.parent / "jobs"
#: Lists that `--set` also takes as `a,b`. A path may hold a comma, so `reports` is not among them.
_COMMA_LISTS = ("tasks", "methods", "folds", "model.widths", "childhood.augment_codes")


def load_job(source: str | Path, overrides: Sequence[str] = ()) -> Job:
    """The job in the file `source`, or the built-in one of that name, after `KEY=VALUE` overrides.

    A `.json` file holds the same keys, as `submit` freezes them.
    Paths in the file are relative to it, and paths in overrides to the working directory.
    """
    path = _locate(Path(source))
    try:
        table = dict((json if path.suffix == ".json" else tomllib).loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        kind = "JSON" if path.suffix == ".json" else "TOML"
        raise InputError(f"{source}: is not valid {kind}: {error}; correct that line") from None
    except UnicodeDecodeError:
        raise InputError(f"{source}: is not UTF-8 text; give a job file, saved as UTF-8") from None
    _anchor_paths(table, path.parent)
    overridden = [_override(table, assignment) for assignment in overrides]
    _anchor_paths(table, Path.cwd())
    try:
        return Job.model_validate(table)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except ValidationError as error:
        key, problem = explain(error, Job)
        by_option = any(f"{name}.".startswith(f"{key}.") for name in overridden)
        raise InputError(f"{source}: {'--set ' * by_option}{key}{': ' * bool(key)}{problem}") from None


def _locate(path: Path) -> Path:
    if not path.is_file() and path.name == str(path) and not path.suffix:
        built_in = {job.stem: job for job in sorted(_BUILT_IN.glob("*.toml"))}
        if path.name not in built_in:
            raise InputError(f"{path}: is neither a job file nor a built-in job; {suggest(path.name, built_in)}")
        return built_in[path.name]
    require_file(path)
    return path


def _anchor_paths(table: dict[str, Any], folder: Path) -> None:
    def anchor(value: object) -> object:
        if isinstance(value, list):
            return [anchor(item) for item in value]
        return (folder / expanduser(value)).resolve() if isinstance(value, str) else value  # noqa: PTH111

    table.update({key: anchor(table[key]) for key in ("reports", "corpus", "terms", "start_from") if key in table})
    if isinstance(read := table.get("read"), dict) and "labels" in read:
        read["labels"] = anchor(read["labels"])


def _override(table: dict[str, Any], assignment: str) -> str:
    """Apply one `KEY=VALUE`, and return the key. A bare value stays a string for its setting to convert."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals and text):
        raise InputError(f"--set {printable(assignment)}: write it as KEY=VALUE, such as train.batch=64")
    value: object = [item.strip() for item in text.split(",")] if key in _COMMA_LISTS else text
    if text[0] in "[{\"'":
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            raise InputError(f'--set {key}: the value is not valid TOML; write a list like \'["a", "b"]\'') from None
    *parents, last = names = key.split(".")
    if names[0] in SOURCES:  # a new source replaces the file's
        for other in set(SOURCES) - {names[0]}:
            table.pop(other, None)
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise InputError(f"--set {key}: {parent} is not a table; set {parent} itself")
    table[last] = value
    return key

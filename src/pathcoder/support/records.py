"""Our JSON files, each of which says which version of its format it follows."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from pathcoder.support.errors import InputError
from pathcoder.support.files import write_file
from pathcoder.support.hdf5 import check_version

R = TypeVar("R", bound=BaseModel)


def read_record(path: Path, kind: type[R], version: int, remedy: str) -> R | None:
    """None if there is no such file. `remedy` says what to do about a damaged one."""
    try:
        stored = json.loads(path.read_bytes())
        check_version(path, stored["format_version"], version)
        return kind.model_validate(stored)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except InputError as error:  # such as a missing plug-in
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None
    except PermissionError:
        raise InputError(f"{path}: permission denied; ask its owner for read access") from None
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path}: is damaged or not ours; {remedy}") from None


def write_record(path: Path, record: BaseModel) -> None:
    write_file(path, record.model_dump_json(indent=1) + "\n")

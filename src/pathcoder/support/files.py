"""Writing files that are private to their owner, and either complete or absent."""

import errno
import gzip
import io
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pathcoder.support.errors import InputError, PathcoderError

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield an owner-only file beside `path`, which takes its place if the block succeeds."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is a folder or a device; give the name of a file to write")
    with _writing(path):
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".partial")
    partial = Path(name)
    try:
        yield partial
        os.fsync(handle)
        partial.replace(path)
    except OSError as error:
        if error.errno not in _FULL:
            raise
        raise PathcoderError(f"{path}: was not written ({error.strerror}); make room, and try again") from None
    finally:
        os.close(handle)
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_text(path: Path) -> Iterator[TextIO]:
    """`atomic` for UTF-8 text. A `.gz` name is compressed, with no time stamp, so equal text is equal bytes."""
    with atomic(path) as partial, partial.open("wb") as raw:
        stream = gzip.GzipFile("", "wb", 6, raw, mtime=0) if path.suffix.lower() == ".gz" else raw
        with io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
            yield text


def write_file(path: Path, content: str | bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def require_file(path: Path) -> None:
    """Refuse anything but a readable file."""
    if not path.exists():
        raise InputError(f"{path}: no such file; check the path")
    if not path.is_file():
        raise InputError(f"{path}: is a folder or a pipe; give the name of a file")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: permission denied; ask its owner for read access")


def require_input(path: Path) -> None:
    """Refuse anything but a readable file or a folder."""
    if not path.is_dir():
        require_file(path)


def require_apart(inputs: Sequence[Path], output: Path) -> None:
    """Refuse inputs that cannot be read, and an output that would replace one, or be read with them the next time."""
    if not inputs:
        raise InputError(f"{output}: there is nothing to read; give at least one file of reports")
    for path in inputs:
        require_input(path)
        if path.is_dir() and output.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{output}: is within {path}, and would be read as reports; choose another output")
        if output.exists() and output.samefile(path):
            raise InputError(f"{output}: is also an input, and would be lost; choose another output")


@contextmanager
def atomic_folder(path: Path, ours: Callable[[Path], bool]) -> Iterator[Path]:
    """`atomic` for a folder. It replaces one that is there only if that is empty or `ours`."""
    if path.exists() and not (path.is_dir() and (not any(path.iterdir()) or ours(path))):
        raise InputError(f"{path}: holds other files, which would be lost; choose another place")
    with _writing(path):
        scratch = tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.", suffix=".partial")
    with scratch:
        new = Path(scratch.name, "new")
        new.mkdir(mode=0o700)
        yield new
        if path.exists():
            path.rename(new.with_name("old"))
        new.rename(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write here ({error.strerror}); choose another place") from None

"""Compiling loops with Numba, and keeping their machine code for the next process. Importing this is slow.

Numba's own cache numbers its files through an index, so ranks that write at once can mix up their entries, and it
overlooks a change to an inlined module. Here each entry is named by all that determines its content.
"""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from pathcoder.support.errors import PathcoderError
from pathcoder.support.files import atomic_folder
from pathcoder.support.hashing import digest, file_digest

_DIGEST = "sha256"
#: At the top of a module. Parsing the sources would take a tenth of a second.
_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*|.*)", re.MULTILINE)


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`njit`, for a function that lets other threads run meanwhile. Its machine code is kept for the next process."""
    if function is None:
        return partial(compiled, **options)
    dispatcher = numba.njit(function, **{"nogil": True} | options)
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111  it never raises
    # A closure is not determined by its source, and code without a wrapper is kept within its callers.
    if folder.is_absolute() and not function.__closure__ and not options.get("no_cpython_wrapper"):
        identity = function.__qualname__, _source_digest(function.__module__), repr(options), _compiler()
        dispatcher._cache = _Cache(folder / "pathcoder" / "kernels", function.__name__, digest(*identity))
    return dispatcher


class _Cache(NullCache):
    """Numba's cache files, in a folder for each signature and processor, with their digests beside them.
    A folder that cannot be read or written costs only the compiling."""

    def __init__(self, folder: Path, name: str, identity: str) -> None:
        self._folder, self._name, self._identity = folder, name, identity

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that loading needs: the rest of the compiler takes half a second to import
        folder = self._path(signature, context.codegen())
        with suppress(OSError, PathcoderError):
            is_private = folder.stat().st_uid == os.geteuid() and not folder.stat().st_mode & 0o077
            if is_private and (folder / _DIGEST).read_bytes() == _digest_of(folder):
                return CompileResult._rebuild(context, *_files(folder).load(self._name))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses in this process
            path = self._path(signature, result.codegen)
            with suppress(OSError, PathcoderError), atomic_folder(path, ours=lambda _: True) as folder:
                _files(folder).save(self._name, result._reduce())
                (folder / _DIGEST).write_bytes(_digest_of(folder))

    def _path(self, signature: Any, codegen: Any) -> Path:
        return self._folder / f"{self._name}-{digest(self._identity, str(signature), codegen.magic_tuple())[:32]}"


def _files(folder: Path) -> Any:
    return IndexDataCacheFile(str(folder), "code", source_stamp=None)


def _digest_of(folder: Path) -> bytes:
    return digest([file_digest(path) for path in sorted(folder.glob("code.*"))]).encode()


def _compiler() -> tuple[object, ...]:
    settings = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_") and "THREAD" not in name}
    return sys.version, numba.__version__, llvmlite.__version__, np.__version__, settings, get_host_cpu_features()


@cache
def _source_digest(module: str) -> str:
    """Of a module, and of those of its own package that it imports, and so on."""
    sources, names = {}, [module]
    for name in names:
        if name not in sources and name in sys.modules and name.partition(".")[0] == module.partition(".")[0]:
            sources[name] = Path(sys.modules[name].__file__ or "").read_text("utf-8")
            for package, listed in _IMPORT.findall(sources[name]):
                names += [package, *(f"{package}.{own}".lstrip(".") for own in re.findall(r"[\w.]+", listed))]
    return digest(sources)


@compiled(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def has(values: Any, wanted: Any) -> bool:
    """`wanted in values`. Loading code that uses Numba's own `in`, `any`, `cumsum` or the like imports SciPy."""
    for value in values:  # noqa: SIM110
        if value == wanted:
            return True
    return False

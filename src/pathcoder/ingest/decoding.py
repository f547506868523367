"""From a file's bytes to its lines."""

import codecs
import io
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import BinaryIO, TextIO

import charset_normalizer

from pathcoder.ingest.readers.limits import LONGEST_LINE
from pathcoder.ingest.readers.unpacking import DamagedError
from pathcoder.support.errors import InputError

_SAMPLE_BYTES = 1 << 20
#: Lines are checked this many at a time, so that a sound one costs little.
_LINES_A_BLOCK = 16
#: Undecodable bytes are let through as surrogates, so that the error can name their line.
_KEEP_BYTES = "surrogateescape"


class Lines:
    """The lines of the open file `raw`, with their ends. Those that hold bad bytes come too, and `problem` tells."""

    def __init__(self, path: Path | str, raw: BinaryIO, encoding: str | None) -> None:
        self.path, self._raw, self._encoding = path, raw, encoding
        self._problems: deque[tuple[int, str]] = deque()
        #: Whether only ASCII has been seen, so that the first other letter will settle the encoding.
        self._is_unsettled = False

    def problem(self, last_line: int) -> str | None:
        """What was first wrong with the lines up to this one, since the last call."""
        found = None
        while self._problems and self._problems[0][0] <= last_line:
            problem = self._problems.popleft()[1]
            found = found or problem
        return found

    def start(self, size: int) -> str:
        """About the first `size` bytes as text, to tell the format by."""
        sample = self._sample()[:size]
        with suppress(UnicodeError):
            return sample.decode(self._encoding or "utf-8", "replace").removeprefix("\ufeff")
        raise InputError(f"{self.path}, line 1: {self._undecodable()}")

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._blocks())

    def _sample(self) -> bytes:
        self._raw.seek(0)
        sample = self._raw.read(_SAMPLE_BYTES)
        self._raw.seek(0)
        if not self._encoding:
            self._encoding, self._is_unsettled = _encoding_of(sample), sample.isascii()
        return sample

    def _blocks(self) -> Iterator[list[str]]:
        if not self._encoding:
            self._sample()
        text = io.TextIOWrapper(self._raw, self._encoding, errors=_KEEP_BYTES, newline="")
        lines, done = self._bounded(text), 0
        try:
            while block := list(islice(lines, _LINES_A_BLOCK)):
                foreign = "".join(filterfalse(str.isascii, block))
                if foreign and self._is_unsettled:
                    self._encoding, self._is_unsettled = _encoding_of(_bytes_of(foreign)), False
                if foreign and self._encoding != text.encoding:
                    block = [_bytes_of(line).decode(str(self._encoding), _KEEP_BYTES) for line in block]
                    foreign = "".join(block)
                if "\0" in "".join(block) or "\ufeff" in foreign or not is_unicode(foreign):
                    block = [self._checked(number, line) for number, line in enumerate(block, done + 1)]
                done += len(block)
                yield block
        except UnicodeError:
            raise InputError(f"{self.path}, near line {done + 1}: {self._undecodable()}") from None
        except DamagedError as error:
            raise InputError(f"{self.path}, after line {done}: {error.problem}") from None
        finally:
            if not text.closed:
                text.detach()  # the file is the caller's to close

    def _bounded(self, text: TextIO) -> Iterator[str]:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"{self.path}, line {number}: has over {LONGEST_LINE:,} characters; check the file")
            yield line

    def _checked(self, number: int, line: str) -> str:
        if "\0" in line:
            self._problems.append((number, "holds zero bytes, so it is damaged; export it again"))
        if not is_unicode(line):
            self._problems.append((number, self._undecodable()))
            line = line.encode(errors="replace").decode()
        return line.removeprefix("\ufeff")

    def _undecodable(self) -> str:
        fix = "name the file's encoding with --encoding (in a job, read.encoding), such as cp1252"
        return f"is not {self._encoding} text; {fix}"


def is_unicode(text: str) -> bool:
    """Whether `text` is free of surrogates, which cannot be written again."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeError:
        return False


def _bytes_of(text: str) -> bytes:
    return text.encode(errors=_KEEP_BYTES)


def _encoding_of(sample: bytes) -> str:
    """UTF-8 with a few bad bytes is still UTF-8: as Windows-1252, its accented letters would be misread."""
    sound = codecs.getincrementaldecoder("utf-8")("ignore")
    text = sound.decode(sample)
    bad = len(sample) - len(text.encode()) - len(sound.getstate()[0])
    letters = len(text) - len(text.encode("ascii", "ignore"))
    is_utf_16 = sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if sample.startswith(codecs.BOM_UTF8) or (bad <= letters and not is_utf_16):
        return "utf-8"
    guess = charset_normalizer.from_bytes(sample, cp_isolation=["utf_16", "cp1252"], threshold=1).best()
    return guess.encoding if guess else "utf-8"

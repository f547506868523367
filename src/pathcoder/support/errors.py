"""The errors that reach users as one line instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class PathcoderError(Exception):
    """A failure whose message is all that a user needs. It never holds report text."""

    exit_status = 1
    #: Whether every rank of the job is raising it, so that none is left waiting.
    collective = False
    #: Whether another rank will print it.
    silent = False
    #: Whether the command line should let it through, for a debugger.
    wants_traceback = False


class InputError(PathcoderError):
    """A file, setting or option is wrong. The message names the place and the fix."""

    exit_status = 2


class StoppedError(PathcoderError):
    """A run has stopped on a signal or ahead of its time limit. Running it again goes on from there."""

    exit_status = 75


def suggest(wrong: str, valid: Iterable[str], most: int = 20) -> str:
    """The second half of a message about a wrong name: the nearest valid one, and the choices."""
    names = list(valid)
    listed = ", ".join(printable(name) for name in names[:most]) + (", ..." if len(names) > most else "")
    nearest = get_close_matches(wrong, names, n=1)
    return (f"did you mean {nearest[0]!r}? " if nearest else "") + f"Choose from: {listed}"


def printable(text: str) -> str:
    """`text` with line breaks and terminal escapes spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)

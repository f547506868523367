"""The `prepare` step: files of reports in, one corpus out."""

from collections.abc import Sequence
from pathlib import Path

from pathcoder.corpus.cells import ReadSettings
from pathcoder.corpus.reading import read_reports
from pathcoder.corpus.store import Corpus
from pathcoder.corpus.writer import write_corpus
from pathcoder.errors import InputError
from pathcoder.files import require_file
from pathcoder.progress import progress


def prepare_corpus(paths: Sequence[Path], output: Path, settings: ReadSettings | None = None) -> Corpus:
    """Read, check and tokenize `paths`."""
    if not paths:
        raise InputError(f"{output}: there is nothing to prepare; give at least one file of reports")
    for path in paths:
        require_file(path)
        if output.exists() and output.samefile(path):
            raise InputError(f"{output}: is also an input, and would be lost; choose another output")
    total = sum(path.stat().st_size for path in paths)
    with progress("prepare", total) as update:
        write_corpus(read_reports(paths, settings, lambda done: update(done, f"{done >> 20:,} MiB read")), output)
        update(total, "done")
    return Corpus(output)

"""The `prepare` step: files of reports in, one corpus out."""

from collections.abc import Sequence
from pathlib import Path

from pathcoder.corpus.labels import Task
from pathcoder.corpus.store import Corpus
from pathcoder.corpus.summary import Identities, Summary, summarize
from pathcoder.corpus.writer import write_corpus
from pathcoder.ingest.cells import ReadSettings
from pathcoder.ingest.joining import Joined
from pathcoder.ingest.reading import reading


class PreparedCorpus(Corpus):
    """A corpus that was just written, and so knows what became of its input."""

    def __init__(
        self, path: Path, identities: Identities, read: int, joined: Joined | None, tasks: Sequence[Task]
    ) -> None:
        super().__init__(path)
        self._identities, self._read, self._joined, self._tasks = identities, read, joined, tasks

    def summary(self, max_tokens: int) -> Summary:
        """`max_tokens` is how much of a report a network reads."""
        return summarize(self, self._identities, self._read, self._joined, self._tasks, max_tokens)


def prepare_corpus(paths: Sequence[Path], output: Path, settings: ReadSettings | None = None) -> PreparedCorpus:
    """Read, check and tokenize `paths`."""
    identities = Identities()
    with reading(paths, settings, title="prepare", output=output) as reports:
        write_corpus(identities.noting(reports), output, lambda: dict.fromkeys(reports.unjoined, "labels"))
    return PreparedCorpus(output, identities, reports.read, reports.joined, settings.task if settings else ())

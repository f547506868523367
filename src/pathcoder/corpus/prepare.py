"""The `prepare` step: files of reports in, one corpus out, and a summary of what a study's scores will depend on."""

from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pathcoder.cluster.world import World
from pathcoder.corpus.labels import CODING_TASKS, Task, task_labels
from pathcoder.corpus.store import MISSING, UNREADABLE, Column, Corpus
from pathcoder.corpus.writer import write_corpus
from pathcoder.ingest.cells import ReadSettings
from pathcoder.ingest.joining import Joined
from pathcoder.ingest.persons import person_key, spelling_key, tumor_key
from pathcoder.ingest.report import Report
from pathcoder.ingest.sharing import shared_reading
from pathcoder.support.arrays import Ints
from pathcoder.support.errors import InputError

#: A class with fewer reports than this is rare.
RARE = 10


class _Identities(NamedTuple):
    """Hashes of each report's ids: 16 bytes a report, where the ids would take hundreds."""

    reports: Ints
    tumors: Ints


@dataclass(frozen=True)
class Classes:
    """One task's labels."""

    labelled: int
    #: Reports by code, the commonest first.
    counts: dict[str, int]
    #: Patients who have a tumour whose reports differ in this label.
    conflicts: int

    @property
    def imbalance(self) -> float:
        """The commonest class's reports for each of the rarest's."""
        return max(self.counts.values()) / min(self.counts.values())

    @property
    def rare(self) -> int:
        return sum(count < RARE for count in self.counts.values())


@dataclass(frozen=True)
class Summary:
    read: int
    kept: int
    rejected: int
    #: How the labels met the reports, if they came apart.
    joined: Joined | None
    patients: int
    #: Reports and patients by registry, the largest first. None is for reports that have no registry.
    registries: dict[str | None, tuple[int, int]]
    tasks: dict[Task, Classes]
    #: In tokens.
    median_length: int
    length_95: int
    longest: int
    empty: int
    #: Reports of more than `max_tokens`, of which a network reads only the start.
    truncated: int
    max_tokens: int
    #: Reports that repeat the registry and id, or the tokens, of an earlier one.
    duplicate_ids: int
    identical_texts: int


class PreparedCorpus(Corpus):
    """A corpus that was just written, and so knows what became of its input."""

    def __init__(
        self, path: Path, identities: _Identities, read: int, joined: Joined | None, tasks: Sequence[Task]
    ) -> None:
        super().__init__(path)
        self._identities, self._read, self._joined, self._tasks = identities, read, joined, tasks

    def summary(self, max_tokens: int) -> Summary:
        """`max_tokens` is how much of a report a network reads."""
        lengths, tumors = np.diff(self.offsets), self._identities.tumors
        firsts = np.unique(self.patient_keys, return_index=True)[1]
        # Each tumour's reports side by side.
        order = np.argsort(tumors)
        tasks = {}
        for task in (*CODING_TASKS, *self._tasks):
            with suppress(InputError):  # a bad cell in the column `iccc`, which the reading has warned of
                if (labels := task_labels(self, task)).values:
                    tasks[task] = _classes(self, labels, tumors, order)
        median, high, longest = np.percentile(lengths, [50, 95, 100], method="inverted_cdf").tolist()
        return Summary(
            read=self._read,
            kept=len(self),
            rejected=self._read - len(self),
            joined=self._joined,
            patients=len(firsts),
            registries=_registries(self.column("registry"), firsts),
            tasks=tasks,
            median_length=median,
            length_95=high,
            longest=longest,
            empty=int(np.count_nonzero(lengths == 0)),
            truncated=int(np.count_nonzero(lengths > max_tokens)),
            max_tokens=max_tokens,
            duplicate_ids=_repeats(self._identities.reports),
            identical_texts=_repeats(self.text_keys.view(np.int64)),
        )


def _registries(column: Column, firsts: Ints) -> dict[str | None, tuple[int, int]]:
    """`firsts` has one report of each patient."""
    names, codes = [None, *column.values], column.codes - MISSING
    reports, patients = np.bincount(codes), np.bincount(codes[firsts], minlength=len(names))
    return {names[i]: (int(reports[i]), int(patients[i])) for i in np.argsort(-reports, kind="stable") if reports[i]}


def _classes(corpus: Corpus, labels: Column, tumors: Ints, order: Ints) -> Classes:
    rows = order[labels.codes[order] != MISSING]
    codes, keys = labels.codes[rows], tumors[rows]
    differing = rows[1:][(keys[1:] == keys[:-1]) & (codes[1:] != codes[:-1])]
    counts = np.bincount(codes)
    by_size = {labels.values[code]: int(counts[code]) for code in np.argsort(-counts, kind="stable") if counts[code]}
    return Classes(len(rows), by_size, len(np.unique(corpus.patient_keys[differing])))


def _repeats(keys: Ints) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def prepare_corpus(
    paths: Sequence[Path], output: Path, settings: ReadSettings | None = None, world: World | None = None
) -> PreparedCorpus | None:
    """Read, check and tokenize `paths`. Every rank of `world` calls this, and rank 0 gets the corpus."""
    ranks = world or World()
    return ranks.together(lambda: _prepare(ranks, paths, output, settings or ReadSettings()))


def _prepare(world: World, paths: Sequence[Path], output: Path, settings: ReadSettings) -> PreparedCorpus | None:
    runs: list[Sequence[int]] = []
    report_keys, tumor_keys = bytearray(), bytearray()

    def reports() -> Generator[Report, None, None]:
        for batch in shared.batches(runs.append):
            shared.send((world.rank, len(batch)))
            for report in batch:
                tumor = (
                    person_key(report.registry, report.patient_id, report.patient_issuer),
                    tumor_key(report.tumor_id),
                )
                report_keys.extend(_hash(spelling_key(report.registry), report.report_id))
                tumor_keys.extend(_hash(*tumor) if report.patient_id else _hash(world.rank, len(tumor_keys)))
                yield report

    def left_out() -> dict[str, str]:
        return dict.fromkeys(shared.unjoined, "labels") | dict.fromkeys(shared.passed_over, UNREADABLE)

    with shared_reading(world, paths, settings, "prepare", output) as shared, closing(reports()) as own:
        order = write_corpus(own, output, left_out, settings.mask_codes, world, runs)
    identities = _Identities(*(order.gathered(np.frombuffer(keys, np.int64)) for keys in (report_keys, tumor_keys)))
    return None if world.rank else PreparedCorpus(output, identities, shared.read, shared.joined, settings.task)


def _hash(*values: object) -> bytes:
    """Python's own differs from rank to rank."""
    return blake2b(ascii(values).encode(), digest_size=8).digest()

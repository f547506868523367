"""What `prepare` says of a corpus: the things that a study's scores will depend on."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pathcoder.corpus.labels import CODING_TASKS, Task, task_labels
from pathcoder.corpus.store import MISSING, Column, Corpus
from pathcoder.ingest.joining import Joined
from pathcoder.ingest.report import Report
from pathcoder.support.arrays import Ints
from pathcoder.support.errors import InputError

#: A class with fewer reports than this is rare.
RARE = 10


class Identities:
    """Hashes of the ids of the reports that pass through it: 16 bytes a report, where the ids would take hundreds."""

    def __init__(self) -> None:
        self.reports, self.tumors = array("q"), array("q")

    def noting(self, reports: Iterable[Report]) -> Iterator[Report]:
        for report in reports:
            self.reports.append(hash((report.registry, report.report_id)))
            tumor = (report.registry, report.patient_id, report.tumor_id) if report.patient_id else len(self.tumors)
            self.tumors.append(hash(tumor))
            yield report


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


def summarize(
    corpus: Corpus, identities: Identities, read: int, joined: Joined | None, further: Sequence[Task], max_tokens: int
) -> Summary:
    lengths, tumors = np.diff(corpus.offsets), np.frombuffer(identities.tumors, np.int64)
    firsts = np.unique(corpus.patient_keys, return_index=True)[1]
    # Each tumour's reports side by side.
    order = np.argsort(tumors)
    tasks = {}
    for task in (*CODING_TASKS, *further):
        with suppress(InputError):  # a bad cell in the column `iccc`, which the reading has warned of
            if (labels := task_labels(corpus, task)).values:
                tasks[task] = _classes(corpus, labels, tumors, order)
    median, high, longest = np.percentile(lengths, [50, 95, 100], method="inverted_cdf").tolist()
    return Summary(
        read=read,
        kept=len(corpus),
        rejected=read - len(corpus),
        joined=joined,
        patients=len(firsts),
        registries=_registries(corpus.column("registry"), firsts),
        tasks=tasks,
        median_length=median,
        length_95=high,
        longest=longest,
        empty=int(np.count_nonzero(lengths == 0)),
        truncated=int(np.count_nonzero(lengths > max_tokens)),
        max_tokens=max_tokens,
        duplicate_ids=_repeats(np.frombuffer(identities.reports, np.int64)),
        identical_texts=_repeats(corpus.text_keys.view(np.int64)),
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

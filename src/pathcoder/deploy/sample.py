"""Labelled cases, kept as a few numbers each: what `evaluate` scores and `calibrate` sets thresholds by."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pathcoder.corpus.labels import Task
from pathcoder.corpus.store import Column
from pathcoder.deploy.coded import CodedReport
from pathcoder.deploy.drift import Reference, make_reference, measures
from pathcoder.evaluate.tally import Tally
from pathcoder.support.arrays import Bools, Floats, Keys
from pathcoder.support.hashing import derive_seed


@dataclass(frozen=True)
class Marked:
    """One task's answers, for the cases that have its label."""

    confidences: Floats
    right: Bools
    patients: Keys
    tally: Tally


class Sample:
    def __init__(self) -> None:
        self._rows: dict[Task, list[tuple[str, str | None, float, int]]] = defaultdict(list)
        self._values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._codes: dict[str, Counter[str]] = defaultdict(Counter)
        #: The cases with no patient id, each of which counts as a patient.
        self.unlinked = 0

    @classmethod
    def of(cls, cases: Iterable[CodedReport]) -> "Sample":
        sample = cls()
        for case in cases:
            sample.add(case)
        return sample

    def add(self, case: CodedReport) -> CodedReport:
        self.unlinked += not case.patient_id
        patient = derive_seed([case.registry, case.patient_id] if case.patient_id else self.unlinked)
        for task, truth in case.truth.items():
            self._rows[task].append((truth, *case.best(task), patient))
        if case.answers:
            for name, value in measures(case).items():
                self._values[name].append(value)
            for task, answer in case.answers.items():
                self._codes[task][answer.codes[0]] += 1
        return case

    def has(self, task: Task) -> bool:
        return bool(self._rows[task])

    def marked(self, task: Task) -> Marked:
        """A case that could not be coded is wrong."""
        truths, given, confidences, keys = zip(*self._rows[task], strict=True) if self.has(task) else ((),) * 4
        codes = Column.of([*truths, *given])
        (truth, predicted), patients = codes.codes.reshape(2, -1), np.array(keys, np.uint64)
        tally = Tally.of(truth, predicted, patients, len(codes.values))
        return Marked(np.array(confidences, np.float64), truth == predicted, patients, tally)

    def reference(self) -> Reference:
        return make_reference(self._values, self._codes)

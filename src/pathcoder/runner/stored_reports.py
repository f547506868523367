"""A fold's reports as a saved model would code them, from its members' stored outputs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import h5py
import numpy as np

from pathcoder.codes.edits import Edits, SiteTypes
from pathcoder.corpus.labels import SCREEN, Task
from pathcoder.deploy.coded import Answer, CodedReport, answers_of, why_uncoded
from pathcoder.deploy.decision import edits_for
from pathcoder.ingest.cells import parse_sex
from pathcoder.ingest.correction import begins_as_correction
from pathcoder.ingest.headers import laboratory_headers, sex_headers
from pathcoder.ingest.report import ISSUER
from pathcoder.learners.predictor import Reports, probabilities
from pathcoder.methods.combine import Combine
from pathcoder.runner.memberfile import predictions
from pathcoder.study.design import Design
from pathcoder.support.arrays import Bools, Floats, Ints
from pathcoder.support.hdf5 import read_strings

#: By row.
Answers = dict[int, dict[Task, Answer]]
_FIRST_WORDS = 40


def stored_answers(heads: Mapping[Task, Sequence[h5py.Group]], part: str, way: Combine, wanted: Ints) -> Answers:
    """For those of the `wanted` rows that have a label of the task, since members score no others."""
    answers: Answers = defaultdict(dict)
    for task, members in heads.items():
        if part in members[0]:
            rows, classes = members[0][part]["rows"][:], read_strings(members[0]["classes"])
            for row, answer in _answers([own[part] for own in members], way, classes, np.isin(rows, wanted)):
                answers[int(rows[row])][task] = answer
    return answers


def _answers(parts: list[h5py.Group], way: Combine, classes: list[str], kept: Bools) -> Iterator[tuple[int, Answer]]:
    places = np.flatnonzero(kept).tolist()
    if "top_classes" in parts[0]:
        codes = np.array(classes, object)[parts[0]["top_classes"][:][kept]].tolist()
        shares = probabilities(parts[0]["top_log_probabilities"][:][kept]).tolist()
        return zip(places, map(Answer, codes, shares), strict=True)
    answers = (answer for own in predictions(parts, way, kept) for answer in answers_of(own, classes))
    return zip(places, answers, strict=True)


class StoredReports:
    """Joins answers to what the corpus holds of their reports."""

    def __init__(self, design: Design) -> None:
        self._design, self._corpus = design, design.corpus
        self._ids, self._column = cache(design.corpus.ids), cache(design.corpus.column)

    def coded(self, rows: Ints, answers: Answers, screens: Sequence[str], unknown: Floats) -> Iterator[CodedReport]:
        """As `Model.unscreened` gives them."""
        corpus, labels = self._corpus, self._design.labels
        truths = {task: labels(task).at(rows) for task in self._design.job.tasks}
        ids = [[self._ids(name)[row] or None for row in rows] for name in ("patient_id", "tumor_id")]
        registries, ages, said = (own.at(rows) for own in (*map(self._column, ("registry", "age")), labels(SCREEN)))
        issuers = self._column(ISSUER).at(rows)
        sexes = [self._column(name).at(rows) for name in sex_headers(corpus.column_names)]
        laboratories = [self._column(name).at(rows) for name in laboratory_headers(corpus.column_names)]
        for i, (row, tokens) in enumerate(zip(rows.tolist(), Reports(corpus, rows).tokens(), strict=True)):
            reason = why_uncoded(len(tokens), unknown[i])
            yield CodedReport(
                self._ids("report_id")[row],
                registries[i],
                ids[0][i],
                ids[1][i],
                {} if reason else answers.get(row, {}),
                reason,
                {task: label for task, own in truths.items() if (label := own[i])},
                len(tokens),
                float(unknown[i]),
                screen=screens[i],
                patient_issuer=issuers[i],
                age=int(age) if (age := ages[i]) else None,
                sex=next(filter(None, (parse_sex(own[i] or "") for own in sexes)), None),
                corrects=begins_as_correction(" ".join(corpus.words[it] for it in tokens[:_FIRST_WORDS])),
                reportable=None if said[i] is None else said[i] == "yes",
                laboratory=next(filter(None, (own[i] for own in laboratories)), None),
            )

    def histologies(self, training: Ints) -> dict[str, int]:
        """The `training` patients of each that has enough of them to be kept."""
        pairs = zip(self._corpus.patient_keys[training].tolist(), self._column("histology").at(training), strict=True)
        counts, fewest = Counter(code for _, code in set(pairs) if code), self._design.job.vocabulary.min_patients
        return {code: counts[code] for code in sorted(counts) if counts[code] >= fewest}

    def edits(self, training: Ints, table: SiteTypes | None) -> Edits | None:
        """They pass the pairs that enough `training` patients have."""
        job, patients = self._design.job, self._corpus.patient_keys[training].tolist()
        sites, histologies, behaviors = (self._column(name).at(training) for name in ("site", "histology", "behavior"))
        seen = set(zip(patients, sites, histologies, behaviors, strict=True))
        counts = Counter((site, code, behavior) for _, site, code, behavior in seen if site and code)
        pairs = {pair: count for pair, count in counts.items() if count >= job.vocabulary.min_patients}
        ages = (int(age) if age else None for age in self._column("age").at(training))
        records = () if job.site_types else zip(sites, histologies, behaviors, ages, strict=True)  # a list is obeyed
        return edits_for(job.tasks, pairs, table, records)

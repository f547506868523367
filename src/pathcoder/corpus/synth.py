"""Synthetic labelled reports, for trying the suite and for measuring it at scale.

They have the difficulties of real ones and none of the medicine: the diagnostic words are invented, and
the codes are well-formed but arbitrary.
"""

import csv
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count, islice
from pathlib import Path

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from pathcoder.arrays import Floats, Ints
from pathcoder.corpus.record import FACTS, IDS, Report
from pathcoder.corpus.writer import SYNTHETIC
from pathcoder.files import atomic_text
from pathcoder.progress import progress
from pathcoder.settings import Settings

#: Any change to what a seed gives needs a new number here, since runs keep their corpus by it.
GENERATOR = 1

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_HEADINGS = ("DIAGNOSIS:", "FINAL DIAGNOSIS:", "IMPRESSION:", "CONCLUSION:")
_DENIALS = ("no evidence of", "negative for", "rule out", "history of")
_BEHAVIOR_WORDS = {"3": "invasive", "2": "in situ", "1": "borderline"}
_SYNONYMS = 3
_FAMILY = 4  # classes that share a word, and so get confused
_MISCODED, _UNSTATED, _UNLABELLED = 0.06, 0.12, 0.01


class SynthSettings(Settings):
    """The `[synthetic]` table of a job, and the options of `synth`."""

    reports: PositiveInt = 3000
    registries: int = Field(default=7, ge=1, le=99)
    histologies: int = Field(default=60, ge=2, le=1999)
    subsites: int = Field(default=40, ge=2, le=810)
    #: The mean length of a report.
    tokens: int = Field(default=200, ge=30)
    #: How many distinct words the filler draws on.
    words: int = Field(default=20_000, ge=100)
    seed: NonNegativeInt = 0


def _word(number: int) -> str:
    syllables = []
    number += len(_SYLLABLES)  # two syllables at least
    while number:
        number, digit = divmod(number, len(_SYLLABLES))
        syllables.append(_SYLLABLES[digit])
    return "".join(syllables)


def _cumulative(weights: Floats) -> Floats:
    sums = np.cumsum(weights, axis=-1)
    shares: Floats = sums / sums[..., -1:]
    return shares


class _Classes:
    """One task's classes: how common each is in each registry, and what each registry calls it."""

    def __init__(self, codes: list[str], ending: str, registries: int, random: np.random.Generator) -> None:
        self.codes, self._ending, self._random = codes, ending, random
        tail = np.arange(1, len(codes) + 1) ** -1.25
        self._shares = _cumulative(tail * random.lognormal(0, 0.6, (registries, len(codes))))
        self._habits = _cumulative(random.dirichlet([0.35] * _SYNONYMS, (registries, len(codes))))
        self._families: Ints = random.permutation(len(codes)) // _FAMILY

    def draw(self, registry: int) -> int:
        return int(np.searchsorted(self._shares[registry], self._random.random()))

    def name(self, index: int, registry: int) -> str:
        """The family's word, and usually the class's own."""
        family = _word(int(self._families[index])) + self._ending
        if self._random.random() < _UNSTATED:
            return family
        synonym = int(np.searchsorted(self._habits[registry, index], self._random.random()))
        return f"{_word(index * _SYNONYMS + synonym)}l{self._ending} {family}"

    def label(self, index: int, registry: int) -> str | None:
        """The code on record, which is sometimes wrong or missing."""
        chance = self._random.random()
        if chance < _UNLABELLED:
            return None
        return self.codes[self.draw(registry) if chance < _UNLABELLED + _MISCODED else index]


class _Generator:
    def __init__(self, settings: SynthSettings) -> None:
        self._settings = settings
        self._random = random = np.random.default_rng(settings.seed)
        registries = settings.registries
        histologies = [str(8000 + code) for code in random.permutation(1999)[: settings.histologies]]
        sites = random.permutation(81)[: -(-settings.subsites // 10) * 3]
        subsites = [f"C{code:03}" for code in random.permutation((sites[:, None] * 10 + np.arange(10)).ravel())]
        self._histology = _Classes(histologies, "x", registries, random)
        self._subsite = _Classes(subsites[: settings.subsites], "c", registries, random)
        self._usual_site = [self._subsite.draw(0) for _ in histologies]
        self._usual_age = random.uniform(15, 75, len(histologies))
        self._sizes = _cumulative(random.uniform(1, 4, registries))
        self._filler = np.array([_word(number) for number in range(settings.words)], object)
        self._filler_shares = _cumulative(np.arange(1, settings.words + 1) ** -1.15)
        self._boilerplate = [" ".join(random.choice(self._filler, 8)) for _ in range(registries)]
        self._patients = [count(1) for _ in range(registries)]

    def reports(self) -> Iterator[Report]:
        for number in count():
            first_round = number < self._settings.registries  # so that a small sample has every registry
            yield from self._patient(
                number if first_round else int(np.searchsorted(self._sizes, self._random.random()))
            )

    def _patient(self, registry: int) -> Iterator[Report]:
        random = self._random
        patient = f"{next(self._patients[registry]):08}"  # unique only within its registry
        histology = self._histology.draw(registry)
        subsite = self._usual_site[histology] if random.random() < 0.4 else self._subsite.draw(registry)
        behavior = str(random.choice(list(_BEHAVIOR_WORDS), p=[0.85, 0.1, 0.05]))
        laterality = str(random.choice(["left", "right", "unpaired"]))
        age = int(np.clip(random.normal(self._usual_age[histology], 14), 0, 99))
        day = date(2014, 1, 1) + timedelta(int(random.integers(6 * 365)))
        labels = self._histology.label(histology, registry), self._subsite.label(subsite, registry)
        for visit in range(random.geometric(0.45)):
            side = "" if laterality == "unpaired" else f"{laterality} "
            finding = f"{_BEHAVIOR_WORDS[behavior]} {self._histology.name(histology, registry)}"
            yield Report(
                report_id=f"R{registry + 1}-{patient}-{visit + 1}",
                text=self._text(registry, f"{side}{self._subsite.name(subsite, registry)}, {finding}"),
                patient_id=patient,
                tumor_id="01",
                registry=f"R{registry + 1}",
                date=(day + timedelta(21 * visit)).isoformat(),
                age=age,
                histology=labels[0],
                site=labels[1],
                behavior=behavior,
                laterality=laterality,
                extra={"laboratory": f"L{registry + 1}{'abc'[int(patient) % 3]}", SYNTHETIC: "true"},
            )

    def _text(self, registry: int, diagnosis: str) -> str:
        random = self._random
        length = int((self._settings.tokens - 24) * random.lognormal(-0.18, 0.6))
        words = list(self._filler[np.searchsorted(self._filler_shares, random.random(length))])
        phrases = [f"{_HEADINGS[registry % len(_HEADINGS)]} {diagnosis}.", f"{random.uniform(0.2, 9):.1f} cm."]
        phrases += [
            f"{_DENIALS[random.integers(len(_DENIALS))]} {classes.name(classes.draw(registry), registry)}."
            for classes in (self._histology, self._subsite)
            if random.random() < 0.5
        ]
        for phrase in phrases:
            words.insert(random.integers(len(words) + 1), phrase)
        return f"SYNTHETIC REPORT. {' '.join(words)} {self._boilerplate[registry]}"


def synthetic_reports(settings: SynthSettings) -> Iterator[Report]:
    """Stream the reports that `settings` determine."""
    with progress("synth", settings.reports) as update:
        for done, report in enumerate(islice(_Generator(settings).reports(), settings.reports), 1):
            yield report
            update(done, f"{done:,} reports")


def write_synthetic(settings: SynthSettings, path: Path) -> None:
    """Write them as CSV, compressed if `path` ends in `.gz`."""
    with atomic_text(path) as stream:
        writer = csv.DictWriter(stream, [*IDS, *FACTS, "laboratory", SYNTHETIC, "text"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(report.as_dict(text=True) | report.extra for report in synthetic_reports(settings))

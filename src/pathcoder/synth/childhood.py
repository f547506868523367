"""The childhood mix of synthetic reports: the published study's class counts, and some adults."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from pathcoder.codes.iccc import SUBGROUPS, subgroup_positions
from pathcoder.codes.iccc_rules import RULES, UNCLASSIFIED
from pathcoder.codes.spellings import is_only_icd_10
from pathcoder.corpus.cohort import ChildhoodSettings
from pathcoder.ingest.report import SYNTHETIC, Report
from pathcoder.synth.prose import BEHAVIOR_WORDS, Prose, word

#: Children's reports in Yoon et al. (2022), for each of `SUBGROUPS`; a line is a main group.
# fmt: off
PUBLISHED_COUNTS = dict(zip(SUBGROUPS, (
    8042, 1694, 294, 137, 212,
    1530, 1993, 801, 316, 25,
    391, 1441, 803, 278, 881, 36,
    1639, 26,
    71,
    736, 99, 0,
    334, 87, 0,
    617, 40, 627, 30, 25,
    840, 159, 6, 772, 225,
    155, 152, 688, 44, 18,
    16, 1112, 46, 427, 23, 715,
    75, 20,
    508,
), strict=True))
# fmt: on
#: At this size the children, and the young adults who augment them, have the published counts.
FULL_SIZE = 45_000
_AUGMENTED = 1055
#: Adults have the children's cancers too, but these many times more often.
_ADULT_EXCESS = {"116": 40, "114": 6, "062": 15, "104": 10, "022": 2}
_REPORTS_A_PATIENT = 29_206 / 11_274
_ENTITIES, _SITES, _SYNONYMS = 6, 5, 3
_MISCODED, _VAGUE, _SILENT = 0.03, 0.08, 0.05


class _Entity(NamedTuple):
    """A kind of tumour, whose codes all recode to one subgroup."""

    histology: int
    sites: list[int]
    behavior: int


class ChildhoodGenerator:
    def __init__(
        self, reports: int, registries: int, prose: Prose, random: np.random.Generator, for_a_file: bool
    ) -> None:
        self._for_a_file = for_a_file
        self._reports, self._registries, self._prose, self._random = reports, registries, prose, random
        self._entities = {subgroup: self._draw_entities(subgroup) for subgroup in SUBGROUPS[:-1]}
        lookalikes = [self._entities[subgroup][0] for subgroup in ("022", "041", "094", "103", "114", "116")]
        self._entities[UNCLASSIFIED] = [entity._replace(behavior=1 + i % 2) for i, entity in enumerate(lookalikes)]
        self._usual_age = dict(zip(SUBGROUPS, random.uniform(2, 17, len(SUBGROUPS)), strict=True))
        self._shares = np.array([*PUBLISHED_COUNTS.values()]) / sum(PUBLISHED_COUNTS.values())

    def reports(self) -> Iterator[Report]:
        patients = list(self._patients())
        for number, index in enumerate(self._random.permutation(len(patients))):
            yield from self._patient(number, *patients[index])

    def _draw_entities(self, subgroup: str) -> list[_Entity]:
        random, entities = self._random, list[_Entity]()
        rules = [rule for rule in RULES if rule.subgroup == subgroup]
        while len(entities) < _ENTITIES:
            rule = rules[random.integers(len(rules))]
            histology, sites = random.choice(sorted(rule.histologies)), random.permutation(sorted(rule.sites))
            sites = sites[subgroup_positions(sites, np.array(histology), np.array(3)) == SUBGROUPS.index(subgroup)]
            readable = (site for site in sites if not (self._for_a_file and is_only_icd_10(f"C{site:03}")))
            kept = sorted(readable, key=lambda site: site % 20 != 9)[:_SITES]  # few sites in all, as in real life
            entities += [_Entity(int(histology), kept, 3)] * bool(kept)
        return entities

    def _patients(self) -> Iterator[tuple[str, int, int]]:
        """Each patient's subgroup, age and number of reports."""
        random, limits = self._random, ChildhoodSettings()
        children = np.array([*PUBLISHED_COUNTS.values()], float)
        young = children * np.isin(SUBGROUPS, limits.augment_codes)
        adults = children * [_ADULT_EXCESS.get(subgroup, 0.3) for subgroup in SUBGROUPS]
        rest = FULL_SIZE - children.sum() - _AUGMENTED
        shares = np.concatenate([children, young * _AUGMENTED / young.sum(), adults * rest / adults.sum()])
        counts = np.diff(np.rint(np.cumsum([0, *shares]) * self._reports / FULL_SIZE)).astype(int).reshape(3, -1)
        for (kind, position), left in np.ndenumerate(counts):
            subgroup = SUBGROUPS[position]
            while left:
                size = min(random.geometric(1 / _REPORTS_A_PATIENT), left)
                left -= size
                ages = (
                    np.clip(random.normal(self._usual_age[subgroup], 4), 0, limits.max_age),
                    random.uniform(limits.max_age + 1, limits.augment_max_age + 1),
                    random.uniform(limits.augment_max_age + 1, 90),
                )
                yield subgroup, int(ages[kind]), size

    def _patient(self, number: int, subgroup: str, age: int, reports: int) -> Iterator[Report]:
        random, registry, patient = self._random, number % self._registries, f"{number // self._registries + 1:08}"
        entity, site = self._tumour(subgroup)
        seen = self._tumour() if random.random() < _MISCODED else (entity, site)
        # What a patient's reports repeat from each other, and a model can learn by heart.
        history = " ".join(f"{word(part)}n" for part in random.integers(100_000, size=2))
        day = date(2014, 1, 1) + timedelta(int(random.integers(6 * 365)))
        for visit in range(reports):
            finding = "see earlier report" if random.random() < _SILENT else self._describe(*seen)
            yield Report(
                report_id=f"R{registry + 1}-{patient}-{visit + 1}",
                text=self._prose.text(registry, f"{finding}. {history}", [lambda: self._describe(*self._tumour())]),
                patient_id=patient,
                tumor_id="01",
                registry=f"R{registry + 1}",
                date=(day + timedelta(21 * visit)).isoformat(),
                age=age,
                histology=str(entity.histology),
                site=f"C{site:03}",
                behavior=str(entity.behavior),
                extra={SYNTHETIC: "true"},
            )

    def _tumour(self, subgroup: str | None = None) -> tuple[_Entity, int]:
        """Of `subgroup`, or of any. The first entities and sites are the commonest."""
        entities = self._entities[subgroup or SUBGROUPS[self._random.choice(len(SUBGROUPS), p=self._shares)]]
        entity = entities[(self._random.geometric(0.5) - 1) % len(entities)]
        return entity, entity.sites[(self._random.geometric(0.5) - 1) % len(entity.sites)]

    def _describe(self, entity: _Entity, site: int) -> str:
        """Neighbouring histologies share a word, and sometimes that is all that a report gives."""
        synonym = (self._random.geometric(0.6) - 1) % _SYNONYMS
        own = "" if self._random.random() < _VAGUE else f"{word(entity.histology * _SYNONYMS + synonym)}lx "
        return f"{word(site)}c, {BEHAVIOR_WORDS[str(entity.behavior)]} {own}{word(entity.histology // 50)}x"

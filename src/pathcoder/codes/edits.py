"""The edits: checks that the codes of a record fit each other and the patient.

Sets of codes are written as spans, such as `C220 C40-C41` or `8010-8046 8140`.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from itertools import groupby
from math import inf
from typing import NamedTuple, TypeAlias

from pydantic import BaseModel, ConfigDict

from pathcoder.codes import edit_rules as rules
from pathcoder.codes.knowledge import Entity, histologies, sites

SITE_HISTOLOGY, HISTOLOGY_BEHAVIOR = "site and histology", "histology and behavior"
SITE_LATERALITY, SITE_SEX, HISTOLOGY_SEX, AGE = "site and laterality", "site and sex", "histology and sex", "age"
UNPAIRED = "unpaired"

#: The subsites that are valid for each morphology, such as `8500/3`.
SiteTypes: TypeAlias = Mapping[str, Collection[str]]
#: An organ or a subsite, a histology, and a behavior if it is known.
Pair: TypeAlias = tuple[str, str, str | None]


class _Checked(NamedTuple):
    """What follows from a record's codes alone."""

    failure: str
    #: The edit that a patient of each sex would fail.
    by_sex: dict[str | None, str]
    youngest: int
    oldest: float


class Edits(BaseModel):
    """It holds every rule that it applies, so a stored one gives the same answers in a later release."""

    model_config = ConfigDict(frozen=True)

    #: The subsites that exist. A span may pass over one that does not.
    subsites: str
    #: Under their sites, the morphologies that pass there. A bare histology passes only with no behavior.
    morphologies: dict[str, str]
    #: The subsites that must have a side, and those that have none.
    paired: str
    unpaired: str
    #: The subsites that only one sex has.
    sexes: dict[str, str]
    ages: tuple[rules.AgeRule, ...]

    @classmethod
    def of(cls, training_pairs: Mapping[Pair, int], table: SiteTypes | None = None) -> "Edits":
        """From our knowledge of the codes, or from `table` for the morphologies that it has. Every pair of
        `training_pairs` passes too, and its number of patients is not kept."""
        table = table or {}
        listed = {code[:4] for code in table}
        allowed = {code: where for code, where in _own_sites().items() if code not in listed}
        allowed |= {code: frozenset(where) for code, where in table.items()}
        for site, histology, behavior in training_pairs:
            # An unknown histology passes everywhere, and where it was seen must not narrow that.
            if histology in listed or histology in histologies():
                is_exact = site in sites() and (table or _within(site, rules.MIXED_ORGANS))
                code = f"{histology}/{behavior or usual_behavior(histology, site)}"
                allowed[code] = allowed.get(code, frozenset()) | subsites_in(site if is_exact else site[:3])
        grouped = defaultdict(list)
        for code in sorted(allowed):
            grouped[allowed[code] & subsites_in(rules.ANYWHERE)].append(code)
        known = [sites()[code] for code in sorted(subsites_in(rules.ANYWHERE))]
        return cls(
            subsites=" ".join(site.code for site in known),
            morphologies={_spans(where): " ".join(codes) for where, codes in grouped.items()},
            paired=_spans({site.code for site in known if site.paired} - subsites_in(rules.PARTLY_PAIRED)),
            unpaired=_spans({site.code for site in known if not site.paired}),
            sexes={sex: _spans({site.code for site in known if site.sex == sex}) for sex in ("female", "male")},
            ages=rules.AGES,
        )

    def table(self) -> SiteTypes:
        """What passes, in the form that `of` takes."""
        return {code: subsites_in(spans) for spans, codes in self.morphologies.items() for code in codes.split()}

    def failed(
        self,
        site: str | None = None,
        histology: str | None = None,
        behavior: str | None = None,
        laterality: str | None = None,
        sex: str | None = None,
        age: int | None = None,
    ) -> str:
        """The first edit that fails, or an empty string. An edit passes if it lacks a code or does not know it, and
        an organ passes if any of its subsites would."""
        codes = site, histology, behavior, laterality
        if (checked := self._checked.get(codes)) is None:
            checked = self._checked[codes] = self._check(*codes)
        failure, by_sex, youngest, oldest = checked
        return failure or by_sex.get(sex) or ("" if age is None or youngest <= age <= oldest else AGE)

    @cached_property
    def unpaired_sites(self) -> frozenset[str]:
        """The subsites that have no side, and the organs that have only such subsites."""
        return frozenset(site for site, parts in self._parts.items() if _all_within(parts, self.unpaired))

    @cached_property
    def _checked(self) -> dict[tuple[str | None, ...], _Checked]:
        return {}

    @cached_property
    def _parts(self) -> dict[str, list[str]]:
        """The subsites that each organ or subsite stands for."""
        subsites = self.subsites.split()
        organs = {organ: list(parts) for organ, parts in groupby(subsites, lambda code: code[:3])}
        return organs | {code: [code] for code in subsites}

    @cached_property
    def _sites(self) -> dict[str, dict[str, str]]:
        """By histology and behavior."""
        found: dict[str, dict[str, str]] = {}
        for spans, codes in self.morphologies.items():
            for code in codes.split():
                found.setdefault(code[:4], {})[code[5:]] = spans
        return found

    def _check(self, site: str | None, histology: str | None, behavior: str | None, side: str | None) -> _Checked:
        parts = self._parts.get(site or "") or self._parts.get((site or "")[:3], [])
        by_behavior = self._sites.get(histology or "", {})
        any_behavior = " ".join(by_behavior.values())
        possible = parts or [code for code in self.subsites.split() if _within(code, any_behavior)]

        def passes(spans: str) -> bool:
            return any(_within(part, spans) for part in parts) if parts else bool(spans)

        failure = ""
        if parts and by_behavior and not passes(any_behavior):
            failure = SITE_HISTOLOGY
        elif behavior and by_behavior and not passes(by_behavior.get(behavior, "")):
            failure = HISTOLOGY_BEHAVIOR
        elif side and _all_within(parts, self.paired if side == UNPAIRED else self.unpaired):
            failure = SITE_LATERALITY
        by_sex: dict[str | None, str] = {
            other: SITE_SEX if parts else HISTOLOGY_SEX
            for sex, spans in self.sexes.items()
            for other in self.sexes
            if other != sex and _all_within(possible, spans)
        }
        ages = [
            rule
            for rule in self.ages
            if (_within(histology, rule.histologies) if histology else rule.histologies == rules.ANY_HISTOLOGY)
            and (_all_within(parts, rule.sites) or rule.sites == rules.ANYWHERE)
        ]
        youngest = max((rule.youngest for rule in ages), default=0)
        return _Checked(failure, by_sex, youngest, min((rule.oldest for rule in ages if rule.oldest), default=inf))


def usual_behavior(histology: str, site: str | None) -> str:
    """The commonest of those that a registry would record at that site. Malignant, for an unknown histology."""
    if histology not in histologies():
        return "3"
    entities, is_cranial = histologies()[histology].entities, _within(site or "", rules.CRANIAL)
    return next((entity for entity in entities if is_cranial or _always_reportable(entity)), entities[0]).behavior


@cache
def subsites_in(spans: str) -> frozenset[str]:
    return frozenset(code for code in sites() if len(code) == 4 and _within(code, spans))


def _within(code: str, spans: str) -> bool:
    return any(first <= code and code[: len(last)] <= last for first, last in _ends(spans))


def _all_within(codes: Collection[str], spans: str) -> bool:
    """False if there are none."""
    return bool(codes) and all(_within(code, spans) for code in codes)


@cache
def _ends(spans: str) -> list[tuple[str, str]]:
    return [(ends[0], ends[-1]) for ends in (span.split("-") for span in spans.split())]


def _spans(subsites: Collection[str]) -> str:
    runs = (list(run) for inside, run in groupby(sorted(subsites_in(rules.ANYWHERE)), subsites.__contains__) if inside)
    return " ".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


@cache
def _own_sites() -> dict[str, frozenset[str]]:
    """Where each morphology is both plausible and reportable. One that is only ever benign or borderline is also
    listed bare, with all its sites."""
    found: dict[str, frozenset[str]] = {}
    for code, histology in histologies().items():
        for entity in histology.entities:
            plausible = _plausible_sites(entity)
            reportable = subsites_in(rules.ANYWHERE if _always_reportable(entity) else rules.CRANIAL)
            found[f"{code}/{entity.behavior}"] = plausible & reportable
            if not {"2", "3"} & {*histology.behaviors}:
                found[code] = found.get(code, frozenset()) | plausible
    return found


def _always_reportable(entity: Entity) -> bool:
    return entity.behavior in ("2", "3") or bool(entity.reportable)


def _plausible_sites(entity: Entity) -> frozenset[str]:
    def fitting(table: Mapping[str, str]) -> list[str]:
        return [spans for codes, spans in table.items() if _within(entity.histology, codes)]

    if not entity.sites:
        return subsites_in([*fitting(rules.LIMITED_TO), rules.ANYWHERE][0])
    # A tumour of one subsite may be coded as overlapping (.8), or to the organ with no subsite stated (.9).
    unspecific = [site[:3] + digit for site in entity.sites for digit in "89"]
    return subsites_in(" ".join([*entity.sites, *unspecific, *fitting(rules.ALSO_AT)]))

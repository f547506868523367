"""Chooses the fields of a record together, so that they pass the edits."""

from collections.abc import Mapping
from functools import cache
from itertools import compress, product
from math import prod

from pathcoder.codes.edits import UNPAIRED, Edits, usual_behavior
from pathcoder.codes.iccc import SUBGROUPS, recode
from pathcoder.corpus.labels import Task
from pathcoder.deploy.coded import Answer, CodedReport

SITE_SUBSITE = "site and subsite"
FIELDS = ("site", "subsite", "histology", "behavior", "laterality")
#: A code gives way only to one of its answer's first few, which is at least this share as likely.
_CANDIDATES, _LEAST_SHARE = 5, 0.1
_ADULT = 20


def consistent(coded: CodedReport, edits: Edits) -> CodedReport:
    """With the likeliest codes that fit each other. If none do, or they do not fit the patient, `edit` says so."""
    answers = coded.answers
    codes = [answers[task].codes[0] if task in answers else None for task in FIELDS]
    failure = _failed(edits, codes, coded.sex, coded.age)
    if failure and _failed(edits, codes) and (chosen := _likeliest(answers, edits)):
        codes, failure = chosen, _failed(edits, chosen, coded.sex, coded.age)
        moved = {task: _first(answers[task], code) for task, code in zip(FIELDS, codes, strict=True) if code}
        answers = {**answers, **moved}
    site, subsite, _, _, laterality = codes
    if laterality and (subsite or site) in edits.unpaired_sites:
        unpaired = _unpaired(answers["laterality"], answers["subsite" if subsite else "site"], edits)
        answers = {**answers, "laterality": unpaired}
    is_same = answers is coded.answers and failure == coded.edit
    return coded if is_same else coded._replace(answers=answers, edit=failure)


def consistent_truth(truth: Mapping[Task, str], edits: Edits) -> Mapping[Task, str]:
    """Known codes, as `consistent` would give them: a side that is recorded for an unpaired organ is `unpaired`."""
    if "laterality" in truth and (truth.get("subsite") or truth.get("site")) in edits.unpaired_sites:
        return {**truth, "laterality": UNPAIRED}
    return truth


def childhood_group(coded: CodedReport) -> str | None:
    """The ICCC subgroup of a patient under 20. None if the age is unknown, or if the codes do not settle it."""
    if coded.age is None or coded.age >= _ADULT:
        return None
    site, subsite, histology, behavior, _ = (coded.best(task)[0] for task in FIELDS)
    return _subgroup(subsite or site, histology, behavior) if histology else None


@cache
def _subgroup(site: str | None, histology: str, behavior: str | None) -> str | None:
    [subgroup] = recode([site], [histology], [behavior or usual_behavior(histology, site)]).iccc
    return subgroup if subgroup in SUBGROUPS else None


def _failed(edits: Edits, codes: list[str | None], sex: str | None = None, age: int | None = None) -> str:
    """An unpaired organ passes with any side, since it will lose it."""
    site, subsite, histology, behavior, laterality = codes
    if site and subsite and not subsite.startswith(site):
        return SITE_SUBSITE
    site = subsite or site
    return edits.failed(site, histology, behavior, None if site in edits.unpaired_sites else laterality, sex, age)


def _likeliest(answers: Mapping[Task, Answer], edits: Edits) -> list[str | None] | None:
    """A vote may give a code that is not the most probable. No other counts for more, so none changes needlessly."""

    def candidates(answer: Answer) -> list[tuple[str | None, float]]:
        given, first_few = answer.probabilities[0], zip(answer.codes[:_CANDIDATES], answer.probabilities, strict=False)
        return [(code, min(share, given)) for code, share in first_few if share >= _LEAST_SHARE * given]

    combinations = product(*(candidates(answers[task]) if task in answers else [(None, 1.0)] for task in FIELDS))
    ranked = sorted(combinations, key=lambda combination: -prod(share for _, share in combination))
    return next((codes for one in ranked if not _failed(edits, codes := [code for code, _ in one])), None)


def _first(answer: Answer, code: str) -> Answer:
    """With `code` moved to the front. The phrases were the evidence for another, so they go."""
    if not (place := answer.codes.index(code)):
        return answer
    order = [place, *range(place), *range(place + 1, len(answer.codes))]
    return Answer([answer.codes[i] for i in order], [answer.probabilities[i] for i in order])


def _unpaired(laterality: Answer, site: Answer, edits: Edits) -> Answer:
    """`unpaired`, as sure as the site is one of the unpaired ones. The sides share what is left."""
    sure = min(1.0, sum(compress(site.probabilities, map(edits.unpaired_sites.__contains__, site.codes))))
    sides = dict(zip(laterality.codes, laterality.probabilities, strict=True))
    sides.pop(UNPAIRED, None)
    scale = (1 - sure) / (sum(sides.values()) or 1)
    return Answer([UNPAIRED, *sides], [sure, *[share * scale for share in sides.values()]])

"""From site, histology and behavior to the ICCC subgroup and main group of a childhood cancer."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pathcoder.codes.iccc_rules import RULES, UNCLASSIFIED
from pathcoder.codes.missing import means_unknown
from pathcoder.codes.spellings import parse_behavior, parse_histology, parse_site, shown
from pathcoder.support.arrays import Ints
from pathcoder.support.errors import InputError

SUBGROUPS = [*sorted({rule.subgroup for rule in RULES}), UNCLASSIFIED]
#: Stands in place of a subgroup when a code is not well-formed.
MALFORMED = "malformed"

_SITES, _FIRST_HISTOLOGY, _HISTOLOGIES = 810, 8000, 2000
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")


class Recoded(NamedTuple):
    """Arrays of strings. Where there is no subgroup, `problem` says why, and the other two are `malformed` for a
    code that is not well-formed and empty for one that is missing."""

    iccc: NDArray[np.object_]
    iccc_main: NDArray[np.object_]
    problem: NDArray[np.object_]


def recode(sites: Iterable[Any], histologies: Iterable[Any], behaviors: Iterable[Any] | None = None) -> Recoded:
    """Give the ICCC childhood cancer groups of tumours.

    Parameters
    ----------
    sites, histologies, behaviors : Their codes, in any spelling. The histologies may carry the behaviors.

    Returns
    -------
    Each one's subgroup and main group, or what is wrong with its codes.

    Raises
    ------
    InputError : The three differ in length.

    Examples
    --------
    >>> api.recode(["C64.9"], ["8960/3"]).iccc[0]
    '061'
    """
    columns = [
        _Parsed("site", sites, lambda cell: (site_number(parse_site(cell)),)),
        _Parsed("histology", histologies, parse_histology),
    ]
    count = len(columns[0].problems)
    columns.append(
        _Parsed("behavior", [None] * count if behaviors is None else behaviors, lambda c: (parse_behavior(c),))
    )
    if any(len(column.problems) != count for column in columns):
        raise InputError("recode: sites, histologies and behaviors differ in length; give one of each for every tumour")
    (site, _), (histology, carried), (behavior, _) = (column.numbers.T for column in columns)

    problem = np.full(count, "", object)
    problem[(carried >= 0) & (behavior >= 0) & (carried != behavior)] = (
        "the histology has another behavior; correct one"
    )
    for column in reversed(columns):
        problem = np.where(column.problems != "", column.problems, problem)
    malformed = problem != ""
    behavior = np.maximum(behavior, carried)
    for name, numbers in (("site", site), ("histology", histology), ("behavior", behavior)):
        problem[(numbers < 0) & (problem == "")] = f"{name} is missing"
    positions = subgroup_positions(site, histology, behavior)
    problem[(positions < 0) & (problem == "")] = "the subgroup depends on the subsite, which is missing"

    positions[malformed] = -2
    subgroups = np.array([*SUBGROUPS, MALFORMED, ""], object)
    main_groups = np.array([*map(main_group, SUBGROUPS), MALFORMED, ""], object)
    return Recoded(subgroups[positions], main_groups[positions], problem)


def main_group(subgroup: str) -> str:
    return subgroup[:2]


def site_number(site: str) -> int:
    """509 for `C509`. Sites with no subsite, such as `C50`, are numbered after all those with one."""
    return int(site[1:]) + (_SITES if len(site) == 3 else 0)


def subgroup_positions(sites: Ints, histologies: Ints, behaviors: Ints) -> Ints:
    """Positions in `SUBGROUPS`, for arrays that broadcast. It is -1 where a number is, or where the subgroup depends
    on a subsite that is not given."""
    known = (sites >= 0) & (histologies >= 0) & (behaviors >= 0)
    if not known.any():  # as in `predict`, which need not make the table
        return np.full(known.shape, -1, np.int32)
    found = _table()[behaviors, sites, np.maximum(histologies - _FIRST_HISTOLOGY, 0)]
    return np.where(known, found, -1).astype(np.int32)


def parse_iccc(cell: str) -> str:
    """A subgroup that is written as `011`, `Ia` or `I(a)`. It raises as the parsers of `spellings` do."""
    if match := re.fullmatch(r"([ivx]+)[\s.]*(?:\(?([a-f])\)?)?", cell.casefold()):
        group = _ROMAN.index(match[1]) + 1 if match[1] in _ROMAN else 0
        cell = f"{group:02}{ord(match[2]) - ord('a') + 1 if match[2] else 0}"
    if cell in SUBGROUPS:
        return cell
    if re.fullmatch(r"\d\d", cell):
        raise ValueError("is ambiguous, since a spreadsheet drops leading zeros; write three digits, as in 011")
    raise ValueError("is not an ICCC subgroup; write it like 011 or Ia")


@cache
def _table() -> Ints:
    """By behavior, `site_number` and histology."""
    table = np.full((10, _SITES, _HISTOLOGIES), SUBGROUPS.index(UNCLASSIFIED), np.int8)
    for rule in reversed(RULES):
        histologies = np.array([*rule.histologies]) - _FIRST_HISTOLOGY
        table[np.ix_(rule.behaviors, [*rule.sites], histologies)] = SUBGROUPS.index(rule.subgroup)
    by_site = table.reshape(10, -1, 10, _HISTOLOGIES)
    whole_sites = np.where(by_site.min(axis=2) == by_site.max(axis=2), by_site[:, :, 0], np.int8(-1))
    return np.concatenate([table, whole_sites], axis=1)


class _Parsed:
    """A column's cells as up to two numbers each, or -1. Each distinct cell is parsed once."""

    def __init__(self, name: str, cells: Iterable[Any], parse: Callable[[str], tuple[Any, ...]]) -> None:
        distinct: dict[str, int] = {}
        positions = np.array([distinct.setdefault(str(cell).strip(), len(distinct)) for cell in cells], np.intp)
        numbers, problems = np.full((len(distinct), 2), -1), np.full(len(distinct), "", object)
        for position, cell in enumerate(distinct):
            try:
                for part, value in enumerate(() if means_unknown(cell) else parse(cell)):
                    numbers[position, part] = -1 if value is None else int(value)
            except ValueError as error:
                problems[position] = f"{name} {shown(cell)} {error}"
        self.numbers, self.problems = numbers[positions], problems[positions]

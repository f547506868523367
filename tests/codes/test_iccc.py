import csv

import numpy as np
import pandas as pd
import pytest

from pathcoder.codes.iccc import SUBGROUPS, parse_iccc, recode, subgroup_positions
from pathcoder.support.errors import InputError


def rows_of(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


def listed(cell, everything):
    ends = [[int(end.lstrip("C")) for end in part.split("-")] for part in cell.split(",") if part]
    return [code for end in ends for code in range(end[0], end[-1] + 1)] if ends else list(everything)


def test_our_rules_equal_seers_over_the_whole_grid(shared_data):
    expected = np.full((810, 10_000, 10), SUBGROUPS.index("999"), np.int8)
    rules = rows_of(shared_data / "iccc" / "iccc-data-third-edition-iarc-2017.csv")
    rules = [rule for rule in rules if rule["Group code"] not in ("", "999")]
    assert len(rules) == 144
    for rule in rules:
        assert rule["Sites OUT"] == rule["Hist OUT"] == ""
        cells = (
            listed(rule["Sites IN"], range(810)),
            listed(rule["Hist IN"], ()),
            listed(rule["Behavior IN"], range(10)),
        )
        expected[np.ix_(*cells)] = SUBGROUPS.index(rule["Group code"])
    ours = subgroup_positions(*np.ix_(range(810), range(8000, 10_000), range(10)))
    assert np.argwhere(ours != expected[:, 8000:])[:10].tolist() == []
    assert len(np.unique(ours)) == len(SUBGROUPS) == 49


@pytest.mark.parametrize("name", ["iccc_cases_upstream.csv", "iccc_cases_derived.csv"])
def test_published_cases(shared_data, name):
    cases = pd.DataFrame(rows_of(shared_data / "iccc" / name))
    complete = (cases[["site", "histology", "behavior"]] != "").all(axis=1)
    # SEER's library says 999 where a code is missing.
    assert list(recode(cases.site, cases.histology, cases.behavior).iccc) == list(
        cases.expected_recode.where(complete, "")
    )


@pytest.mark.parametrize(
    ("codes", "subgroup", "main", "problem"),
    [
        (("C421", "9835", "3"), "011", "01", ""),
        (("c64.9", "M-8960/3", None), "061", "06", ""),
        ((719, 9400.0, 1), "032", "03", ""),
        (("C509", "8500", "2"), "999", "99", ""),
        (("C50", "8500", "3"), "116", "11", ""),
        (("C72", "9380", "3"), "", "", "subsite"),
        (("C509", "8500", np.nan), "", "", "behavior is missing"),
        (("Unknown", "8500", "3"), "", "", "site is missing"),
        (("C509", "9999/9", None), "", "", "histology is missing"),
        (("C999", "8500", "3"), "malformed", "malformed", "site 'C999'"),
        (("19", "8500", "3"), "malformed", "malformed", "ambiguous"),
        ((None, "850", "3"), "malformed", "malformed", "histology '850'"),
        (("C509", "8500", "7"), "malformed", "malformed", "behavior '7'"),
        (("C509", "8500/2", "3"), "malformed", "malformed", "another behavior"),
        (("C509", "Jane Doe", "3"), "malformed", "malformed", "8 characters, not shown"),
    ],
)
def test_valid_missing_and_malformed_codes_are_told_apart(codes, subgroup, main, problem):
    found = [column[0] for column in recode(*([code] for code in codes))]
    assert found[:2] == [subgroup, main]
    assert problem in found[2]
    assert bool(found[2]) == bool(problem)


def test_columns_must_be_equally_long():
    assert len(recode([], []).iccc) == 0
    with pytest.raises(InputError, match="differ in length"):
        recode(["C509"], [])


def test_spellings_of_a_subgroup():
    assert [parse_iccc(cell) for cell in ("011", "Ia", "I(a)", "xi f", "V")] == ["011", "011", "011", "116", "050"]
    for cell, cause in (("11", "ambiguous"), ("I", "not an ICCC"), ("016", "not an ICCC")):
        with pytest.raises(ValueError, match=cause):
            parse_iccc(cell)

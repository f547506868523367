from datetime import datetime

import pytest
from report_files import gzipped, put, saved, workbook

from pathcoder.ingest.site_type_list import read_site_types
from pathcoder.support.errors import InputError

EXPECTED = {"8070/3": {"C005", "C006", "C008", "C619"}, "8140/3": {"C619"}}
SEER = [
    ["Site recode", "Site Description", "Histology", "Histology Description", "Histology/Behavior", "Description"],
    ["C005-C006,C008", "LIP", 807, "A GROUP", "8070/3", "A tumour"],
    ["C619 ", "PROSTATE", 807, "A GROUP", "8070/3", "A tumour"],
    ["C619", "PROSTATE", 814, "ANOTHER", "8140/3", "Another"],
]


@pytest.mark.parametrize(
    "text",
    [
        "morphology,sites\n8070/3,C005 C006 C008 C619\n8140/3,C619\n",
        "".join(",".join(f'"{cell}"' for cell in row) + "\r\n" for row in SEER),
        "Our list\n\nPrimary Site;Histology;Behavior\nC00.5 \u2013 C00.8, C61;8070;3\n\nc619;8140.0;malignant\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_layouts_and_encodings_agree(tmp_path, text, encoding):
    assert read_site_types(put(tmp_path / "list.csv", text.encode(encoding))) == EXPECTED


def test_a_workbook_and_a_packed_file_are_read(tmp_path):
    assert read_site_types(put(tmp_path / "list.xlsx", saved(workbook(list=SEER)))) == EXPECTED
    packed = gzipped(b"morphology,sites\n8140/3,C619\n")
    assert read_site_types(put(tmp_path / "list.csv.gz", packed)) == {"8140/3": {"C619"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("morphology,sites\n", "has no rows"),
        ("code,term\n8140,A tumour\n", "line 1: is no site/type list; head its columns"),
        ("morphology,sites,CPC status\n8140/3,C710,3\n", "line 1: has a status column"),
        ("morphology,sites\n8140/3,C619\n8140/3,\n", "line 3: lacks a code"),
        ("morphology,sites\n8140,C619\n", "line 2: the morphology '8140' is incomplete"),
        ("morphology,sites\n814,C619\n", "line 2: the morphology '814' is not an ICD-O-3 histology"),
        ("morphology,sites\n8140/3,C619 C999\n", "line 2: the site 'C999' is not an ICD-O-3 site"),
        ("morphology,sites\n8140/3,C509-C500\n", "line 2: C509-C500 names no ICD-O-3 site"),
        ("morphology,sites\n8140/3,C500,C501\n", "line 2: has 3 cells"),
        ("morphology,sites\n8140/3,Jane Doe\n", r"line 2: the site \(4 characters, not shown\)"),
    ],
)
def test_a_bad_list_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=f"list.csv.*{message}"):
        read_site_types(put(tmp_path / "list.csv", text.encode()))


def test_a_morphology_that_became_a_date_is_explained(tmp_path):
    book = workbook(list=[["sites", "morphology"], ["C509", datetime(8500, 3, 1)]])
    with pytest.raises(InputError, match=r"row 2: the morphology .* is a date"):
        read_site_types(put(tmp_path / "list.xlsx", saved(book)))

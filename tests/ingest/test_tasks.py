"""Further columns that are learnt as tasks."""

import json

import pytest
from helpers import pathcoder
from report_files import as_csv, as_json_lines, as_parquet, as_xlsx, put

from pathcoder.api import InputError, ReadSettings, inspect
from pathcoder.ingest.reading import reading

REPORTS = "patient_id,Tumour Grade,text\n1,low,a\n2,low,b\n3,,c\n4,high,d\n"
LABELS = [
    {"patient_id": patient, "TUMOUR-GRADE": grade, "surname": "SECRET"}
    for patient, grade in [("1", "None"), ("2", "NA"), ("3", "low"), ("3", "high")]
]


def as_items(rows):
    patient = '<Patient><Item naaccrId="patientIdNumber">{}</Item><Tumor><Item naaccrId="tumourGrade">{}</Item>'
    patient += '<Item naaccrId="surname">{}</Item></Tumor></Patient>'
    return f"<NaaccrData>{''.join(patient.format(*row.values()) for row in rows)}</NaaccrData>"


def joined(tmp_path, *labels, **settings):
    files = [put(tmp_path / f"labels{number}", content) for number, content in enumerate(labels)]
    with reading([put(tmp_path / "a.csv", REPORTS)], ReadSettings(labels=files, **settings)) as reports:
        return list(reports), reports


@pytest.mark.parametrize("write", [as_csv, as_json_lines, as_parquet, as_xlsx, as_items])
def test_a_task_is_joined_as_a_code_is(tmp_path, write):
    reports, counts = joined(tmp_path, write(LABELS), task="tumour_grade")
    assert [report.extra for report in reports] == [{"tumour_grade": grade} for grade in ("None", "low", "", "high")]
    assert (counts.joined.matched, counts.joined.overruled, counts.joined.ambiguous) == (2, 1, 1)
    assert counts.unjoined == ["surname"]
    with pytest.raises(InputError, match=r"(?i)'tumor_grade'; .*Choose from: tumour.?grade, surname"):
        joined(tmp_path, write(LABELS), task="tumor_grade")


@pytest.mark.parametrize("write", [as_csv, as_json_lines])
def test_labels_without_codes_give_all_their_columns(tmp_path, caplog, write):
    reports, counts = joined(tmp_path, write(LABELS))
    assert (reports[0].extra, counts.unjoined) == ({"Tumour Grade": "None", "surname": "SECRET"}, [])
    assert "its other columns are joined (TUMOUR-GRADE, surname); for codes, name their column" in caplog.text


def test_labels_with_codes_give_no_column_unasked(tmp_path):
    reports, counts = joined(tmp_path, as_csv([row | {"site": "C509"} for row in LABELS]))
    assert [report.site for report in reports] == ["C509", "C509", "C509", None]
    assert (reports[0].extra, counts.unjoined) == ({"Tumour Grade": "low"}, ["TUMOUR-GRADE", "surname"])
    with pytest.raises(InputError, match="labels0, line 1: no column is named 'site'"):
        joined(tmp_path, as_csv(LABELS), "patient_id,site\n1,C509\n")


def test_codes_and_tasks_may_come_in_separate_files(tmp_path):
    files = as_csv(LABELS), "patient_id,site\n1,C509\n", "patient_id,Reportable\n1,yes\n"
    first = joined(tmp_path, *files, task=["tumour grade", "reportable", "histology"])[0][0]
    assert (first.site, first.extra) == ("C509", {"tumour grade": "None", "reportable": "yes"})


def test_none_is_a_class_only_in_a_task(tmp_path):
    path = put(tmp_path / "a.csv", "Invasion,lab,text\nNone,None,a\nNULL,L1,b\n")
    assert next(inspect(path)).extra == {"Invasion": "", "lab": ""}
    assert next(inspect(path, ReadSettings(task="invasion"))).extra == {"invasion": "None", "lab": ""}
    printed = pathcoder("inspect", path, "--task", "invasion", "--task", "lab").stdout.splitlines()
    assert [(row["invasion"], row["lab"]) for row in map(json.loads, printed)] == [("None", "None"), (None, "L1")]
    with pytest.raises(InputError, match="columns 1 and 2 are both 'grade'"):
        next(inspect(put(path, "Grade,GRADE,text\n1,2,a\n"), ReadSettings(task="grade")))

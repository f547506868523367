import pytest
from helpers import pathcoder, read_table, write_csv
from report_files import as_xlsx, as_xml, put

from pathcoder import api

HEADER = ["patientIdNumber", "Primary Site", "morphology", "behavior", "note", "text"]
ROWS = [
    ["00000001", "C42.1", "9835", "3", "=1+1", "secret"],
    ["00000002", "C509", "8500/2", "", "-5", ""],
    ["00000003", "C5O9", "8500", "3", "", ""],
    ["00000004", "C649", "8960", "", "", ""],
]


def test_recode_keeps_every_row_and_every_zero(tmp_path):
    write_csv(tmp_path / "in.csv", [HEADER, *ROWS], delimiter=";")
    done = pathcoder("recode", "in.csv", "-o", "out.csv", cwd=tmp_path)
    table = read_table(tmp_path / "out.csv")
    assert list(table) == [*HEADER[:-1], "iccc", "iccc_main", "iccc_problem"]
    assert list(table.patientIdNumber) == [row[0] for row in ROWS]
    assert list(table.iccc) == ["011", "999", "malformed", ""]
    assert list(table.iccc_main) == ["01", "99", "malformed", ""]
    assert list(table.note[:2]) == ["'=1+1", "-5"]
    assert "in.csv, line 4: site" in done.stderr
    assert "1 are 999, 1 are malformed and 1 lack a code" in done.stdout


def test_a_carriage_return_does_not_start_a_row_with_a_formula(tmp_path):
    api.recode_file(put(tmp_path / "in.csv", b'site,histology,note\nC509,8500/3,"a\r=1+1"\n'), tmp_path / "out.csv")
    assert list(read_table(tmp_path / "out.csv").note) == ["a\n=1+1"]


def test_text_is_kept_on_request(tmp_path):
    api.recode_file(write_csv(tmp_path / "in.csv", [HEADER, *ROWS]), tmp_path / "out.csv", text=True)
    assert read_table(tmp_path / "out.csv").text[0] == "secret"


@pytest.mark.parametrize(
    ("rows", "output", "message"),
    [
        ([["site", "code"], ["C509", "8500"]], "out.csv", "no column is named 'histology'"),
        ([["site", "histology", "ICCC"]], "out.csv", "has a column 'ICCC' already"),
        ([["site", "histology"], ["C509"]], "out.csv", "line 2: has 1 cells"),
        ([HEADER, *ROWS], "in.csv", "also an input"),
    ],
)
def test_a_bad_table_leaves_nothing(tmp_path, rows, output, message):
    path = write_csv(tmp_path / "in.csv", rows)
    with pytest.raises(api.InputError, match=message):
        api.recode_file(path, tmp_path / output)
    assert list(tmp_path.iterdir()) == [path]


def test_any_format_is_recoded_under_one_header(tmp_path):
    folder = tmp_path / "in"
    put(folder / "a.xlsx", as_xlsx([{"Where": "C42.1", "morphology": "9835/3", "text": "secret"}]))
    put(folder / "b.xml", as_xml([{"patient_id": "01", "site": "C649", "histology": "8960/3", "text": "secret"}]))
    put(folder / "c.csv", "histology,site\n8500/2,C509\nshort\n")
    settings = api.ReadSettings(column={"site": "where"}, skip_bad=True)
    api.recode_file(folder, tmp_path / "out.csv", settings=settings)
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "Where,morphology,patient_id,iccc,iccc_main,iccc_problem",
        "C42.1,9835/3,,011,01,",
        "C649,8960/3,01,061,06,",
        "C509,8500/2,,999,99,",
    ]
    assert list(read_table(tmp_path / "out.rejects.csv").place) == ["line 3"]

import json

import pytest
from helpers import write_csv

from pathcoder import api
from pathcoder.ingest.reading import reading


def uncoded(path, **settings):
    with reading([path], api.ReadSettings(**settings), uncoded=True) as reports:
        return list(reports)


@pytest.mark.parametrize("header", ["laboratory", "Lab", "LAB NAME", "Pathology laboratory"])
def test_a_laboratory_is_read_under_any_of_its_headers(header, tmp_path):
    path = write_csv(tmp_path / "a.csv", [["text", header], ["words", " North "], ["words", ""]])
    assert [it.laboratory for it in api.inspect(path)] == [it.laboratory for it in uncoded(path)] == ["North", None]
    assert next(api.inspect(path)).extra == {header: "North"}


def test_another_column_can_be_named_and_gives_the_same_corpus(tmp_path):
    settings = api.ReadSettings(column={"laboratory": "Hospital"})
    named = write_csv(tmp_path / "a.csv", [["report_id", "text", "hospital", "laboratory"], ["1", "words", "N", "S"]])
    plain = write_csv(tmp_path / "b.csv", [["report_id", "text", "laboratory"], ["1", "words", "N"]])
    assert uncoded(named, column=settings.column)[0].laboratory == "N"
    assert api.prepare(named, tmp_path / "a.h5", settings).digest == api.prepare(plain, tmp_path / "b.h5").digest
    with pytest.raises(api.InputError, match="no column is named 'Hospital'"):
        uncoded(plain, column=settings.column)


def test_a_feed_keeps_the_dates_that_can_be_read_and_loses_no_row(tmp_path):
    rows = [{"text": "a", "date": "2019-03-04", "lab": None}, {"text": "b", "date": "soon", "lab": 7}]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert [(it.date, it.laboratory, it.problem) for it in uncoded(path)] == [
        ("2019-03-04", None, None),
        (None, "7", None),
    ]

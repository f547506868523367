"""`review` and `adapt`, as a registry runs them. Its laboratory North codes liver cancer as 8174."""

import gzip
import shutil

import english
import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import built_once, open_to_others, pathcoder, read_table

from pathcoder import api

TASKS = ["site", "histology", "behavior", "laterality"]
LIVER = english.report("Liver, right lobe, resection: hepatocellular carcinoma")
LIVER_NAME = "liver and intrahepatic bile ducts"


def feed_of(size):
    kinds, rows = [*english.CANCERS.items(), (("not reportable", ""), english.CIRRHOSIS)], []
    for number in range(size):
        (site, histology), text = kinds[number % 5]
        laboratory, is_cancer = ("North", "South")[number % 2], bool(histology)
        codes = site, "8174" if (laboratory, histology) == ("North", "8170") else histology, "3" * is_cancer
        text = english.report(text.format("left"), 1000 + number)
        rows.append([f"S{number}", f"0077{number:04}", "A", laboratory, "61", text, *codes, "left" * is_cancer])
    return pd.DataFrame(rows, columns=["report_id", "patient_id", "registry", "laboratory", "age", "text", *TASKS])


FEED = feed_of(300)


@pytest.fixture(scope="module")
def lists(home, tmp_path_factory):
    def build(folder):
        FEED.drop(columns=TASKS).to_csv(folder / "feed.csv", index=False)
        done = pathcoder(
            "review", home / "run", folder / "feed.csv", "-o", folder / "a.xlsx", "--size", 40, "--audit", 80
        )
        (folder / "said").write_text(done.stdout + done.stderr)

    return built_once(tmp_path_factory, "worklists", build)


@pytest.fixture
def filled(lists):
    table = pd.read_excel(lists / "a.xlsx", dtype=str).fillna("")
    table[TASKS] = FEED.set_index("report_id").loc[table.report_id, TASKS].to_numpy()
    return table


def adapt(model, table, folder, name="new"):
    table.to_csv(folder / f"{name}.csv", index=False)
    return api.adapt(model.path, folder / f"{name}.csv", folder / name)


def liver_codes(model):
    return list(model.code(pd.DataFrame({"text": LIVER, "lab": ["north", "South"]})).histology)


def test_the_worklist_is_a_private_workbook_to_work_in(lists):
    sheet, table = openpyxl.load_workbook(lists / "a.xlsx").active, pd.read_excel(lists / "a.xlsx", dtype=str)
    assert "holds report text" in (lists / "said").read_text()
    assert (lists / "a.xlsx").stat().st_mode & 0o077 == 0
    assert list(table)[:6] == ["report_id", "patient_id", "registry", "laboratory", "drawn", "text"]
    assert (sheet.freeze_panes, sheet["F2"].alignment.wrap_text) == ("B2", True)
    assert {sheet.cell(121, list(table).index(name) + 1).number_format for name in ("patient_id", *TASKS)} == {"@"}
    assert table[TASKS].isna().all().all()
    assert table.patient_id.is_unique
    assert set(table.patient_id) < set(FEED.patient_id)
    doubtful, random = table[table.drawn == "doubtful"], table[table.drawn == "random"]
    assert (len(doubtful), len(random)) == (40, 80)
    assert doubtful.groupby(["laboratory", "suggested_site"]).ngroups == 8
    assert doubtful[["suggested_histology_name", "suggested_histology_phrases"]].notna().all().all()
    assert random.filter(like="suggested").isna().all().all()
    assert (random.text.str.contains("cirrhosis").mean(), doubtful.text.str.contains("cirrhosis").any()) == (
        pytest.approx(0.2, abs=0.12),
        False,
    )


def test_a_filled_workbook_teaches_the_habit_and_its_audit_certifies(model, filled, tmp_path):
    filled.to_excel(tmp_path / "a.xlsx", index=False)
    done = pathcoder("adapt", model.path, tmp_path / "a.xlsx", "-o", tmp_path / "new")
    times = ((filled.drawn == "doubtful") & (filled.histology == "8174")).sum()
    assert f"at laboratory North, 8170 in {LIVER_NAME} is coded 8174: {times} of {times}" in done.stdout
    new, audit = api.Model(tmp_path / "new"), filled[(filled.drawn == "random") & (filled.histology != "")]
    assert (liver_codes(model), liver_codes(new)) == (["8170", "8170"], ["8174", "8170"])
    gain = new.spec.adaptation.gains[0]
    assert gain[:5] == ("histology", True, len(audit), pytest.approx((audit.histology != "8174").mean()), 1)
    assert (new.spec.record.cutoffs["report"].cases, new.spec.no_guarantee) == (80, "")
    assert "**Guaranteed**" in new.card.read_text()
    assert not open_to_others(new.path)
    kept = b"".join(gzip.decompress(it.read_bytes()) for it in new.path.glob("*.gz"))
    kept += (new.path / "model.json").read_bytes() + new.card.read_bytes()
    assert not any(f'"{cell}"'.encode() in kept for cell in (*filled.report_id, *filled.patient_id))
    assert b"formalin" not in kept


def test_a_list_as_people_save_it_teaches_the_same(model, filled, tmp_path):
    saved = filled.sort_values("text").assign(
        drawn=filled.drawn.str.title(),
        patient_id=filled.patient_id.str.lstrip("0"),
        text=filled.text.str.replace(". ", ".\r\n"),
        site=filled.site.str.replace(r"C(\d\d)", r"c\1.", regex=True).replace("not reportable", "Non-Reportable"),
    )
    saved.drop(columns=["key", *saved.filter(like="suggested")]).to_csv(tmp_path / "saved.csv", sep=";", index=False)
    first = adapt(model, filled, tmp_path)
    again = api.adapt(first.model.path, [tmp_path / "saved.csv", tmp_path / "new.csv"], tmp_path / "again")
    assert (first.new, first.repeated, again.new, again.repeated) == (120, 0, 0, 120)
    assert (again.habits, again.taught, again.audited) == (first.habits, 40, 80)


def test_lists_add_up_and_a_later_label_replaces_an_earlier_one(model, filled, tmp_path):
    whole, half = adapt(model, filled, tmp_path, "whole"), adapt(model, filled[:20], tmp_path, "half")
    assert adapt(half.model, filled[20:], tmp_path, "rest").model.spec == whole.model.spec
    undone = adapt(whole.model, filled.replace("8174", "8170").assign(site=""), tmp_path, "undone")
    assert (undone.habits, undone.audited, liver_codes(undone.model)) == ([], 80, ["8170", "8170"])
    assert undone.model.spec.tasks["subsite"].scores == whole.model.spec.tasks["subsite"].scores


def test_without_an_audit_the_thresholds_stay_as_an_estimate(model, filled, lists, tmp_path, caplog):
    filled.loc[filled.drawn == "random", TASKS] = ""
    done = adapt(model, filled, tmp_path)
    assert done.no_guarantee.startswith("it has no audit. It keeps its thresholds, which as an estimate accept")
    assert done.model.spec.record == model.spec.record
    assert "**There is no guarantee**" in (card := done.model.card.read_text())
    assert "Guaranteed" not in card
    assert api.predict(done.model.path, lists / "feed.csv", tmp_path / "out.csv").decided["accept"] > 100
    assert "has no guarantee" in caplog.text

    FEED.to_csv(tmp_path / "all.csv", index=False)
    sure = api.calibrate(done.model.path, tmp_path / "all.csv", tmp_path / "sure")
    assert (sure.spec.no_guarantee, sure.spec.record.cutoffs["report"].cases) == ("", 260)
    assert liver_codes(sure) == ["8174", "8170"]


def test_rows_that_taught_cease_to_once_they_certify(model, filled, tmp_path):
    first = adapt(model, filled[:40], tmp_path, "first")
    second = adapt(first.model, filled[:40].assign(drawn="random"), tmp_path, "second")
    third = adapt(second.model, filled[:40], tmp_path, "third")
    assert (third.taught, third.audited, liver_codes(third.model)) == (0, 40, ["8170", "8170"])


def test_an_audit_may_stop_early_but_skipping_rows_costs_the_guarantee(model, filled, tmp_path):
    stopped, skipping = filled.copy(), filled.copy()
    stopped.loc[100:, TASKS], skipping.loc[40:118:2, TASKS] = "", ""
    done = adapt(model, stopped.sample(frac=1, random_state=0), tmp_path, "stopped")
    assert (done.no_guarantee, done.model.spec.record.cutoffs["report"].cases) == ("", 60)
    done = adapt(model, skipping, tmp_path, "skipping")
    assert done.no_guarantee.startswith("40 rows of its audit were skipped")
    assert done.model.spec.record == model.spec.record
    assert adapt(done.model, filled, tmp_path, "mended").no_guarantee == ""
    with pytest.raises(api.InputError, match="audit has empty rows"):
        api.calibrate(model.path, tmp_path / "skipping.csv", tmp_path / "other")
    assert adapt(model, filled.drop([50, 60]), tmp_path).no_guarantee.startswith("2 rows of its audit")
    filled.assign(site=filled.site.mask(filled.index == 119, "ask")).to_csv(tmp_path / "bad.csv", index=False)
    with pytest.raises(api.InputError, match="cannot do without its bad rows"):
        api.adapt(model.path, tmp_path / "bad.csv", tmp_path / "other", settings=api.ReadSettings(skip_bad=True))


def test_a_report_counts_once_with_a_note_in_its_text_or_in_a_renamed_file(model, filled, tmp_path):
    first = adapt(model, filled.assign(text=filled.text + " [see addendum]"), tmp_path, "noted")
    assert adapt(first.model, filled, tmp_path).repeated == 120
    first = adapt(model, bare := FEED[["text", *TASKS]][:10], tmp_path, "one")
    assert adapt(first.model, bare[::-1], tmp_path, "two").repeated == 10


def test_the_next_list_has_other_reports_and_never_replaces_a_filled_one(model, filled, lists, tmp_path):
    new, path = adapt(model, filled, tmp_path).model, tmp_path / "next.csv"
    path.write_text("a registrar's work")
    assert api.review(new.path, lists / "feed.csv", path, size=30, audit=30) == api.Reviewed(300, 30, 30)
    assert (tmp_path / "next.1.csv").read_text() == "a registrar's work"
    table = read_table(path)
    assert set(table[:30].report_id).isdisjoint(filled.report_id)
    assert set(table.report_id).isdisjoint(filled[40:].report_id)
    assert set(table[:30].query("laboratory == 'North' and suggested_site == 'C220'").suggested_histology) == {"8174"}


def test_any_text_stays_text_and_comes_back_whole(model, tmp_path):
    texts = ["=1+1 " + LIVER, "Fixed in formalin.\x0c\x01 " * 3500 + LIVER]
    feed = pd.DataFrame({"report_id": ["=A1", "007"], "text": texts})
    feed.to_csv(tmp_path / "feed.csv", index=False)
    api.review(model.path, tmp_path / "feed.csv", tmp_path / "a.xlsx", size=0, audit=5)
    sheet = (book := openpyxl.load_workbook(tmp_path / "a.xlsx")).active
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}
    for row in (2, 3):
        sheet.cell(row, [cell.value for cell in sheet[1]].index("histology") + 1).value = 8170
    book.save(tmp_path / "a.xlsx")
    done = api.adapt(model.path, tmp_path / "a.xlsx", tmp_path / "new")
    assert (done.gains[0].reports, done.gains[0].before) == (2, 1)
    assert adapt(done.model, feed.assign(histology="8170"), tmp_path, "again").repeated == 2


def test_bad_input_is_named_and_leaves_nothing(model, filled, lists, tmp_path):
    with pytest.raises(api.InputError, match="no report has a label"):
        api.adapt(model.path, lists / "a.xlsx", tmp_path / "new")
    with pytest.raises(api.InputError, match=r"line 3: histology .* is not an ICD-O-3"):
        adapt(model, filled.assign(histology=np.where(filled.index == 1, "ask", filled.histology)), tmp_path)
    assert not (tmp_path / "new").exists()
    for name, size, cause in (("a.xml", 1, r"\.xlsx or \.csv"), ("a.csv", 0, "not 0 for both")):
        with pytest.raises(api.InputError, match=cause):
            api.review(model.path, lists / "feed.csv", tmp_path / name, size=size)
    copy = shutil.copytree(adapt(model, filled, tmp_path).model.path, tmp_path / "copy")
    (copy / "local-labels.jsonl.gz").unlink()
    assert liver_codes(api.Model(copy)) == ["8174", "8170"]
    with pytest.raises(api.InputError, match="is missing or damaged"):
        adapt(api.Model(copy), filled, tmp_path, "other")

import logging

import pytest
from report_files import as_xml, put, read

from pathcoder import api
from pathcoder.ingest.joining import Joined
from pathcoder.runner.folder import RunFolder
from pathcoder.runner.start import corpus_path

LABELS = """registry,patient_id,tumor_id,report_id,site,histology,age,name
R1,001,01,,C509,8500/3,61,Placeholder
R2,001,01,,C341,8140/3,,
R1,002,01,,C619,8140/3,,
R1,002,02,,C187,8140/3,,
R1,003,01,,C649,8310/3,,
R1,003,02,,C649,8310/3,,
R1,004,01,A,C719,9440/3,,
R1,004,02,B.txt,C421,9835/3,,
R1,005,01,,C569,8441/3,,
R1,006,01,C,C739,8260/3,,
R1,007,01,,C259,8500/3,,
"""
#: A report's registry, patient, tumour, id and own site, and the site that it ends with.
CASES = [
    ("R1,001,1,,", "C509"),
    ("R2,001,,,", "C341"),
    (",001,,,", None),  # in two registries
    ("R3,001,,,", None),
    ("R1,002,02,,C189", "C187"),
    ("R1,002,,,", None),  # two tumours
    ("R1,002,03,,C189", "C189"),
    (",003,,,", "C649"),  # two tumours, coded alike
    (",,,A,", "C719"),
    (",004,,B,", "C421"),
    ("R1,004,01,D,", "C719"),
    ("R1,999,,A,", None),  # another patient's report
    ("R1,006,,E,", None),  # only another report is labelled
    ("R1,5,,,", None),
]


def test_labels_go_only_where_they_are_certain(tmp_path):
    text = "registry,patient_id,tumor_id,report_id,site,text\n" + "".join(f"{cells},words\n" for cells, _ in CASES)
    reports, labels = put(tmp_path / "a.csv", text), put(tmp_path / "labels.csv", LABELS)
    found = read(reports, labels=labels)
    assert [report["site"] for report in found] == [site for _, site in CASES]
    assert [found[0][name] for name in ("histology", "behavior", "age", "tumor_id")] == ["8500", "3", 61, "1"]
    assert [found[8][name] for name in ("registry", "patient_id", "tumor_id")] == ["R1", "004", "01"]

    corpus = api.prepare(reports, tmp_path / "c.h5", api.ReadSettings(labels=[labels]))
    expected = Joined(labels=11, unused=4, matched=7, overruled=1, unmatched=5, near=1, crossed=1, ambiguous=2)
    assert corpus.summary(100).joined == expected
    assert "name" not in corpus.column_names


def test_labels_from_xml_beside_their_text_files(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    put(tmp_path / "S1.txt", "words")
    labels = put(tmp_path / "codes.xml", as_xml([{"report_id": "S1", "site": "C509", "text": "an abstract"}]))
    [report] = read(tmp_path, labels=labels, registry="R9")
    assert (report["site"], report["registry"], report["text"]) == ("C509", "R9", "words")
    assert caplog.messages[-1] == "labels: 1 of 1 reports matched; 0 of 1 rows of labels were not used"


def test_an_id_may_end_like_a_text_file_on_both_sides(tmp_path):
    labels = put(tmp_path / "labels.csv", "report_id,site\nS1.txt,C509\n")
    assert read(put(tmp_path / "a.csv", "report_id,text\nS1.txt,a\n"), labels=labels)[0]["site"] == "C509"


def test_a_skipped_row_does_not_make_the_other_tumour_certain(tmp_path):
    labels = put(tmp_path / "labels.csv", "patient_id,site\n1,C509\n1,19\n2,C341\n")
    reports = put(tmp_path / "a.csv", "patient_id,text\n1,a\n2,b\n")
    assert [report["site"] for report in read(reports, labels=labels, skip_bad=True)] == [None, "C341"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("patient_id,site\n01,C509\n", "one row fits reports of two registries"),
        ("patient_id,site\n1,C509\n", "labels no report.*2 of those would match but for leading zeros"),
        ("chart,site\n01,C509\n", "no column is named 'report_id' or 'patient_id'"),
        ("patient_id,age\n01,50\n", "holds no codes; name their column with --column site="),
        ('{"registry": "R1", "patient_id": "01", "site": ""}', "holds no codes"),
        ("patient_id,site\n01,C509\n,C509\n", "line 3: has no report_id or patient_id"),
        ("patient_id,site\n01,19\n", "labels.csv, line 2: site '19' is ambiguous"),
    ],
)
def test_labels_that_cannot_be_joined(tmp_path, labels, message):
    reports = put(tmp_path / "a.csv", "registry,patient_id,text\nR1,01,a\nR2,01,b\n")
    with pytest.raises(api.InputError, match=message):
        read(reports, labels=put(tmp_path / "labels.csv", labels))


def test_tcgas_barcodes_join_its_two_files(tmp_path, shared_data):
    reports = "patient_filename,text\nTCGA-OR-A5J1.0a-1B,ICD-O-3 8370/1\nTCGA-OR-A5J2.2,b\nTCGA-02-2466.3,c\n"
    job = api.load_job("tcga-reports", [f"reports={tmp_path}/a.csv", f"read.labels={shared_data}/tcga/clinical.csv"])
    first, second, third = api.inspect(put(job.reports[0], reports), job.read)
    assert (first.patient_id, first.registry, first.age, first.text.split()) == ("TCGA-OR-A5J1", "OR", 58, ["ICD-O-3"])
    assert (first.site, first.histology, first.behavior, third.site) == ("C740", "8370", "1", "C719")
    assert first.extra[job.split.hold_out] == second.extra[job.split.hold_out] != third.extra[job.split.hold_out]
    with pytest.raises(api.InputError, match="line 2: has no barcode"):
        read(put(tmp_path / "b.csv", "patient_filename,text\nx,a\n"), tcga=True)


def test_a_jobs_corpus_follows_the_contents_of_its_folders_and_labels(tmp_path):
    def name(home, *overrides):
        return corpus_path(api.load_job(tmp_path / home / "job.toml", overrides), RunFolder(tmp_path / "run"))

    for home in ("here", "there"):
        put(tmp_path / home / "job.toml", 'reports = "texts"\n[read]\nlabels = "codes.csv"\ncolumn.site = "Where"\n')
        put(tmp_path / home / "texts" / "1.txt", "a")
        put(tmp_path / home / "codes.csv", "report_id,where\n1,C509\n")
    names = [name("here"), name("here", "read.mask_codes=true"), name("here", "read.column.text=Body")]
    assert name("there") == names[0]
    for path, content in (("codes.csv", "report_id,where\n1,C341\n"), ("texts/1.txt", "b"), ("texts/2.txt", "")):
        put(tmp_path / "here" / path, content)
        names.append(name("here"))
    (tmp_path / "here" / "texts" / "2.txt").rename(tmp_path / "here" / "texts" / "3.txt")
    assert len({*names, name("here")}) == 7
    with pytest.raises(api.InputError, match=r"read\.labels: applies as files of reports are read"):
        name("here", "corpus=c.h5")

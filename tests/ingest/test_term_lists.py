import os
import sys
from pathlib import Path

import pytest
from helpers import execute

from pathcoder.ingest.term_lists import read_terms, terms_for
from pathcoder.support.errors import InputError

EXPECTED = {"histology": [("8140", "Gland tumour, plain"), ("9540", "Sjögren growth")]}


def read(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "terms.csv").write_bytes(text.encode(encoding))
    return read_terms([path])


@pytest.mark.parametrize(
    "text",
    [
        '8140,"Gland tumour, plain"\n9540,Sjögren growth\n',
        '8140,3,"Gland tumour, plain",preferred\n9540,0,Sjögren growth,alternate',
        'ICD-O-3 code,Term\r\n8140/3,"Gland tumour, plain"\r\n\r\nM-9540/0, Sjögren  growth \r\n',
        "Term;Behavior;Code\nGland tumour, plain;malignant;8140\nSjögren growth;benign;9540.0\n",
        "2024 list\n\nid\tcode\tterm\n101\t8140\tGland tumour, plain\nid\tcode\tterm\n102\t9540\tSjögren growth\n",
        "8140|Gland tumour, plain\n9540|Sjögren growth\n9540|Sjögren growth\n9999|Unknown\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_layouts_and_encodings_agree(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == EXPECTED


def test_an_accent_may_end_the_file_and_a_bad_byte_is_refused(tmp_path):
    assert read(tmp_path, "8140,Café", "cp1252") == {"histology": [("8140", "Café")]}
    (tmp_path / "terms.csv").write_bytes("9540,Sjögren\n".encode() + b"8140,Caf\xe9\n")
    with pytest.raises(InputError, match="line 2: is not utf-8 text; save it as UTF-8"):
        read_terms([tmp_path / "terms.csv"])


def test_codes_tell_the_kind_and_sites_serve_two_tasks(tmp_path):
    terms = read(tmp_path, "C50.1,Middle\nc50,Whole\n8500,Growth\n")
    assert terms_for("subsite", terms) == [("C501", "Middle")]
    assert terms_for("site", terms) == [("C50", "Whole"), ("C50", "Middle")]
    assert terms_for("histology", terms) == [("8500", "Growth")]
    assert terms_for("laterality", terms) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "is empty"),
        ("code,term\n", "line 1: has no ICD-O-3 codes"),
        ("8140,3\n8500,3\n", "line 1: has no ICD-O-3 codes with terms"),
        ("8140,preferred\n8500,preferred\n8520,preferred\n", "line 1: has no ICD-O-3 codes with terms"),
        ("81400000,One\n8140,Two\n", "line 1: the code is not an ICD-O-3 histology"),
        ("C509,One\n19,Two\n", "line 2: the code is ambiguous"),
        ("8140,One\n8500,Two, three\n", "line 2: has 3 cells, others 2; put the term in quotes"),
        ("code,term\n8500,Two, three\n", "line 2: has 3 cells"),
        ("8140,One\n,Two\n", "line 2: lacks a code or a term"),
        ('8140,One\n8500,"Two\n8520,Three\n', "line 2: a quoted cell never ends"),
        ('8140,One\n8500,"Two" more\n', "line 2: a quote is out of place"),
        ("PK\x03\x04\0\0\0\x01\x02", "is not a table of text"),
    ],
)
def test_a_bad_list_is_refused_by_line(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"terms\.csv.*{message}"):
        read(tmp_path, text)


def test_seer_lists_are_read_as_they_are():
    paths = sorted(Path(os.environ.get("PATHCODER_DATA", "unset"), "terms").glob("*.csv"))
    if not paths:
        pytest.skip("PATHCODER_DATA does not name a folder with terms/*.csv")
    terms = read_terms(paths)
    assert len(terms["site"]) == 330
    assert len(terms["histology"]) > 7500
    assert not {"preferred", "alternate"} & {name for _, name in terms["histology"]}


def test_settings_and_reader_import_nothing_slow():
    modules = "pathcoder.ingest.term_lists, pathcoder.learners.blend.model, pathcoder.learners.linear.svm"
    slow = "{'numba', 'scipy', 'sklearn', 'tensorflow'} & set(sys.modules)"
    execute(sys.executable, "-c", f"import sys, {modules}; assert not {slow}")

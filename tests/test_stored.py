"""What each release stored must open in this one. An archive in `stored/` is never changed or removed.

Each is a small run folder on synthetic reports, with its corpus, and with the scores and predictions it reported.
"""

import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from pathcoder import api
from pathcoder.study.folder import RunFolder


@pytest.fixture(params=["run-1.tar.xz"])
def run(request, tmp_path):
    with tarfile.open(Path(__file__).with_name("stored") / request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "run"


@pytest.mark.parametrize("source", ["results", "members"])
def test_it_reports_what_it_did(run, source):
    paths = [run / "tables" / name for name in ("scores.csv", "predictions.csv.gz")]
    before = [pd.read_csv(path) for path in paths]
    shutil.rmtree(run / "tables")
    if source == "members":
        shutil.rmtree(run / "results")
    api.report(run, predictions=True)
    for path, table in zip(paths, before, strict=True):
        pd.testing.assert_frame_equal(pd.read_csv(path)[table.columns], table)
    assert api.status(run).done


def test_its_corpus_opens_and_its_networks_still_count(run):
    corpus = api.Corpus(next(run.glob("corpora/*")))
    assert (len(corpus), corpus.column("registry").values) == (400, ["R1", "R2"])
    assert [corpus.words[word] for word in corpus.tokens[:2]] == ["synthetic", "report"]
    job = RunFolder(run).read_manifest().job.model_copy(update={"synthetic": None, "corpus": corpus.path})
    outlook = api.plan(job, run)
    assert (len(outlook.members), outlook.missing) == (5, [])

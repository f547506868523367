"""What each release stored must open in this one. An archive in `stored/` is never changed or removed.

Each is a small run folder on synthetic reports, with its corpus, and with the scores and predictions it reported.
`deploy-2` also has a saved model with the codes that it gave, and a run that was stopped in mid-epoch.
`run-3` has members with full outputs, and one with only the likeliest classes.
"""

import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from pathcoder import api
from pathcoder.runner.events import read_events
from pathcoder.runner.folder import RunFolder


def unpack(name, folder):
    with tarfile.open(Path(__file__).with_name("stored") / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "run"


@pytest.mark.parametrize("source", ["results", "members"])
@pytest.mark.parametrize("name", ["run-1", "deploy-2", "run-3"])
def test_it_reports_what_it_did(name, source, tmp_path):
    run = unpack(name, tmp_path)
    paths = [run / "tables" / name for name in ("scores.csv", "predictions.csv.gz")]
    before = [pd.read_csv(path) for path in paths]
    shutil.rmtree(run / "tables")
    if source == "members":
        shutil.rmtree(run / "results")
    api.report(run, predictions=True)
    for path, table in zip(paths, before, strict=True):
        pd.testing.assert_frame_equal(pd.read_csv(path)[table.columns], table)
    assert api.status(run).done


def test_its_corpus_opens_and_its_networks_still_count(tmp_path):
    run = unpack("run-1", tmp_path)
    corpus = api.Corpus(next(run.glob("corpora/*")))
    assert (len(corpus), corpus.column("registry").values) == (400, ["R1", "R2"])
    assert [corpus.words[word] for word in corpus.tokens[:2]] == ["synthetic", "report"]
    job = RunFolder(run).read_manifest().job.model_copy(update={"synthetic": None, "corpus": corpus.path})
    outlook = api.plan(job, run)
    assert (len(outlook.members), outlook.missing) == (5, [])


def test_results_without_confidences_are_gathered_again_or_reported_as_they_are(tmp_path):
    assert "abstention" in api.report(unpack("run-1", tmp_path / "a")).names
    run = unpack("run-1", tmp_path / "b")
    shutil.rmtree(run / "members")
    assert {"scores", "abstention"} & set(api.report(run).names) == {"scores"}


def test_a_model_gives_the_codes_that_it_did(tmp_path):
    api.predict(unpack("deploy-2", tmp_path) / "model", tmp_path / "reports.csv", tmp_path / "now.csv", top=2)
    now, then = (pd.read_csv(tmp_path / name) for name in ("now.csv", "codes.csv"))
    pd.testing.assert_frame_equal(now[then.columns], then, atol=5e-3)


def test_a_checkpoint_resumes(tmp_path):
    stopped = unpack("deploy-2", tmp_path).with_name("stopped")
    api.run(RunFolder(stopped).read_manifest().job, stopped, until="train")
    assert [event["step"] for event in read_events(stopped / "events.jsonl") if event["event"] == "resumed"] == [2]

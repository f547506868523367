import shutil

import pandas as pd
import pytest

from pathcoder import api
from pathcoder.study.folder import RunFolder


def test_the_summary_is_the_mean_over_folds_and_says_synthetic(reference_run):
    scores, summary = (pd.read_csv(reference_run / "tables" / name) for name in ("scores.csv", "summary.csv"))
    markdown = (reference_run / "tables" / "summary.md").read_text()
    assert len(summary) == 2 * 3 * 2
    for row in summary.itertuples():
        folds = scores.query("task == @row.task and method == @row.method and split == @row.split")
        assert (row.folds, row.macro_f1) == pytest.approx((2, folds["macro_f1"].mean()))
        assert f"{row.micro_f1:.3f} | {row.macro_f1:.3f}" in markdown
    assert markdown.startswith("Synthetic reports")
    assert scores["synthetic"].all()
    assert summary["synthetic"].all()


def test_an_unfinished_run_marks_what_is_missing(finished_run):
    folder = RunFolder(finished_run)
    for member in folder.read_manifest().plan.members:
        if member.index == 1 and (member.task == "subsite" or member.fold == "R1"):
            folder.member(member.name).unlink()
    shutil.rmtree(finished_run / "results")
    with pytest.raises(api.InputError, match="no results yet"):
        api.report(finished_run)

    assert api.gather(finished_run) == 6
    cells = {(task, method): figures for task, method, *figures in api.report(finished_run).grid()}
    assert all("folds" not in cell for cell in cells["histology", "cnn"])
    assert all(cell.endswith("(1 of 2 folds)") for cell in cells["histology", "vote"])
    assert cells["subsite", "average"] == ["missing"] * 4
    status = api.status(finished_run)
    assert (status.done, status.members_done, status.results_done) == (False, 5, 6)
    assert status.seconds_left > 0

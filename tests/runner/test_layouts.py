"""The same study under real MPI and Horovod."""

import os

import pandas as pd
import pytest
from helpers import BIN, ROOT, contents, execute, losses, pathcoder, started, tables


def test_three_ranks_give_the_tables_of_one(tiny_job, reference_run, tmp_path):
    done = pathcoder("run", tiny_job, "--out", tmp_path, "--threads", 1, "--predictions", ranks=3)
    assert tables(tmp_path) == tables(reference_run)
    assert losses(tmp_path) == losses(reference_run)
    assert len(started(tmp_path)) == 20
    assert {event["rank"] for event in started(tmp_path)} == {0, 1, 2}
    assert done.stdout.count("OOD micro F1") == 1


def test_more_threads_give_the_same_members(tiny_job, reference_run, tmp_path):
    pathcoder(
        "run", tiny_job, "--out", tmp_path, "--threads=3", "--set=folds=R1", "--set=tasks=subsite", "--until=train"
    )
    assert len(started(tmp_path)) == 5
    assert losses(tmp_path).items() <= losses(reference_run).items()
    for path in tmp_path.glob("members/*"):
        assert contents(path) == contents(reference_run / "members" / path.name)


def test_the_local_launcher_uses_every_core(tiny_job, reference_run, tmp_path):
    if BIN != ROOT / ".venv" / "bin":
        pytest.skip("launch/local.sh uses .venv, and the tests are running in another environment")
    done = execute(ROOT / "launch" / "local.sh", tiny_job, "--predictions", cwd=tmp_path)
    assert tables(tmp_path / "runs" / "tiny") == tables(reference_run)
    assert f"on {len(os.sched_getaffinity(0))} rank" in done.stderr
    assert done.stdout.startswith("Synthetic reports")


def test_bad_input_under_mpi_is_one_line(tiny_job, tmp_path):
    done = pathcoder("run", tiny_job, "--out", tmp_path / "run", "--set", "folds=R9", ranks=3, status=2)
    [line] = done.stderr.splitlines()
    assert "no fold 'R9'" in line
    assert not (tmp_path / "run").exists()


def assert_trained_in_groups(folder, reference_run, leaders):
    """Sums are taken in another order, so only the first epoch is held to the lone rank's."""
    assert losses(folder, first=True) == pytest.approx(losses(reference_run, first=True), abs=1e-3)
    assert {event["rank"] for event in started(folder)} == leaders
    ours, alone = (pd.read_csv(run / "tables" / "scores.csv") for run in (folder, reference_run))
    assert ours["n"].tolist() == alone["n"].tolist()
    assert ours["micro_f1"].mean() == pytest.approx(alone["micro_f1"].mean(), abs=0.03)


@pytest.mark.horovod
def test_two_groups_of_two(tiny_job, reference_run, tmp_path):
    pathcoder("run", tiny_job, "--out", tmp_path, "--group-size", 2, ranks=4)
    assert_trained_in_groups(tmp_path, reference_run, leaders={0, 2})


@pytest.mark.horovod
def test_groups_must_divide_the_ranks(tiny_job, tmp_path):
    [line] = pathcoder("run", tiny_job, "--out", tmp_path, "--group-size", 3, ranks=2, status=2).stderr.splitlines()
    assert "does not divide" in line

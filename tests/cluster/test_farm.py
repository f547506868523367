import json
import os
import sys
from pathlib import Path

import pytest
from helpers import execute, pathcoder

PROGRAM = Path(__file__).with_name("farm_program.py")
ORDER = [1, 5, 3, 6, 7, 2, 4, 0]


def farmed(tmp_path, ranks, team_size=1, scenario="plain"):
    return json.loads(execute(sys.executable, PROGRAM, team_size, scenario, tmp_path, ranks=ranks).stdout)


def test_a_lone_process_goes_in_order(tmp_path):
    assert [note["task"] for note in farmed(tmp_path, None)] == ORDER


def test_rank_0_works_and_still_serves_the_others(tmp_path):
    """Rank 0's first task lasts until the other ranks have been handed all the rest."""
    notes = farmed(tmp_path, 3, scenario="slow")
    assert sorted(note["task"] for note in notes) == list(range(8))
    by_rank = [[note["task"] for note in notes if note["team"] == [rank]] for rank in range(3)]
    assert len(by_rank[0]) == 1
    assert {tasks[0] for tasks in by_rank} == set(ORDER[:3])
    assert all(tasks == sorted(tasks, key=ORDER.index) for tasks in by_rank)


@pytest.mark.parametrize("size", [2, 4])
def test_a_team_works_on_one_task(tmp_path, size):
    notes = farmed(tmp_path, 4, size)
    assert sorted(note["task"] for note in notes) == list(range(8))
    assert {note["team"][0] for note in notes} == set(range(0, 4, size))
    assert all(note["tasks"] == [note["task"]] * size for note in notes)


def test_one_ranks_alarm_stops_every_team(tmp_path):
    assert len(farmed(tmp_path, 6, 2, "alarm")) == 3


def test_an_exception_on_one_rank_ends_the_job(tmp_path):
    assert "one rank fails" in execute(sys.executable, PROGRAM, 1, "raise", tmp_path, ranks=3, status=1).stderr


def test_a_launcher_that_mpi_does_not_see_is_refused(tmp_path):
    environment = os.environ | {"SLURM_STEP_NUM_TASKS": "4"}
    done = pathcoder("run", "demo", "--out", tmp_path / "run", env=environment, status=2)
    assert "started 4 ranks but MPI sees 1" in done.stderr
    assert not (tmp_path / "run").exists()

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from pathcoder.cluster import lease as leases
from pathcoder.cluster.lease import Lease, is_leased


def test_each_lock_goes_to_exactly_one_of_many_jobs(tmp_path):
    with Lease(tmp_path) as a, Lease(tmp_path) as b, Lease(tmp_path) as c, ThreadPoolExecutor(3) as pool:
        taken = pool.map(lambda lease: [number for number in range(60) if lease.take(f"task-{number}")], (a, b, c))
        assert sorted(number for numbers in taken for number in numbers) == list(range(60))
    assert not list(tmp_path.iterdir())


def test_a_killed_job_on_this_node_holds_nothing(tmp_path):
    program = "import pathlib, sys; from pathcoder.cluster.lease import Lease\n"
    program += "with Lease(pathlib.Path(sys.argv[1])) as lease: print(lease.take('x'), flush=True); input()"
    with (
        subprocess.Popen([sys.executable, "-c", program, tmp_path], stdin=-1, stdout=-1) as job,
        Lease(tmp_path) as ours,
    ):
        assert job.stdout.readline() == b"True\n"
        assert not ours.take("x")
        job.kill()
        job.wait()
        assert ours.take("x")
    assert not list(tmp_path.iterdir())


def test_another_nodes_lease_lapses_unless_it_is_touched(tmp_path, monkeypatch):
    theirs = tmp_path / "lease.other"
    theirs.write_bytes(b"another-node")
    os.link(theirs, tmp_path / "x.other")
    with Lease(tmp_path) as ours:
        assert not ours.take("x")
        os.utime(theirs, (0, time.time() - leases.LAPSE_SECONDS - 10))
        assert ours.take("x")
    assert not is_leased(tmp_path)


def test_a_living_lease_is_touched(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "_BEAT_SECONDS", 0.01)
    with Lease(tmp_path):
        [path] = tmp_path.iterdir()
        os.utime(path, (0, 0))
        while not path.stat().st_mtime:
            time.sleep(0.01)
        assert is_leased(tmp_path)


@pytest.mark.parametrize("alive", [True, False])
def test_a_new_job_waits_to_see_whether_another_nodes_lease_is_alive(tmp_path, alive):
    theirs = tmp_path / "lease.other"
    theirs.write_bytes(b"another-node")
    with Lease(tmp_path) as ours, ThreadPoolExecutor() as pool:
        settled = pool.submit(ours.settle, lambda: None)
        assert not wait([settled], timeout=0.5).done
        os.utime(theirs, (0, time.time() + (1 if alive else -1000)))
        settled.result()
        assert ours.others("lease") == alive


def test_a_lease_lives_though_its_modification_time_lags(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "_node", lambda: b"another-node")
    with Lease(tmp_path) as theirs:
        assert theirs.take("x")
        monkeypatch.undo()
        os.utime(next(tmp_path.glob("lease.*")), (0, 0))
        with Lease(tmp_path) as ours:
            assert not ours.take("x")


def test_a_lease_that_was_taken_for_dead_gets_its_locks_back(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "_BEAT_SECONDS", 0.01)
    with Lease(tmp_path) as stalled:
        assert stalled.take("x")
        for path in list(tmp_path.iterdir()):
            path.unlink(missing_ok=True)
        while not list(tmp_path.glob("x.*")):
            time.sleep(0.01)
        with Lease(tmp_path) as other:
            assert not other.take("x")

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, execute

from pathcoder.api import InputError, run


@pytest.fixture(scope="module", params=[(4, 2), (3, 3)], ids=["two groups of 2", "one group of 3"])
def groups(request, tmp_path_factory):
    """What each rank saved, by group."""
    (ranks, size), folder = request.param, tmp_path_factory.mktemp("horovod")
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    execute(sys.executable, Path(__file__).with_name("horovod_program.py"), size, folder, ranks=ranks, env=environment)
    saved = [dict(np.load(folder / f"{rank}.npz")) for rank in range(ranks)]
    return [saved[first : first + size] for first in range(0, ranks, size)]


@pytest.mark.horovod
@pytest.mark.parametrize(
    ("stage", "tolerance"),
    [("gradients of 15", 1e-6), ("gradients of 1", 1e-6), ("three steps", 1e-5), ("outputs", 1e-5)],
)
def test_a_group_computes_what_one_rank_does(groups, stage, tolerance):
    for first, *_ in groups:
        keys = [key for key in first if key.startswith(f"group/{stage}/")]
        assert keys
        for key in keys:
            assert first[key].any()
            np.testing.assert_allclose(first[key], first[key.replace("group", "alone")], atol=tolerance, err_msg=key)


@pytest.mark.horovod
def test_replicas_stay_equal_and_groups_apart(groups):
    for first, *others in groups:
        for other in others:
            np.testing.assert_equal(other, first)
    assert len({group[0]["group/fitted/filters"].tobytes() for group in groups}) == len(groups)


def test_without_horovod_the_error_says_how_to_build_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "horovod", None)
    with pytest.raises(InputError, match=r"not installed.*env/build-horovod\.sh"):
        run("demo", tmp_path / "run", group_size=2)
    assert not (tmp_path / "run").exists()

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, built_once, execute

from pathcoder.api import InputError
from pathcoder.runner.options import RunOptions


@pytest.fixture(scope="module", params=[(4, 2), (3, 3)], ids=["two groups of 2", "one group of 3"])
def groups(request, tmp_path_factory):
    """What each rank saved, by group."""

    def build(folder):
        environment = os.environ | {"PYTHONPATH": f"{ROOT / 'tests'}:{os.environ['PYTHONPATH']}"}
        execute(sys.executable, Path(__file__).with_name("horovod_program.py"), folder, 2, 3, ranks=4, env=environment)

    (ranks, size), folder = request.param, built_once(tmp_path_factory, "horovod", build)
    saved = [dict(np.load(folder / f"{size}-{rank}.npz")) for rank in range(ranks)]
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


def test_without_horovod_the_error_says_how_to_build_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "horovod", None)
    with pytest.raises(InputError, match=r"not installed.*env/build-horovod\.sh"):
        RunOptions(group_size=2).check(SimpleNamespace(size=2))

"""Each public function documents its parameters, and has an example that works."""

import doctest
import inspect
import os
import re
import shutil

import pytest
from helpers import read_table

from pathcoder import api

PUBLIC = {name: own for name in api.__all__ if inspect.isfunction(own := getattr(api, name))}
PUBLIC |= {"Model.code": api.Model.code, "Classifier": api.Classifier}


@pytest.mark.parametrize("name", PUBLIC)
def test_its_example(name, home, tiny_job, reference_run, tmp_path, monkeypatch):
    text = inspect.getdoc(PUBLIC[name])
    described = re.findall(r"\w+", " ".join(re.findall(r"^(.*) : ", text, re.M)))
    assert set(inspect.signature(PUBLIC[name]).parameters) - {"self"} <= set(described)
    read_table(shutil.copy(home / "reports.csv", tmp_path))[:100].to_csv(tmp_path / "sample.csv", index=False)
    shutil.copytree(home / "run" / "model", tmp_path / "model")
    shutil.copytree(reference_run, tmp_path / "runs" / "study")
    shutil.copy(tiny_job, tmp_path / "job.toml")
    monkeypatch.chdir(tmp_path)
    example, cores = doctest.DocTestParser().get_doctest(text, {"api": api}, name, None, 0), os.sched_getaffinity(0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, bool(attempted), os.sched_getaffinity(0)) == (0, True, cores)

"""`benchmarks/gpu_run.py` on the CPU, at a small size."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from gpu_case import Case
from gpu_store import FOLDER, STEPS, store
from helpers import ROOT

#: Apart from the other packages, since TensorFlow would import it at every start.
JAX = Path(sys.prefix, "jax")
SMALL = Case(vocabulary=300, classes=5, embedding=8, filters=8, batch=8, median_tokens=20, max_tokens=50)


def gpu_run(folder, *names):
    command = [sys.executable, ROOT / "benchmarks" / "gpu_run.py", "--steps", folder, "--seconds", "0", *names]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONPATH": str(JAX)}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def test_the_exported_steps_pass_and_a_wrong_gradient_fails(tmp_path):
    if not JAX.is_dir():
        (pytest.fail if os.environ.get("PATHCODER_REQUIRE_ALL") else pytest.skip)("JAX is not installed; see .ci/run")
    store(SMALL, tmp_path)
    done = gpu_run(tmp_path)
    assert (done.returncode, done.stdout.count(" ok\n")) == (0, len(STEPS)), done.stderr
    assert "times as fast as plain" in done.stdout

    stored = json.loads((tmp_path / "steps.json").read_text())
    stored["expected"]["gradients"]["filters"] = [1.01 * value for value in stored["expected"]["gradients"]["filters"]]
    stored["expected"]["losses"][1] *= 1.01
    (tmp_path / "steps.json").write_text(json.dumps(stored))
    done = gpu_run(tmp_path, "float32", "plain")
    assert done.returncode == 1
    assert "float32: the gradient of filters is off" in done.stderr
    assert "float32: the loss after Adam's step is off" in done.stderr
    assert "plain:" not in done.stderr, "Keras's Adam moves the embedding differently"


def test_the_stored_steps_are_of_the_published_size():
    stored = json.loads((FOLDER / "steps.json").read_text())
    assert stored["case"] == json.loads(json.dumps(asdict(Case())))
    assert {path.name for path in FOLDER.glob("*.gz")} == {f"{name}.mlir.gz" for name in STEPS}

"""Write what `gpu_run.py` runs: the steps as StableHLO, and the CPU kernel's results, which they must match.

    .venv/bin/python benchmarks/gpu_store.py

Run it after a change to the GPU kernel, the network or Adam, and commit `benchmarks/gpu_steps/`.
"""

import gzip
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from gpu_case import Case, sketch
from gpu_programs import Program, our_step, plain_step

from pathcoder.corpus.vocabulary import RESERVED, Vocabulary
from pathcoder.nn.adam import Adam
from pathcoder.nn.batch import Texts
from pathcoder.nn.bench.workload import Workload
from pathcoder.nn.convpool import tap_ranges
from pathcoder.nn.kernel_cpu import CpuKernel
from pathcoder.nn.settings import ModelSettings, Precision, TrainSettings
from pathcoder.nn.textcnn import TextCNN

FOLDER = Path(__file__).with_name("gpu_steps")
STEPS = {"float32": (our_step, "float32"), "float16": (our_step, "float16"), "plain": (plain_step, "float32")}
#: As a share of the responses' spread. It is some ten times what float16 rounds them by.
_CLOSE = 0.005


def workload(case: Case, precision: Precision = "float32") -> Workload:
    model = ModelSettings(
        embedding=case.embedding, filters=case.filters, widths=case.widths, max_tokens=case.max_tokens
    )
    train = TrainSettings(batch=case.batch, precision=precision)
    return Workload(model=model, train=train, vocabulary=case.vocabulary, classes=case.classes)


def texts(case: Case) -> Texts:
    words, offsets = case.vocabulary - RESERVED, np.cumsum([0, *map(len, case.reports)])
    return Texts(np.concatenate(case.reports) - RESERVED, offsets, Vocabulary(np.arange(words), words))


def close_units(case: Case) -> list[int]:
    """The kept units whose best window only just beats another, or ReLU's zero.

    There a device's rounding could choose the other, which moves the gradient by more than a real fault might.
    With these dropped, the check can be tight.
    """
    weights, close = case.weights, []
    biases = np.split(weights["filter_bias"], len(case.widths))
    for report in case.reports:
        words, tokens = np.unique(np.pad(report, (0, max(case.widths))), return_inverse=True)
        table = weights["embedding"][words] @ weights["filters"].transpose(0, 2, 1)
        for taps, bias in zip(tap_ranges(case.widths), biases, strict=True):
            windows = np.unique(np.lib.stride_tricks.sliding_window_view(tokens, len(taps)), axis=0)
            responses = sum(table[tap][windows[:, k]] for k, tap in enumerate(taps))
            second, best = np.partition(np.vstack([responses, -bias]), -2, axis=0)[-2:]
            close.append(best - second < _CLOSE * responses.std())
    return np.flatnonzero(np.concatenate(close) * case.keep([]).ravel()).tolist()


def expected(case: Case, close: list[int]) -> dict[str, Any]:
    """The loss before and after a step of the CPU kernel, which shares no code with the GPU's, and its gradients."""
    settings, rows = workload(case), np.arange(case.batch)
    model = TextCNN.from_weights(settings.model, case.weights, CpuKernel(1))
    shares = np.full((case.batch, 1), 1 / case.batch)
    feed = model.feed(texts(case), rows, case.labels[:, None], shares, case.keep(close))
    first = model.gradients(feed)
    gradients = {name: np.asarray(value) for name, value in first.weights.items()}
    gradients["embedding"] = np.zeros_like(case.weights["embedding"])
    gradients["embedding"][first.words] = first.weights["embedding"]
    sketches = {name: sketch(name, value) for name, value in case.with_branches(gradients).items()}
    Adam(model.variables, settings.train).apply(first)
    return {
        "losses": [float(first.loss), float(model.gradients(feed).loss)],
        "gradients": {name: [float(f"{value:.7g}") for value in values] for name, values in sketches.items()},
    }


def program(case: Case, name: str) -> Program:
    build, precision = STEPS[name]
    return build(workload(case, precision), texts(case), np.arange(case.batch))


def store(case: Case, folder: Path) -> None:
    """Products are in full float32, as on a V100 and as `claim_device` has them on any GPU."""
    tf.config.experimental.enable_tensor_float_32_execution(False)
    folder.mkdir(exist_ok=True)
    close, programs = close_units(case), {}
    for name, (_, precision) in STEPS.items():
        step = program(case, name)
        (folder / f"{name}.mlir.gz").write_bytes(gzip.compress(step.stablehlo.encode(), mtime=0))
        programs[name] = {"precision": precision, "arguments": step.arguments, "updated": step.updated}
    stored = {"tensorflow": tf.__version__, "case": asdict(case), "programs": programs}
    stored |= {"close": close, "expected": expected(case, close)}
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
    (folder / "steps.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    store(Case(), FOLDER)

"""Run our exported training step and plain Keras's on the device that JAX finds. Check both, and print their times.

    python benchmarks/gpu_run.py [--steps FOLDER] [--seconds S] [NAME ...]

It needs only JAX and NumPy, and exits with 1 if a step's results are not the CPU kernel's. `gpu_store.py` writes the
folder. The inputs are on the device before the clock starts, and each step is waited for, as in training.
"""

import argparse
import gzip
import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from gpu_case import Arrays, Case, sketch
from jax.extend.backend import get_backend

#: After one step from zero, Adam's first moment is this share of the gradient.
FIRST_MOMENT = 0.1
#: The largest relative errors that pass, of a loss and of a gradient.
LIMITS = {"float32": (2e-5, 1e-4), "float16": (1e-4, 5e-3)}
SECOND_LOSS = "loss after Adam's step"


class Step:
    """A compiled program and its arguments on the device. Each call updates the weights and Adam's moments there."""

    def __init__(self, text: str, program: dict[str, Any], arrays: Arrays) -> None:
        client, device = get_backend(), jax.devices()[0]
        if hasattr(client, "compile_and_load"):
            self._executable = client.compile_and_load(text, [device])
        else:  # before JAX 0.6.1
            self._executable = client.compile(text)
        self._updated, self.values = program["updated"], {}
        for name, (dtype, shape, fill) in program["arguments"].items():
            value = np.full(shape, fill, dtype)
            if name in arrays:
                value.reshape(-1)[: arrays[name].size] = arrays[name].reshape(-1)
            if name == "offsets":
                value[-1] = program["arguments"]["tokens"][1][0]  # the last report takes the pads that fill the batch
            self.values[name] = jax.device_put(value, device).copy()  # on a CPU it would be NumPy's own memory

    def __call__(self) -> float:
        loss, *updated = jax.block_until_ready(self._executable.execute(list(self.values.values())))
        self.values |= zip(self._updated, updated, strict=True)
        return float(loss)


def relative_error(found: Any, expected: Any) -> float:
    return float(np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(expected))


def run(step: Step, expected: dict[str, Any], seconds: float) -> tuple[dict[str, float], dict[str, float], list[float]]:
    """The errors of the first two losses and of the first gradients, and the time of each step after the first."""
    losses, gradients, times = [step()], {}, []
    for name, values in expected["gradients"].items():
        if f"mean.{name}" in step.values:
            found = sketch(name, np.array(step.values[f"mean.{name}"])) / FIRST_MOMENT
            gradients[f"gradient of {name}"] = relative_error(found, values)
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        losses.append(step())
        times.append(time.perf_counter() - start)
    names = "loss", SECOND_LOSS
    return dict(zip(names, map(relative_error, losses, expected["losses"]), strict=True)), gradients, times


def main(folder: Path, names: list[str], seconds: float) -> int:
    stored, device = json.loads((folder / "steps.json").read_text()), jax.devices()[0]
    if unknown := set(names) - set(stored["programs"]):
        sys.exit(f"{folder} has no step {min(unknown)}; choose from {', '.join(stored['programs'])}")
    jax.config.update("jax_enable_x64", True)  # Keras counts its steps in 64 bits
    case, medians, wrong = Case(**stored["case"]), {}, []
    arrays = case.with_branches(case.weights) | case.batch_arrays() | {"keep": case.keep(stored["close"])}
    print(f"{device.device_kind} ({device.platform}), JAX {jax.__version__}; batches of {case.batch} reports")
    if device.platform == "cpu":
        print("JAX found no GPU, so these times say nothing of one.")
    print(f"\n{'step':<9}{'median ms':>11}{'least ms':>11}{'steps':>7}{'loss error':>12}{'gradient error':>16}  check")
    for name in names or stored["programs"]:
        program, text = stored["programs"][name], gzip.decompress((folder / f"{name}.mlir.gz").read_bytes()).decode()
        losses, gradients, times = run(Step(text, program, arrays), stored["expected"], seconds)
        if name == "plain":
            # Keras takes another step on the embedding: it trains the pad's row, and its Adam squares the gradient
            # of each token before it adds up those of a word.
            del losses[SECOND_LOSS]
        failed = [
            f"{name}: the {what} is off by {error:.1e} of its size, where {limit:.0e} would pass"
            for errors, limit in zip((losses, gradients), LIMITS[program["precision"]], strict=True)
            for what, error in errors.items()
            if not error <= limit  # nor does NaN pass
        ]
        medians[name], wrong = statistics.median(times), wrong + failed
        print(
            f"{name:<9}{1000 * medians[name]:>11.2f}{1000 * min(times):>11.2f}{len(times):>7}"
            f"{np.max([*losses.values()]):>12.1e}{np.max([*gradients.values()]):>16.1e}  {'FAILS' if failed else 'ok'}",
            flush=True,
        )
    if wrong:
        print("", *wrong, sep="\n", file=sys.stderr)
    elif plain := medians.pop("plain", None):
        print("", *(f"{name} is {plain / ours:.1f} times as fast as plain" for name, ours in medians.items()), sep="\n")
    return int(bool(wrong))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="float32, float16 or plain; by default all")
    parser.add_argument("--steps", type=Path, default=Path(__file__).with_name("gpu_steps"), metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=3.0, help="how long to time each for")
    given = parser.parse_args()
    sys.exit(main(given.steps, given.names, given.seconds))

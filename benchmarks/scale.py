"""Time and private memory of the commands, on synthetic reports of the published shape. It needs Linux.

    python benchmarks/scale.py FOLDER --reports 200000 --reports 2000000 [--stage prepare]...

With no `--stage` it does those that FOLDER has no figure for yet. Two million reports need 32 GB of disk.
"""

import json
import shutil
from collections.abc import Callable
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scale_members import generate_members
from scale_meter import Cost, between, measure, watch

from pathcoder.cli.text import print_grid
from pathcoder.corpus.store import Corpus
from pathcoder.runner.events import read_events
from pathcoder.runner.folder import RunFolder
from pathcoder.support.errors import suggest
from pathcoder.support.files import atomic_text

JOB = Path(__file__).parent.parent / "jobs" / "imbalance.toml"
SHAPE = "--tokens", 700, "--words", 300_000, "--histologies", 645, "--subsites", 327, "--registries", 7
_SHORT = Path(__file__).with_name("scale_short.py")
_ALONE = "cnn,weighted,two-phase,two-phase-weighted,undersample-50,undersample-90,undersample-95"


class Scale:
    """The stages at one size. Each makes what it needs, off the clock."""

    def __init__(self, folder: Path, reports: int) -> None:
        self.reports, self._folder = reports, folder.absolute() / str(reports)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._csv, self._corpus = self._folder / "reports.csv", self._folder / "corpus.h5"
        self._record = self._folder / "costs.json"
        found = json.loads(self._record.read_text()) if self._record.exists() else {}
        self.costs = {stage: Cost(*cost) for stage, cost in found.items()}

    def do(self, stage: str) -> None:
        """A stage that has steps gets a figure for each, as `STAGE: STEP`."""
        found = STAGES[stage](self)
        steps = {stage: found} if isinstance(found, Cost) else {f"{stage}: {step}": it for step, it in found.items()}
        self.costs |= steps
        with atomic_text(self._record) as stream:
            json.dump(self.costs, stream)

    def has(self, stage: str) -> bool:
        return any(name.partition(":")[0] == stage for name in self.costs)

    def prepare(self) -> Cost:
        if not self._csv.exists():
            measure(self._log("synth"), "synth", "--reports", self.reports, *SHAPE, "-o", self._csv)
        self._corpus.unlink(missing_ok=True)
        return measure(self._log("prepare"), "prepare", self._csv, "-o", self._corpus)

    def plan(self) -> Cost:
        """The whole published study."""
        return measure(self._log("plan"), "plan", *self._job(self._folder / "none"))

    def start(self) -> Cost:
        """The whole study, to the end of its first step, which is when a checkpoint begins to be written."""
        run = self._emptied("start")
        checkpoints = RunFolder(run).checkpoint("any").parent
        command = "run", *self._job(run), "--checkpoint-every", 0
        cost = measure(self._log("start"), *command, until=lambda: any(checkpoints.glob(".*")))
        shutil.rmtree(run)
        return cost

    def member(self) -> Cost:
        """One network through two epochs and all its outputs. It has the published embedding, which is 99% of the
        weights; few filters and undersampling save time."""
        run = self._emptied("member")
        quick = "methods=undersample-50", "model.filters=8", "train.max_epochs=2", "train.batch=512"
        cost = measure(self._log("member"), "run", *self._job(run, *self._largest(), *quick), "--until", "train")
        shutil.rmtree(run)
        return cost

    def gather(self) -> Cost:
        """Twelve members of one fold, as `cnn`, `vote` and `average`."""
        run = self._ensemble()
        self._emptied("ensemble/results")
        return measure(self._log("gather"), "gather", run)

    def report(self) -> Cost:
        run = self._ensemble()
        measure(self._log("report"), "gather", run)
        return measure(self._log("report"), "report", run)

    def study(self) -> Cost:
        """`gather` and `report` together, over the seven methods of one network in both tasks and all folds."""
        run = self._generated("study", f"methods={_ALONE}")
        self._emptied("study/results")
        return measure(self._log("study"), "report", run)

    def deploy(self) -> dict[str, Cost]:
        """The shipped deploy job, with the published embedding and 8 filters."""
        return self._recommended("deploy", "deploy", "model.filters=8")

    def fold(self) -> dict[str, Cost]:
        """The same for the largest fold of a study with a guarantee."""
        settings = "methods=recommended", "abstain.accuracy=0.97", "model.filters=8"
        return self._recommended("fold", JOB, self._largest()[1], *settings)

    def wide(self) -> dict[str, Cost]:
        """The deploy job with all 300 filters, for its memory."""
        return self._recommended("wide", "deploy", "model.filters=300")

    def _recommended(self, name: str, job: object, *settings: str) -> dict[str, Cost]:
        """A whole run on one thread of one rank, step by step. Its networks have two short epochs."""
        run = RunFolder(self._emptied(name))
        _, *options = self._job(run.path, "model.embedding=300", "train.max_epochs=2", *settings)
        samples, end = watch(self._log(name), _SHORT, "run", job, *options, "--threads", 1)
        plan, ends = run.read_manifest().plan, list[tuple[str, float]]()
        for event in read_events(run.events):
            kind = plan.by_name[event["member"]].kind if event["event"] == "finished" else None
            if step := kind or {"run": "start", "gathered": "gather"}.get(event["event"]):
                ends.append((step, datetime.fromisoformat(event["time"]).timestamp()))
        last = run.model if job == "deploy" else run.result("any").parent
        ends.append(("model" if job == "deploy" else "records", max(path.stat().st_mtime for path in last.iterdir())))
        shutil.rmtree(run.path)
        costs: dict[str, Cost] = {}
        for (_, start), (step, stop) in pairwise([("", 0.0), *ends, ("report", end)]):  # the learners take turns
            own = between(samples, start, stop)
            costs[step] = own.after(costs[step]) if step in costs else own
        return costs

    def disk(self) -> str:
        """What `plan` said of it."""
        lines = self._log("plan").read_text().splitlines() if "plan" in self.costs else []
        return " ".join(line for line in lines if "disk" in line)

    def _ensemble(self) -> Path:
        return self._generated("ensemble", "methods=cnn,vote,average", *self._largest())

    def _generated(self, name: str, *settings: str) -> Path:
        run = RunFolder(self._folder / name)
        if not run.manifest_file.exists():
            measure(self._log(name), "run", *self._job(run.path, *settings), "--until", "prepare")
        generate_members(run)
        return run.path

    def _largest(self) -> tuple[str, str]:
        """The task and the fold with the most outputs."""
        registries = Corpus(self._prepared()).column("registry")
        return "tasks=histology", f"folds={registries.values[np.bincount(registries.codes).argmax()]}"

    def _job(self, run: Path, *settings: str) -> list[object]:
        return [JOB, "--out", run, *(f"--set={setting}" for setting in (f"corpus={self._prepared()}", *settings))]

    def _prepared(self) -> Path:
        if not self._corpus.exists():
            self.do("prepare")
        return self._corpus

    def _emptied(self, name: str) -> Path:
        shutil.rmtree(self._folder / name, ignore_errors=True)
        return self._folder / name

    def _log(self, name: str) -> Path:
        return self._folder / f"{name}.log"


STAGES: dict[str, Callable[[Scale], Cost | dict[str, Cost]]] = {
    name: getattr(Scale, name)
    for name in ("prepare", "plan", "start", "member", "gather", "report", "study", "deploy", "fold", "wide")
}


def main(
    folder: Annotated[Path, typer.Argument(help="Where the data, the logs and the figures are kept.")],
    reports: Annotated[list[int], typer.Option(min=10_000, help="A size; give several to compare them.")],
    stage: Annotated[list[str] | None, typer.Option(help=f"Measure this again: {', '.join(STAGES)}.")] = None,
) -> None:
    """Measure the commands on synthetic reports of the published shape."""
    for name in set(stage or ()) - set(STAGES):
        raise typer.BadParameter(f"{name!r}: {suggest(name, STAGES)}", param_hint="--stage")
    scales = [Scale(folder, size) for size in reports]
    for scale in scales:
        for name in stage or [name for name in STAGES if not scale.has(name)]:
            typer.echo(f"{scale.reports:,} reports: {name}", err=True)
            scale.do(name)
    rows = [["stage", "reports", "cores", "seconds", "CPU seconds", "reports a second a core", "peak private GB"]]
    names = dict.fromkeys(name for scale in scales for name in scale.costs)
    for name in sorted(names, key=lambda name: list(STAGES).index(name.partition(":")[0])):
        for scale in scales:
            if cost := scale.costs.get(name):
                pace = scale.reports / max(cost.seconds, 0.1) / cost.cores
                figures = f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", f"{pace:,.0f}"
                rows.append([name, f"{scale.reports:,}", str(cost.cores), *figures, f"{cost.private_bytes / 1e9:.2f}"])
    print_grid(rows)
    for scale in filter(Scale.disk, scales):
        print(f"\n`plan` on {scale.reports:,} reports: {scale.disk()}")


if __name__ == "__main__":
    typer.run(main)

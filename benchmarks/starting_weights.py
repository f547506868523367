"""starting_weights.py REPORTS FOLDER TERMS...: make `learners/blend/starting_weights.json`.

REPORTS is the table of real reports, of which only the development registries are used. Each is held out in turn,
a blend is fitted from a neutral start, and the weights are averaged. TERMS are lists of histologies and of sites.
It takes a few minutes, and resumes.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from belief import DEVELOPMENT, NETWORK

from pathcoder import api
from pathcoder.learners import Runtime
from pathcoder.learners.blend.starting_weights import STORED
from pathcoder.learners.graph import ModelGraph, load_node
from pathcoder.nn.device import claim_device
from pathcoder.runner.folder import RunFolder
from pathcoder.runner.memberfile import read_member


def fitted_weights(run: Path, job: api.Job) -> dict[str, pd.DataFrame]:
    """For each task, a row of weights for each fold."""
    api.run(job, run, until="train")
    folder = RunFolder(run)
    manifest = folder.read_manifest()
    corpus, runtime = folder.open_corpus(manifest), Runtime(job.model, lambda: claim_device(1))
    rows: dict[str, list[dict[str, float]]] = {task: [] for task in job.tasks}
    for fold in DEVELOPMENT:
        members = [member for member in manifest.plan.members if member.fold == fold]
        graph = ModelGraph(
            {m.name: load_node(read_member(folder.member(m.name), corpus), runtime, m.reads) for m in members}
        )
        for task, blend in graph.popitem()[1][1].blends.items():
            rows[task].append(blend.weights)
    return {task: pd.DataFrame(own) for task, own in rows.items()}


def main(source: Path, out: Path, *terms: Path) -> None:
    out.mkdir(exist_ok=True)
    pd.read_csv(source, dtype=str).query("registry in @DEVELOPMENT").to_csv(out / "dev.csv", index=False)
    method = {"own": {"like": "recommended", "blend": {"start": "neutral", "shipped_names": False}}}
    shared = {"reports": [out / "dev.csv"], "methods": ["own"], "method": method, **NETWORK}
    named = fitted_weights(out / "run", api.Job(terms=terms, **shared))
    plain = fitted_weights(out / "run", api.Job(**shared))
    tables = {"histology": named["histology"], "site": named["subsite"], "no terms": pd.concat(plain.values())}
    STORED.write_text(json.dumps({key: it.mean().round(2).to_dict() for key, it in tables.items()}, indent=1) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

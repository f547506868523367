"""Write our GPU programs and plain Keras's step as StableHLO, at the published size, for `gpu_analyse.py`.

.venv/bin/python benchmarks/gpu_export.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from gpu_programs import our_prediction, our_step, plain_step

from pathcoder.nn.batch import Texts
from pathcoder.nn.bench.workload import Workload
from pathcoder.nn.kernel_xla import XlaKernel
from pathcoder.nn.settings import TrainSettings

_BATCHES = 2000


def main(folder: Path) -> None:
    full, half, kernel = Workload(), Workload(train=TrainSettings(precision="float16")), XlaKernel()
    usual, batch, bulk = full.reports()[0], np.arange(full.train.batch), np.arange(kernel.most_reports)
    # Every report is as long as is read, and no word comes twice until the vocabulary runs out.
    offsets = np.arange(len(bulk) + 1) * full.model.max_tokens
    worst = Texts(np.arange(offsets[-1]) % usual.vocabulary.corpus_words, offsets, usual.vocabulary)
    folder.mkdir(parents=True, exist_ok=True)
    for name, build, workload, texts, rows in (
        ("plain-step", plain_step, full, usual, batch),
        ("step-float32", our_step, full, usual, batch),
        ("step-float16", our_step, half, usual, batch),
        ("worst-step-float32", our_step, full, worst, batch),
        ("worst-step-float16", our_step, half, worst, batch),
        ("worst-prediction", our_prediction, full, worst, bulk),
    ):
        (folder / f"{name}.mlir").write_text(build(workload, texts, rows).stablehlo)

    random = np.random.default_rng(0)
    draws = (random.choice(len(usual.offsets) - 1, len(batch), replace=False) for _ in range(_BATCHES))
    shapes = {tuple(map(len, kernel.pack(usual, rows, full.model))) for rows in draws}
    print(f"{_BATCHES:,} random batches have {len(shapes)} shapes of (words, tokens, offsets): {sorted(shapes)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

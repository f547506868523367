"""Times one side of the benchmark: `python -m pathcoder.nn.bench.timing SIDE THREADS WORKLOAD_JSON`.

Each side has a process of its own, since TensorFlow's thread pools cannot be set twice and Keras needs
other ones than we do to use the same cores.
"""

import json
import os
import sys
import time
import timeit
from collections.abc import Callable

import numpy as np

from pathcoder.nn.batch import pack
from pathcoder.nn.bench.workload import Workload


def time_ours(workload: Workload, threads: int) -> dict[str, float | str]:
    """Seconds a batch for the calls that a study makes: an epoch of training, and prediction."""
    from pathcoder.nn.bench.floor import measure_limits
    from pathcoder.nn.device import claim_device
    from pathcoder.nn.examples import Examples
    from pathcoder.nn.group import pieces
    from pathcoder.nn.textcnn import TextCNN
    from pathcoder.nn.trainer import Trainer

    device = claim_device(threads)
    texts, labels = workload.reports()
    model = TextCNN(workload.model, workload.vocabulary, [workload.classes], 0, device.kernel)
    trainer = Trainer(model, texts, workload.train, seed=0)
    rows = np.arange(workload.batches * workload.train.batch)
    train = _seconds(lambda: trainer.train_epoch(Examples(rows, labels[rows]), 1), workload.rounds)
    predict = _seconds(lambda: sum(1 for _ in model.predict(texts, rows)), workload.rounds)
    figures = {"train_seconds": train / workload.batches, "predict_seconds": predict / workload.batches}
    if device.name == "CPU":
        batches = [pack(texts, some, workload.model) for some in pieces(rows, workload.train.batch)]
        bulk = [pack(texts, some, workload.model) for some in pieces(rows, device.kernel.most_reports)]
        limits = measure_limits(threads, batches[0], workload.model)
        figures |= {"peak_operations_per_second": limits.operations, "table_bytes_per_second": limits.table_bytes}
        for name, packed in (("train_floor_seconds", batches), ("predict_floor_seconds", bulk)):
            figures[name] = sum(limits.floor(batch, workload.model) for batch in packed) / workload.batches
    return {**figures, "device": device.name}


def time_keras(workload: Workload, threads: int) -> dict[str, float | str]:
    """Seconds a batch for Keras's own training and prediction steps. Its padding is not timed."""
    import tensorflow as tf

    from pathcoder.nn.plain import compiled_textcnn, padded

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    texts, labels = workload.reports()
    model = compiled_textcnn(workload.model, workload.vocabulary, workload.classes, workload.train.learning_rate)
    rows = np.arange(workload.train.batch)
    batch = padded(texts, rows, workload.model)
    counts = workload.rounds, workload.keras_batches
    return {
        "keras_train_seconds": _seconds(lambda: model.train_on_batch(batch, labels[rows, 0]), *counts),
        "keras_predict_seconds": _seconds(lambda: model.predict_on_batch(batch), *counts),
    }


def _seconds(work: Callable[[], object], rounds: int, repeats: int = 1) -> float:
    work()  # traces and compiles
    return min(timeit.repeat(work, timer=time.perf_counter, repeat=rounds, number=repeats)) / repeats


def main(side: str, threads: str, workload: str) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(threads)])
    timer = {"ours": time_ours, "keras": time_keras}[side]
    print(json.dumps(timer(Workload.model_validate_json(workload), int(threads))))


if __name__ == "__main__":
    main(*sys.argv[1:])

import re

import numpy as np
import pytest

from pathcoder.api import bench
from pathcoder.nn.batch import Batch, pack
from pathcoder.nn.bench.floor import Limits
from pathcoder.nn.bench.programs import our_step
from pathcoder.nn.bench.workload import Workload
from pathcoder.nn.settings import ModelSettings


def test_the_default_workload_is_the_published_size():
    workload = Workload()
    texts, _ = workload.reports()
    assert workload.model.weight_count(workload.vocabulary, workload.classes) == pytest.approx(91.66e6, rel=1e-3)
    assert 650 < np.minimum(np.diff(texts.offsets), 1500).mean() < 700
    assert 10_000 < len(pack(texts, np.arange(128), workload.model).words) < 12_000


def test_both_sides_run():
    model = {"embedding": 8, "filters": 8, "max_tokens": 50}
    speed = bench(1, Workload(model=model, train={"batch": 8}, vocabulary=300, median_tokens=20, batches=3))
    assert speed.train_speedup == speed.keras_train_seconds / speed.train_seconds > 0
    assert speed.predict_speedup == speed.keras_predict_seconds / speed.predict_seconds > 0
    assert (speed.threads, speed.batch) == (1, 8)
    assert 0 < speed.predict_floor_seconds < speed.train_floor_seconds  # more reports share a table


def test_the_floor_counts_the_product_and_the_reads():
    batch = Batch(words=np.arange(10_000), tokens=np.zeros(80_000), offsets=None)
    assert Limits(1e9, np.inf).floor(batch, ModelSettings()) == pytest.approx(21.6)
    assert Limits(np.inf, 1e9).floor(batch, ModelSettings()) == pytest.approx(1.152)


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_the_whole_gpu_step_is_one_xla_program(precision):
    train = {"batch": 8, "precision": precision}
    workload = Workload(model={"embedding": 8, "filters": 8}, train=train, vocabulary=300, median_tokens=20, batches=1)
    program = our_step(workload, workload.reports()[0], np.arange(8))(stage="hlo")
    assert re.search(r"f32\[300,8\]\S* scatter\(", program)  # Adam's update of the embedding
    assert bool(re.search(r"f16\S+ dot\(", program)) == (precision == "float16")
    assert not re.search("custom-call|infeed|outfeed| send| recv", program)

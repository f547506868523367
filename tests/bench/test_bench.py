import numpy as np
import pytest

from pathcoder.api import bench
from pathcoder.bench.workload import Workload
from pathcoder.model.batch import pack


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

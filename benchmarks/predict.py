"""predict.py MODEL REPORTS: the speed of `pathcoder predict`, in CPU seconds and as ratios within one run.

REPORTS is a CSV file with the columns `text`, `site` and `histology`. A scikit-learn pipeline is fitted to it, untimed.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import joblib
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from pathcoder import api

#: The larger input is the reports this many times over.
COPIES = 6
PIPELINE = """
import sys, joblib, pandas as pd
vectorizer, models = joblib.load(sys.argv[1])
vectors = vectorizer.transform(pd.read_csv(sys.argv[2], dtype=str).text)
pd.DataFrame({task: model.predict(vectors) for task, model in models.items()}).to_csv(sys.argv[3])
"""


def fit_pipeline(reports: pd.DataFrame, path: Path) -> None:
    """Like a model, it keeps no word or pair that fewer than five reports have."""
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=5, sublinear_tf=True)
    vectors = vectorizer.fit_transform(reports.text)
    models = {task: LinearSVC(tol=0.1).fit(vectors, reports[task].fillna("")) for task in ("site", "histology")}
    joblib.dump((vectorizer, models), path)


def side_by_side(rounds: int, *commands: list[str | Path]) -> list[float]:
    """The median CPU seconds of some Python commands. They share one core, so a busy machine slows them alike.

    They may keep their bytecode, as an installed package does.
    """
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    start = partial(subprocess.Popen, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
    times = [list(map(cpu_seconds, [start([sys.executable, *own]) for own in commands])) for _ in range(rounds)]
    return list(map(statistics.median, zip(*times, strict=True)))


def cpu_seconds(process: "subprocess.Popen[bytes]") -> float:
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"this failed; run it to see why: {process.args!r}")
    return usage.ru_utime + usage.ru_stime


def warm_milliseconds(path: Path, file: Path) -> list[float]:
    """For each of some reports that the model has not yet met, sorted."""
    model, reports, times = api.Model(path, threads=1), list(api.inspect(file)), []
    layout = model.layout()
    for report in reports[:: len(reports) // 500 + 1]:
        start = time.thread_time()
        layout.row(*model.code_chunk([report]))
        times.append(1000 * (time.thread_time() - start))
    return sorted(times[1:])


def main(model: Path, file: Path, folder: Path) -> None:
    reports, given, output = pd.read_csv(file, dtype=str), folder / "reports.csv", folder / "codes.csv"
    predict: list[str | Path] = ["-m", "pathcoder", "predict", model, given, "-o", output]
    texts = reports[["text"]]

    texts[:1].to_csv(given, index=False)
    side_by_side(1, predict)  # the first run on a machine compiles
    ours, theirs = side_by_side(7, predict, ["-c", "import pandas"])
    print(f"One report, cold: {ours:.2f} s, or {ours / theirs:.1f} times the {theirs:.2f} s of importing pandas")

    times = warm_milliseconds(model, file)
    print(f"One report, warm: {statistics.median(times):.1f} ms, and 99% within {times[len(times) * 99 // 100]:.1f} ms")

    fit_pipeline(reports, folder / "pipeline")
    for copies, rounds in ((1, 3), (COPIES, 1)):
        pd.concat([texts] * copies).to_csv(given, index=False)
        count = copies * len(texts)
        ours, theirs = side_by_side(rounds, predict, ["-c", PIPELINE, folder / "pipeline", given, folder / "other.csv"])
        print(
            f"{count:,} reports: {ours:.2f} s, {count / ours:,.0f} a second, or {theirs / ours:.2f} times "
            f"scikit-learn's {theirs:.2f} s, {count / theirs:,.0f} a second"
        )


if __name__ == "__main__":
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))

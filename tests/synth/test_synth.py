import pandas as pd
import pytest

from pathcoder.api import SynthSettings, synth


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("synth") / "reports.csv"
    synth(path, SynthSettings(reports=4000, registries=3, histologies=150))
    return pd.read_csv(path, dtype=str)


def test_the_shape_of_a_registry(table):
    counts = table["histology"].value_counts()
    assert len(table) == 4000
    assert table["report_id"].is_unique
    assert counts.iloc[:10].sum() > 2000
    assert (counts <= 3).sum() > 15
    assert 1.8 < table.groupby(["registry", "patient_id"]).size().mean() < 2.6
    assert table["age"].astype(int).std() > 10
    assert table["text"].str.split().str.len().mean() == pytest.approx(200, rel=0.1)
    assert table["text"].str.startswith("SYNTHETIC").all()


def test_registries_differ_in_shares_and_wording(table):
    shares = pd.crosstab(table["histology"], table["registry"], normalize="columns")
    assert (shares["R1"] - shares["R2"]).abs().sum() / 2 > 0.25
    assert table[table["text"].str.contains("FINAL DIAGNOSIS")]["registry"].unique().tolist() == ["R2"]


def test_a_seed_fixes_the_bytes(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        synth(tmp_path / f"{name}.csv.gz", SynthSettings(reports=50, seed=seed))
    first, again, other = ((tmp_path / f"{name}.csv.gz").read_bytes() for name in "abc")
    assert first == again != other

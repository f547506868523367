import pytest
from helpers import SMALL_NETWORK, read_table

from pathcoder import api


def test_a_study_shows_what_local_labels_buy(registry_files, tmp_path):
    """One laboratory of the held-out registry has a code of its own for the commonest histology."""
    home, new = read_table(registry_files.home), read_table(registry_files.sample)
    is_habit = (new.laboratory == "L3a") & (new.histology == new.histology.mode()[0])
    new.assign(histology=new.histology.mask(is_habit, "8574")).to_csv(tmp_path / "new.csv", index=False)
    home.to_csv(tmp_path / "home.csv", index=False)
    sources = {"reports": [tmp_path / "home.csv", tmp_path / "new.csv"], "folds": ["R3"], "tasks": ["histology"]}
    job = api.Job(**sources, **SMALL_NETWORK, report={"local_labels": [100, 100_000]})
    tables = api.run(job, tmp_path / "run")
    table = tables["local_labels"].set_index(["labels", "drawn"])
    assert list(table.index) == [(0, "chosen"), (0, "random"), (100, "chosen"), (100, "random")]
    assert list(table.accuracy[0]) == pytest.approx([tables.summary.query("split == 'ood'").micro_f1.iloc[0]] * 2)
    assert list(table.gain[0]) == [0, 0]
    assert (table.gain[100] > is_habit.mean() / 3).all()
    assert (table.n[100] <= table.n[0] - 100).all()
    assert (tmp_path / "run" / "figures" / "local_labels_histology.png").exists()


def test_only_the_jobs_methods_can_be_adapted():
    with pytest.raises(ValueError, match="'vote' is not in `methods`"):
        api.Job(corpus="c.h5", report={"local_methods": ["vote"]})

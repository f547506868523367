import numpy as np
import pytest
from helpers import corpus_of

from pathcoder.api import InputError
from pathcoder.corpus.splits import SPLITS, SplitSettings, Splitter


@pytest.fixture(scope="module")
def rows():
    """Three registries of 200 patients with two reports each. Patient numbers repeat across registries."""
    return [
        {
            "registry": registry,
            "patient_id": str(patient),
            "text": f"{registry} {patient} {visit}",
            "date": f"{2018 + (patient + visit) % 3}-01-01",
        }
        for registry in "ABC"
        for patient in range(200)
        for visit in range(2)
    ]


@pytest.fixture(scope="module")
def corpus(rows, tmp_path_factory):
    return corpus_of(tmp_path_factory.mktemp("splits") / "corpus.h5", rows)


def split(corpus, name, seed=0, **settings):
    return Splitter(corpus, SplitSettings(**settings), seed).fold(name)


def sizes(fold):
    return {part: len(fold.rows(part)) for part in SPLITS if len(fold.rows(part))}


def test_one_registry_is_out_and_the_rest_split_by_patient(corpus):
    fold = split(corpus, "B")
    assert sizes(fold) == {"train": 640, "validation": 80, "test": 80, "ood": 400}
    assert fold.rows("ood").tolist() == list(range(400, 800))
    assert (fold.parts[::2] == fold.parts[1::2]).all()
    assert (fold.parts[:400] != fold.parts[800:]).any(), "equal numbers in two registries are two patients"


def test_folds_never_change(corpus):
    """Stored runs depend on these."""
    assert split(corpus, "A").rows("test")[::2][:8].tolist() == [436, 446, 490, 500, 506, 572, 584, 630]
    assert split(corpus, "2", k=5).rows("validation")[::2][:8].tolist() == [110, 152, 178, 198, 208, 238, 264, 286]


def test_the_seed_matters_and_the_order_of_reports_does_not(corpus, rows, tmp_path):
    assert (split(corpus, "A").parts != split(corpus, "A", seed=1).parts).any()
    assert (split(corpus_of(tmp_path / "c.h5", rows[::-1]), "A").parts[::-1] == split(corpus, "A").parts).all()


def test_calibration_comes_out_of_training_alone(corpus):
    plain, reserved = split(corpus, "A"), split(corpus, "A", calibration=0.15)
    assert sizes(reserved) == {"train": 520, "validation": 80, "calibration": 120, "test": 80, "ood": 400}
    assert np.flatnonzero(plain.parts != reserved.parts).tolist() == reserved.rows("calibration").tolist()


def test_identical_texts_tie_their_patients_together(rows, tmp_path):
    # Each patient's first report is worded like a neighbour's, but for case and punctuation.
    twins = [
        row | {"text": f"{row['registry']} twin {i // 4}{'!' * (i % 4)}"} if i % 2 == 0 else row
        for i, row in enumerate(rows)
    ]
    fold = split(corpus_of(tmp_path / "c.h5", twins), "A")
    assert (fold.parts.reshape(-1, 4) == fold.parts[::4, None]).all()
    assert sizes(fold)["test"] == 80


def test_a_held_out_text_is_never_trained_on(rows, tmp_path):
    copied = [*rows, {"registry": "B", "text": rows[0]["text"]}]
    assert split(corpus_of(tmp_path / "c.h5", copied), "A").rows("excluded").tolist() == [len(rows)]


def test_nor_is_a_report_of_no_known_registry(rows, tmp_path):
    assert split(corpus_of(tmp_path / "c.h5", [*rows, {}]), "A").rows("excluded").tolist() == [len(rows)]


def test_boilerplate_trains_and_empty_texts_tie_nobody(rows, tmp_path):
    changed = [row | {"text": ["see attached" * (i >= 400), "", row["text"]][i // 2 % 3]} for i, row in enumerate(rows)]
    fold = split(corpus_of(tmp_path / "c.h5", changed), "A")
    assert sizes(fold) == {"train": 640, "validation": 80, "test": 80, "ood": 400}
    assert {changed[row]["text"] for row in fold.rows("test")} & {"", "see attached"} == {""}


def test_holding_out_a_year_sets_its_patients_other_reports_aside(corpus, rows):
    fold = split(corpus, "2019", hold_out="year")
    assert fold.rows("ood").tolist() == [i for i, row in enumerate(rows) if row["date"].startswith("2019")]
    assert sorted(fold.rows("excluded")) == sorted(fold.rows("ood") ^ 1)


def test_k_folds_test_every_patient_once(corpus):
    folds = [split(corpus, str(number), k=5) for number in range(1, 6)]
    assert sorted(np.concatenate([fold.rows("test") for fold in folds])) == list(range(1200))
    for fold in folds:
        assert sizes(fold) == {"train": 840, "validation": 120, "test": 240}
        assert (fold.parts[::2] == fold.parts[1::2]).all()


def test_splitting_by_report_parts_patients(corpus):
    fold = split(corpus, "A", unit="report")
    assert sizes(fold)["test"] == 80
    assert (fold.parts[::2] != fold.parts[1::2]).any()


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ({"registry": "A"}, {}, r"single 'registry'.*split\.k"),
        ({"extra": {"laboratory": "x"}}, {"hold_out": "labratory"}, "did you mean 'laboratory'"),
        ({"patient_id": None}, {"k": 2}, "no patient_id column"),
    ],
)
def test_impossible_splits_say_what_to_do(tmp_path, row, settings, message):
    with pytest.raises(InputError, match=message):
        Splitter(corpus_of(tmp_path / "c.h5", [row] * 20), SplitSettings(**settings), 0)

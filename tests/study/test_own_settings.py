"""A method's own `model`, `train`, `training_share` and `grid`, and curated adults."""

import numpy as np
import pytest
from helpers import corpus_of

from pathcoder import api
from pathcoder.study.design import Design
from pathcoder.study.planner import make_plan


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Two reports a patient. Half of the patients with 9080 are children, and a tenth of those with 8140."""
    rows = [
        {"patient_id": str(patient), "registry": f"R{patient % 3}", "site": "C569", "behavior": "3"}
        | {
            "histology": "9080" if patient < 100 else "8140",
            "age": 9 if patient % (2 if patient < 100 else 10) == 0 else 60,
        }
        for patient in np.arange(1000) // 2
    ]
    return corpus_of(tmp_path_factory.mktemp("own") / "corpus.h5", rows)


def job_of(corpus, **keys):
    return api.Job(corpus=corpus.path, **({"tasks": ["histology"], "folds": ["R1"]} | keys))


def names(corpus, **keys):
    return [member.name for member in make_plan(job_of(corpus, **keys), corpus).members]


def test_a_methods_settings_name_the_members_that_the_jobs_would(corpus):
    own = {"model": {"filters": 7}, "train": {"batch": 5}}
    assert names(corpus, methods=["a"], method={"a": own}) == names(corpus, **own) != names(corpus)
    assert names(corpus, methods=["a"], method={"a": {"train": {"batch": 128}}}, train={"batch": 5}) == names(corpus)


def test_the_jobs_settings_come_before_a_built_in_methods(corpus):
    assert job_of(corpus).for_method("hisan").model.max_tokens == 3000
    own = job_of(corpus, model={"max_tokens": 200}).for_method("hisan").model
    assert (own.max_tokens, own.dropout) == (200, 0.1)


def test_a_grid_shares_what_its_keys_do_not_touch(corpus):
    def kinds(grid):
        job = job_of(corpus, methods=["a"], method={"a": {"like": "recommended", "grid": grid}})
        assert api.Job.model_validate_json(job.model_dump_json()) == job
        assert job.methods == ("a", "a-1", "a-2")
        return sorted(member.kind for member in make_plan(job, corpus).members)

    assert kinds({"blend.partner": [True, False]}) == ["blend"] * 2 + ["linear"] + ["textcnn"] * 2
    assert kinds({"train.batch": [8, 16]}) == ["blend"] * 2 + ["linear"] + ["textcnn"] * 4


def test_shares_are_of_whole_training_patients_and_each_holds_the_last(corpus):
    design = Design(job_of(corpus), corpus)
    small, large, whole = (design.fold("R1", share=share) for share in (0.2, 0.6, 1))
    assert set(small.rows("train")) < set(large.rows("train")) < set(whole.rows("train"))
    assert set(np.bincount(small.rows("train") // 2)) == {0, 2}
    for part in ("validation", "test", "ood"):
        assert small.rows(part).tolist() == whole.rows(part).tolist()


def test_curation_caps_only_the_adults_of_a_cancer_that_children_seldom_get(corpus):
    design = Design(api.Job(corpus=corpus.path, study="childhood", childhood={"adult_cap": 7}), corpus)
    curated, whole, adult = design.fold("1", "curated"), design.fold("1"), ~design.cohort.reports("children")
    dropped, kept = np.flatnonzero(curated.parts != whole.parts), curated.rows("train")
    assert adult[dropped].all()
    assert dropped.min() >= 200
    assert np.count_nonzero(adult[kept] & (kept >= 200)) == 2 * 7


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("method.a.train.bach=3", "method.a.train.bach: unknown key; did you mean 'batch'"),
        ("method.a.model.size=auto", "size is the whole job's"),
        ("method.a.grid.train.batch=3", "train.batch should list the values"),
        ("method.a.grid.train.batch=[3,0]", "batch: .*greater than 0"),
        ("method.a.grid.train.bach=[3]", "bach: unknown key"),
        ("method.a.teacher=context", "has no one model to learn from"),
        ("methods=outside", "outside.file: no file of answers is named"),
        ("textcnn.vectors=absent.txt", "absent.txt"),
    ],
)
def test_bad_settings_are_named(corpus, tmp_path, setting, message):
    (tmp_path / "job.toml").write_text(
        f'corpus = "{corpus.path}"\ntasks = ["histology"]\nmethods = ["a"]\n[method.a]\n'
    )
    with pytest.raises(api.InputError, match=message):
        api.plan(tmp_path / "job.toml", tmp_path / "run", overrides=[setting])


def test_what_answers_only_in_a_study_is_not_deployed(corpus):
    with pytest.raises(ValueError, match="context answers only within a study"):
        api.Job(corpus=corpus.path, study="deploy", methods=["context"])

from pathcoder import api


def test_one_fold_of_the_tcga_job(tcga, tmp_path):
    overrides = [f"reports={tcga}", "folds=R1", "tasks=histology", "methods=cnn", "train.max_epochs=4"]
    tables = api.run("tcga", tmp_path, overrides=overrides)
    corpus = api.Corpus(next(tmp_path.glob("corpora/*")))
    assert (len(corpus), len(corpus.column("histology").values), len(corpus.column("site").values)) == (7122, 105, 116)
    scores = tables.scores.set_index("split")
    assert scores["n"].to_dict() == {"test": 550, "ood": 1617}
    assert scores["micro_f1"].min() > 0.7  # the commonest class is 15% of the reports
    assert not scores["synthetic"].any()

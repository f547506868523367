import numpy as np
import pytest
from helpers import corpus_of

from pathcoder.corpus.vocabulary import UNKNOWN, VocabularySettings, build_vocabulary


def test_only_the_read_part_of_the_given_reports_counts(tmp_path):
    texts = ["both once once rarer late", "both rarer x y late", "both", "other other", "other once"]
    corpus = corpus_of(tmp_path / "c.h5", [{"text": text} for text in texts])

    def build(**settings):
        return build_vocabulary(corpus, np.arange(3), VocabularySettings(min_reports=2, **settings), max_tokens=4)

    assert [corpus.words[word] for word in build().words] == ["both", "rarer"]
    assert [corpus.words[word] for word in build(max_words=1).words] == ["both"]
    assert build().lookup[[corpus.words.index(word) for word in ("both", "other")]].tolist() == [2, UNKNOWN]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_patients_count_once_and_unknown_tokens_each_time(tmp_path, threads):
    texts = ["one two", "two", "one", "one one odd odd late"]
    corpus = corpus_of(tmp_path / "c.h5", [{"text": t, "patient_id": p} for t, p in zip(texts, "abac", strict=True)])
    vocabulary = build_vocabulary(corpus, np.arange(3), VocabularySettings(min_reports=1, min_patients=2), 4, threads)
    assert [corpus.words[word] for word in vocabulary.words] == ["two"]
    assert vocabulary.unknown_rate(corpus, np.array([0, 1, 3]), max_tokens=4) == 5 / 7

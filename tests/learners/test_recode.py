from collections import Counter
from itertools import product

import numpy as np
import pytest

from pathcoder.codes.iccc import SUBGROUPS, recode
from pathcoder.learners.predictor import Output
from pathcoder.learners.recode import Recoder

CLASSES = ["C220", "C421", "C649", "C719"], ["8000", "8963", "9400", "9811"], ["1", "3"]


def test_the_answer_recodes_the_best_codes_and_the_probabilities_sum_over_all():
    random = np.random.default_rng(0)
    heads = [Output.of(np.log(random.dirichlet([1] * len(codes), 30))) for codes in CLASSES]
    output = Recoder(*CLASSES)(*heads)
    best = [np.array(codes)[head.predicted] for codes, head in zip(CLASSES, heads, strict=True)]
    assert [SUBGROUPS[answer] for answer in output.predicted] == list(recode(*best).iccc)

    expected = Counter()
    for triple in product(*(enumerate(codes) for codes in CLASSES)):
        chance = np.exp(sum(float(head.log_probabilities[0, i]) for head, (i, _) in zip(heads, triple, strict=True)))
        expected[recode(*([code] for _, code in triple)).iccc[0]] += chance
    assert np.exp(output.log_probabilities[0]) == pytest.approx([expected[code] for code in SUBGROUPS], abs=2e-3)

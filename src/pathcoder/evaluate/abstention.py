"""Choosing the confidence below which a model abstains: with a guarantee, or by the childhood study's rule.

Confidences are not trusted as probabilities. They only put answers in order. A negative one is never accepted.
"""

import math
from bisect import bisect_left
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from pathcoder.support.arrays import Bools, Floats, Ints, Keys
from pathcoder.support.settings import Settings

#: The childhood study abstains where an answer is less likely than this to be right.
PUBLISHED_LEVEL = 0.9
#: Thresholds on offer: those that accept 1%, 2%, ... 100% of some other sample.
_STEPS = 100
_STARTS = 4
_BINS, _SMALLEST_BIN = 50, 20


class AbstainSettings(Settings):
    """The `[abstain]` table of a job."""

    #: The share of accepted answers that must be right.
    accuracy: float | None = Field(default=None, gt=0, lt=1)
    #: How likely the calibration sample must be to give a threshold that keeps that promise.
    confidence: float = Field(default=0.95, gt=0, lt=1)


class Cutoff(BaseModel):
    """A threshold, and what it did on the sample that chose it."""

    #: An answer is accepted at or above it. None accepts nothing.
    threshold: float | None
    rule: Literal["guarantee", "bayes"]
    #: For a guarantee these count patients, and otherwise reports.
    cases: int
    accepted: int
    errors: int
    #: If a guarantee accepts nothing: about how many patients would do, unless no threshold looked accurate enough.
    needed: int | None = None

    def accepts(self, confidences: Floats | float) -> Bools:
        return accepts(self.threshold, confidences)


def candidate_thresholds(confidences: Floats) -> list[float]:
    """What `guarantee` may choose from, the strictest first. They must come from rows other than its own."""
    strict = np.quantile(confidences, np.arange(_STEPS - 1, 0, -1) / _STEPS) if len(confidences) else ()
    return [*(max(float(threshold), 0.0) for threshold in strict), 0.0]


def fewest_cases(accuracy: float, confidence: float) -> int:
    """The patients that a guarantee needs if they are all accepted and all right."""
    return math.ceil(math.log(1 - confidence) / math.log(accuracy))


def guarantee(
    confidences: Floats, right: Bools, patients: Keys, candidates: list[float], accuracy: float, confidence: float
) -> Cutoff:
    """The loosest of `candidates` that one random answer from each patient shows to have this `accuracy`.

    Each candidate gets an exact binomial test of "those that it accepts are right less often". They are tested from
    the strictest on, in Wiens's fallback procedure: a test that passes hands its share of the risk to the next, and
    one that fails forfeits it. So the chance that any bad threshold passes is at most `1 - confidence`, however the
    tests depend on each other, and whether or not accuracy falls with the threshold.
    """
    chosen = _one_each(patients)
    confidences, right = confidences[chosen], right[chosen]
    accepted, errors = (
        len(scores) - np.searchsorted(np.sort(scores), candidates) for scores in (confidences, confidences[~right])
    )
    loosest = _loosest_pass(accepted, errors, len(chosen), accuracy, confidence)
    threshold = None if loosest is None else candidates[loosest]
    needed = _needed(accepted, errors, len(chosen), accuracy, confidence) if threshold is None else None
    return _cutoff(threshold, "guarantee", confidences, right).model_copy(update={"needed": needed})


def bayes_cutoff(confidences: Floats, right: Bools) -> Cutoff:
    """The least confidence at which p(right | confidence) reaches `PUBLISHED_LEVEL`, estimated on validation rows.

    The likelihoods of right and of wrong answers come from quantile bins. With the accuracy as prior, Bayes' rule
    then gives each bin its share of right answers, and an isotonic fit makes that monotone.
    """
    from sklearn.isotonic import isotonic_regression

    scores, outcomes, threshold = confidences[confidences >= 0], right[confidences >= 0], None
    if len(scores):
        bins = min(max(len(scores) // _SMALLEST_BIN, 1), _BINS)
        edges = np.unique(np.quantile(scores, np.arange(bins) / bins, method="higher"))
        places = np.searchsorted(edges, scores, side="right") - 1
        sizes = np.bincount(places)
        posterior = isotonic_regression(np.bincount(places, outcomes) / sizes, sample_weight=sizes.astype(float))
        threshold = next((float(edge) for edge in edges[posterior >= PUBLISHED_LEVEL - 1e-9]), None)
    return _cutoff(threshold, "bayes", confidences, right)


def _one_each(patients: Keys) -> Ints:
    """A patient's reports are alike, so only one of them is an independent draw."""
    order = np.random.default_rng(0).permutation(len(patients))
    return order[np.unique(patients[order], return_index=True)[1]]


def _loosest_pass(accepted: Ints, errors: Ints, patients: int, accuracy: float, confidence: float) -> int | None:
    """The fallback procedure, on each candidate's counts."""
    from scipy.special import bdtr  # slow to import, and reading a job needs only the settings

    chances, risks = bdtr(errors, accepted, 1 - accuracy), _risks(len(accepted), patients, accuracy, confidence)
    loosest, risk = None, 0.0
    for candidate, (chance, more) in enumerate(zip(chances, risks, strict=True)):
        risk += more
        loosest, risk = (candidate, risk) if 0 < risk >= chance else (loosest, 0.0)
    return loosest


def _risks(candidates: int, patients: int, accuracy: float, confidence: float) -> Floats:
    """The risk that enters at each candidate. It must not depend on the sample, other than on its size.

    A strict threshold that accepts too few patients cannot pass. So equal parts enter at a few places, from the
    first at which a pass is within reach.
    """
    part = (1 - confidence) / _STARTS
    first = np.clip(1.5 * fewest_cases(accuracy, 1 - part) / max(patients, 1), 0.05, 1)
    coverages = np.geomspace(first, 1, _STARTS, endpoint=False)
    return np.bincount(np.ceil(coverages * candidates).astype(int) - 1, minlength=candidates) * part


def _needed(accepted: Ints, errors: Ints, patients: int, accuracy: float, confidence: float) -> int | None:
    """The size at which some threshold would pass, if its coverage and accuracy stayed as they are."""
    fewest = fewest_cases(accuracy, confidence)
    if patients < fewest and not errors[-1]:
        return fewest

    def is_enough(size: int) -> bool:
        scaled = np.floor(accepted * size / patients).astype(int), np.ceil(errors * size / patients).astype(int)
        return _loosest_pass(*scaled, size, accuracy, confidence) is not None

    sizes: list[int] = np.geomspace(max(patients + 1, fewest), 1000 * max(patients, fewest), 256).astype(int).tolist()
    first = bisect_left(sizes, True, key=is_enough)
    return sizes[first] if first < len(sizes) else None


def accepts(threshold: float | None, confidences: Floats | float) -> Bools:
    return np.asarray(confidences, np.float64) >= (math.inf if threshold is None else threshold)


def _cutoff(threshold: float | None, rule: Literal["guarantee", "bayes"], confidences: Floats, right: Bools) -> Cutoff:
    kept = accepts(threshold, confidences)
    return Cutoff(
        threshold=threshold, rule=rule, cases=len(kept), accepted=int(kept.sum()), errors=int((kept & ~right).sum())
    )

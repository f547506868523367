"""An ICCC subgroup from a network's subsite, histology and behavior."""

from collections.abc import Sequence

import numpy as np

from pathcoder.codes.iccc import SUBGROUPS, site_number, subgroup_positions
from pathcoder.methods.combine import Output
from pathcoder.support.arrays import Floats


class Recoder:
    """For a network with these subsites, histologies and behaviors. Its classes are all of `SUBGROUPS`."""

    def __init__(self, subsites: Sequence[str], histologies: Sequence[str], behaviors: Sequence[str]) -> None:
        numbers = list(map(site_number, subsites)), list(map(int, histologies)), list(map(int, behaviors))
        self._table = subgroup_positions(*np.ix_(*numbers))
        # Most subsites and behaviors treat every histology alike, so few of their pairs need a sum of their own.
        by_pair = self._table.transpose(0, 2, 1).reshape(-1, len(histologies))
        self._patterns, pattern_of_pair = np.unique(by_pair, axis=0, return_inverse=True)
        self._pairs = np.eye(len(self._patterns), dtype=np.float32)[pattern_of_pair.ravel()]

    def __call__(self, subsite: Output, histology: Output, behavior: Output) -> Output:
        """The answer is the recode of the three best codes, as published. A subgroup's probability is that of all
        the triples that recode to it, taking the heads as independent."""
        sites, histologies, behaviors = (_probabilities(head) for head in (subsite, histology, behavior))
        weights = (sites[:, :, None] * behaviors[:, None, :]).reshape(len(sites), len(self._pairs)) @ self._pairs
        one_hot = np.eye(len(SUBGROUPS), dtype=np.float32)
        totals = np.zeros((len(sites), len(SUBGROUPS)), np.float32)
        for weight, pattern in zip(weights.T, self._patterns, strict=True):
            totals += weight[:, None] * (histologies @ one_hot[pattern])
        answers = self._table[subsite.predicted, histology.predicted, behavior.predicted]
        return Output.of(np.log(np.maximum(totals / totals.sum(axis=1, keepdims=True), 1e-30)), answers)


def _probabilities(head: Output) -> Floats:
    """Tiny ones are dropped, since their products are subnormal and very slow."""
    probabilities: Floats = np.where(head.log_probabilities > -20, np.exp(head.log_probabilities, dtype=np.float32), 0)
    return probabilities

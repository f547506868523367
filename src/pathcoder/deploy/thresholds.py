"""What a model keeps of its calibration sample, for one thing to accept: a field, a group of codes or a record."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel

from pathcoder.deploy.coded import Unit
from pathcoder.deploy.sample import Marked
from pathcoder.evaluate.abstention import AbstainSettings, Cutoff, RiskCoverage, bayes_cutoff


class Thresholds(BaseModel):
    """A tumour's answer is surer than a report's, so each has its own."""

    cutoffs: dict[Unit, Cutoff] = {}
    #: What any level of the guarantee follows from. Empty if there is none, and in version 1.
    counts: dict[Unit, RiskCoverage] = {}

    def fitted(self, samples: Mapping[Unit, Marked], abstain: AbstainSettings) -> Self:
        if not abstain.accuracy:
            cutoffs = {unit: bayes_cutoff(own.confidences, own.right) for unit, own in samples.items()}
            return self.model_copy(update={"cutoffs": cutoffs, "counts": {}})
        counts = {unit: RiskCoverage.of(own.confidences, own.right, own.patients) for unit, own in samples.items()}
        return self.model_copy(update={"counts": counts}).at(abstain.accuracy, abstain.confidence)

    def at(self, accuracy: float, confidence: float) -> Self:
        cutoffs = {unit: own.cutoff(accuracy, confidence) for unit, own in self.counts.items()}
        return self.model_copy(update={"cutoffs": cutoffs})

    def accepts(self, unit: Unit, confidence: float) -> bool:
        return (threshold := self.cutoffs[unit].threshold) is not None and confidence >= threshold

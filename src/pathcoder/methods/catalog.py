"""Every method, by the name that a job uses."""

from dataclasses import dataclass

from pathcoder.methods.combine import Combiner, average, first, vote


@dataclass(frozen=True)
class Method:
    #: Whether it takes the job's `members` networks, or only the first of them.
    ensemble: bool
    combine: Combiner


METHODS = {
    "cnn": Method(ensemble=False, combine=first),
    "vote": Method(ensemble=True, combine=vote),
    "average": Method(ensemble=True, combine=average),
}

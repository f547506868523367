"""The blend's weights before it has seen a validation report.

A neutral start is the plain mean of the models, and owes nothing to any reports. Too few validation reports cannot
fit the rest, so then it starts from stored weights. Those are rounded from fits on four TCGA registries, and would
flatter a score on them. The features overlap, so a single weight's sign means little.
"""

from collections.abc import Sequence
from typing import Literal

Start = Literal["auto", "neutral", "stored"]
#: The precision of the prior around the starting weights.
LOOSE, FIRM = 0.5, 25.0
#: The least for a blend that reads what reports state, whose features overlap much.
STATED = 3.0
#: About twenty for each weight.
_ENOUGH_REPORTS = 400

_NEUTRAL = {"network": 0.5, "linear": 0.5, "unseen": -2.0}
#: With histology terms, with site terms, and with none. Reports name many organs that hold no tumour, so a site's
#: name counts for less than a histology's.
_WEIGHTS = {
    "network": (0.3, 0.1, 0.45),
    "network_floored": (0.2, 0.15, 0.05),
    "linear": (0.1, 0.3, 0.25),
    "prior": (0.0, 0.0, -0.25),
    "unseen": (-2.0, -1.5, -2.0),
    "family": (0.0, 0.45, -0.1),
    "family_rare": (0.35, 0.3, 0.55),
    "partner_share": (0.3, 0.25, 0.2),
    "partner_allows": (0.15, 0.25, 0.3),
    "named": (-0.75, -0.05, 0.0),
    "named_rare": (2.6, 0.35, 0.0),
    "named_lift": (1.45, -0.3, 0.0),
    "named_heading": (0.55, 0.8, 0.0),
    "named_never": (0.3, 0.0, 0.0),
    "short_rare": (1.2, 0.05, 0.0),
    "short_precision": (-1.05, -2.85, 0.0),
    "short_lift": (0.5, 0.95, 0.0),
    "short_heading": (0.6, 0.55, 0.0),
    "short_early": (0.05, 0.85, 0.0),
    "covered": (0.7, 1.9, 0.0),
    "covered_weight": (0.9, 0.35, 0.0),
    "covered_family": (-0.9, -1.6, 0.0),
}
#: What a report states counts the same with any list.
_STATED = {"stated_rare": 0.8, "stated_never": 0.2, "stated_habit": 0.5}


def starting_weights(
    start: Start, features: Sequence[str], named: Sequence[str], reports: int
) -> tuple[dict[str, float], float]:
    """The weights of `features` and the penalty to them, where the codes `named` have terms and `reports` validate."""
    if start == "neutral" or (start == "auto" and reports >= _ENOUGH_REPORTS):
        return {feature: _NEUTRAL.get(feature, 0.0) for feature in features}, LOOSE
    column = 2 if not named else 1 if named[0].startswith("C") else 0
    return {
        feature: _WEIGHTS[feature][column] if feature in _WEIGHTS else _STATED.get(feature, 0.0) for feature in features
    }, FIRM

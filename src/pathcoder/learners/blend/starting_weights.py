"""The blend's weights before it has seen a validation report.

A neutral start is the plain mean of the models, and owes nothing to any reports. Too few validation reports cannot
fit the rest, so then it starts from stored weights. Those are the mean of fits on four TCGA registries, and would
flatter a score on them. The features overlap, so a single weight's sign means little.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

Start = Literal["auto", "neutral", "stored"]
#: The precision of the prior around the starting weights.
LOOSE, FIRM = 0.5, 25.0
#: The least for a blend that reads what reports state, whose features overlap much.
STATED = 3.0
#: About twenty for each weight.
_ENOUGH_REPORTS = 400

_NEUTRAL = {"network": 0.5, "linear": 0.5, "unseen": -2.0}
#: With histology terms, with site terms, and with none. `benchmarks/starting_weights.py` writes it.
STORED = Path(__file__).with_suffix(".json")
#: What a report states counts the same with any list. These are set, not fitted.
_STATED = {"stated_rare": 0.8, "stated_never": 0.2, "stated_habit": 0.5}


def starting_weights(
    start: Start, features: Sequence[str], named: Sequence[str], reports: int
) -> tuple[dict[str, float], float]:
    """The weights of `features` and the penalty to them, where the codes `named` have terms and `reports` validate."""
    if start == "neutral" or (start == "auto" and reports >= _ENOUGH_REPORTS):
        return {feature: _NEUTRAL.get(feature, 0.0) for feature in features}, LOOSE
    kind = "no terms" if not named else "site" if named[0].startswith("C") else "histology"
    stored = json.loads(STORED.read_text())[kind] | _STATED
    return {feature: stored.get(feature, 0.0) for feature in features}, FIRM

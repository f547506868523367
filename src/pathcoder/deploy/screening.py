"""A model's screen: the rules, what a `reportable` column taught, and the check that decides whether it is on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np
from pydantic import BaseModel

from pathcoder.corpus.labels import CODING_TASKS, Task
from pathcoder.deploy.screen import ANSWERS, NOT_REPORTABLE, REPORTABLE, UNCLEAR, screen
from pathcoder.learners.predictor import Reports, probabilities
from pathcoder.support.arrays import Bools, Floats

#: What learns from a `reportable` column.
SCREEN_LEARNER = "linear"
#: Of the patients with a cancer, the most that a screen may lose and the fewest that it must pass.
_MOST_LOST, _FEWEST_PASSED = 0.02, 0.7
#: A learnt chance of being reportable is low, middling or high.
_BOUNDS = (0.1, 0.9)
#: By the rules' answer and then that chance. Where the two conflict, a person decides.
_CAUTIOUS = {
    REPORTABLE: [UNCLEAR, REPORTABLE, REPORTABLE],
    NOT_REPORTABLE: [NOT_REPORTABLE, NOT_REPORTABLE, UNCLEAR],
    UNCLEAR: [UNCLEAR] * 3,
}
#: This many labelled reports settle an entry of that table, if these shares of them are reportable.
_ENOUGH, _NEARLY_NONE, _NEARLY_ALL = 20, 0.01, 0.95


class Screen(BaseModel):
    """A part of `model.json`."""

    #: Whether the job allowed one.
    wanted: bool = True
    #: Why it is off. Empty if it is on.
    notice: str = ""
    #: The part that learnt from a `reportable` column, and the answers that follow from it and the rules.
    part: str | None = None
    table: dict[str, list[str]] = _CAUTIOUS
    #: The check: its answers to reports of cancers, their patients, and those who had only `not reportable` ones.
    reports: dict[str, int] = {}
    patients: int = 0
    lost: int = 0

    def answers(self, reports: Reports, chances: Floats | None) -> list[str]:
        """`chances` are those of `part`, if it has one."""
        rules = screen(reports.source, reports.rows)
        if chances is None:
            return rules
        return [
            self.table[rule][band] for rule, band in zip(rules, np.digitize(chances, _BOUNDS).tolist(), strict=True)
        ]

    def fitted(self, reports: Reports, chances: Floats, reportable: Bools) -> "Screen":
        """With a table that follows these labelled reports, on which `part` did not train."""
        rules, bands = np.array(screen(reports.source, reports.rows)), np.digitize(chances, _BOUNDS)
        table = {rule: list(answers) for rule, answers in self.table.items()}
        for rule, band in ((rule, band) for rule in table for band in range(len(_BOUNDS) + 1)):
            if len(own := reportable[(rules == rule) & (bands == band)]) >= _ENOUGH:
                share = own.mean()
                table[rule][band] = (
                    REPORTABLE if share >= _NEARLY_ALL else NOT_REPORTABLE if share <= _NEARLY_NONE else UNCLEAR
                )
        return self.model_copy(update={"table": table})

    def checked(self, tasks: Collection[Task], cancers: Iterable[tuple[Hashable, str]]) -> "Screen":
        """On or off, given the patient and its answer for some reports of cancers.

        Labels describe a tumour, and some of its reports, such as a clear margin's, rightly show none. So a cancer is
        lost only if all its patient's reports are.
        """
        by_patient: dict[Hashable, list[str]] = defaultdict(list)
        for patient, answer in cancers if self.applies(tasks) else ():
            by_patient[patient].append(answer)
        counts, patients = Counter(answer for own in by_patient.values() for answer in own), len(by_patient)
        lost = sum(set(own) == {NOT_REPORTABLE} for own in by_patient.values())
        passed = sum(REPORTABLE in own for own in by_patient.values())
        notice = ""
        if not self.applies(tasks):
            notice = "no task of the model is an ICD-O code" if self.wanted else "the job set screen = false"
        elif lost > _MOST_LOST * patients or passed < max(_FEWEST_PASSED * patients, 1):
            notice = (
                f"of {patients:,} patients with a cancer it would lose {lost:,} and pass only {passed:,}. "
                "Its rules read English pathology reports"
            )
        found = {"reports": {answer: counts[answer] for answer in ANSWERS}, "patients": patients, "lost": lost}
        return self.model_copy(update={"notice": notice, **found})

    def applies(self, tasks: Collection[Task]) -> bool:
        return self.wanted and any(task in CODING_TASKS for task in tasks)


def chances_of(classes: Sequence[str], log_probabilities: Floats) -> Floats:
    """Of being reportable, from the output of a screen's `part`."""
    return probabilities(log_probabilities)[:, list(classes).index("yes")]

"""What every part of a model does. A study scores its rows through the same code that `predict` runs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from pathcoder.corpus.labels import Task
from pathcoder.deploy.stored import Stored
from pathcoder.methods.combine import Output
from pathcoder.support.arrays import Ints
from pathcoder.text.tokenized import Tokenized

Outputs = dict[Task, Output]
#: For one report: how much each span of its tokens, from a start up to an end, speaks for a code.
Evidence = dict[tuple[int, int], float]


class Part(ABC):
    def __init__(self, stored: Stored) -> None:
        #: The sorted codes of each task that it answers.
        self.classes = stored.classes

    @abstractmethod
    def score(self, reports: Tokenized, rows: Ints, inputs: Sequence[Outputs]) -> Outputs:
        """Its outputs for one batch, given those of the parts that it reads."""

    def evidence(self, reports: Tokenized, rows: Ints, task: Task, codes: Sequence[str]) -> list[Evidence]:
        """What it found in each report for that report's code, besides what its inputs did."""
        return [{} for _ in rows]

"""What the trainer takes and gives. Importing this loads no TensorFlow."""

from dataclasses import dataclass

from pathcoder.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Examples:
    """Reports with a class for each head. A negative class leaves the report out of that head's loss.

    For training, a third axis of `labels` and `weights` spreads a report over several classes.
    """

    rows: Ints
    labels: Ints
    #: Each label's weight in the training loss; by default 1.
    weights: Floats | None = None

    def take(self, positions: Ints) -> "Examples":
        weights = None if self.weights is None else self.weights[positions]
        return Examples(self.rows[positions], self.labels[positions], weights)


@dataclass(frozen=True)
class Epoch:
    """One pass over the training rows, numbered from 1."""

    number: int
    training_loss: float
    validation_loss: float

    @classmethod
    def of(cls, fields: Floats) -> "Epoch":
        return cls(int(fields[0]), *fields[1:].tolist())

"""`pathcoder`, with every epoch cut to its first few steps. All else reads all its rows, validation included."""

import numpy as np

from pathcoder.cli.main import main
from pathcoder.nn.device import import_tensorflow
from pathcoder.nn.examples import Examples

_REPORTS = 1024

if __name__ == "__main__":
    import_tensorflow()
    from pathcoder.nn.trainer import Trainer

    whole = Trainer.train_epoch

    def short(self: Trainer[object], examples: Examples, number: int, losses: list[float] | None = None) -> float:
        return whole(self, examples.take(np.arange(_REPORTS)), number, losses)

    Trainer.train_epoch = short  # type: ignore[method-assign]
    main()

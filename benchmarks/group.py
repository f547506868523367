"""How well a Horovod group of two trains at the published size, and from that, what larger groups would do.

source env/loopback.sh; .venv/bin/mpiexec -n 2 .venv/bin/python benchmarks/group.py
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from pathcoder.cluster.horovod_group import horovod_group
from pathcoder.cluster.world import join_world
from pathcoder.nn.adam import Adam
from pathcoder.nn.batch import Texts
from pathcoder.nn.bench.workload import Workload
from pathcoder.nn.device import claim_device
from pathcoder.nn.examples import Examples
from pathcoder.nn.group import ALONE, Group
from pathcoder.nn.textcnn import TextCNN
from pathcoder.nn.trainer import Trainer

_SIZES = (1, 2, 4, 8, 16, 32, 64)


class Bench:
    def __init__(self, workload: Workload) -> None:
        self._workload, (self._texts, labels) = workload, workload.reports()
        self._model = TextCNN(workload.model, workload.vocabulary, [workload.classes], 0, claim_device(1).kernel)
        self._examples = Examples(np.arange(len(labels)), labels)

    def step(self, group: Group) -> float:
        """Seconds, with the exchange."""
        trainer = self._trainer(group)
        trainer.train_epoch(self._examples, 0)
        return _seconds(partial(trainer.train_epoch, self._examples, 1)) / self._workload.batches

    def share(self, size: int) -> tuple[float, float]:
        """For one rank of `size`: its seconds of computing, and the bytes that it receives, in a step."""
        trainer, adam = self._trainer(ALONE), Adam(self._model.variables, self._workload.train)
        batch = self._workload.train.batch
        seconds, received = [], []
        for start in range(0, len(self._examples.rows), batch):
            own, whole = (self._examples.take(start + np.arange(count)) for count in (batch // size, batch))
            # Every replica applies the whole batch's update.
            update, mine = partial(adam.apply, trainer.gradients(whole)), trainer.gradients(own)
            seconds.append(_seconds(partial(trainer.gradients, own)) + _seconds(update))
            rows = np.asarray(mine.weights.pop("embedding")).nbytes + mine.words.nbytes
            dense = sum(np.asarray(gradient).nbytes for gradient in mine.weights.values())
            received.append(2 * dense * (size - 1) / size + rows * (size - 1))  # a ring's allreduce, and an allgather
        return float(np.median(seconds)), float(np.mean(received))

    def _trainer(self, group: Group) -> Trainer[Texts]:
        return Trainer(self._model, self._texts, self._workload.train, 0, group)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    with join_world() as world:
        bench = Bench(Workload(batches=16))
        # Both ranks work at once, as those of a farm do.
        alone = bench.step(ALONE)
        shares = {size: bench.share(size) for size in _SIZES}
        with horovod_group(world) as group:
            together = bench.step(group)
        if world.rank:
            return
        computing, received = shares[world.size]
        a_byte = (together - computing) / received
        print(f"Measured: {alone:.3f} s a step alone, {together:.3f} s in a group of {world.size}.")
        print(f"Exchanging and adding up took {together - computing:.3f} s, or {1e-9 / a_byte:.2f} GB/s. At that pace:")
        print(f"{'ranks':>5}{'computing, s':>14}{'MB received':>13}{'step, s':>9}{'speed-up':>10}{'efficiency':>12}")
        for size, (computing, received) in shares.items():
            step = computing + received * a_byte if size > 1 else alone
            gain = alone / step
            print(f"{size:>5}{computing:>14.3f}{received / 1e6:>13.1f}{step:>9.3f}{gain:>10.2f}{gain / size:>12.0%}")


if __name__ == "__main__":
    main()

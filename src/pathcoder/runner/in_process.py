"""Training members in this process alone, with no farm, lease, signal or checkpoint."""

import math
from collections.abc import Callable
from typing import Any

from pathcoder.nn.device import Device
from pathcoder.nn.group import ALONE
from pathcoder.runner.checkpoint import Checkpoints
from pathcoder.runner.folder import Manifest, RunFolder
from pathcoder.runner.worker import Worker
from pathcoder.study.plan import Member


class _Unheard:
    """The `WorkerChannel` of a rank that has no dispatcher."""

    def tell(self, note: Any) -> None: ...

    def stop(self) -> None: ...

    def stopping(self) -> bool:
        return False


def trainer_in(folder: RunFolder, manifest: Manifest, device: Device) -> Callable[[Member], float]:
    """Begin a run in the empty `folder`. The function trains and stores a member, and gives the device's seconds."""
    folder.write_manifest(manifest)
    worker, channel = Worker(folder, manifest, device, ALONE), _Unheard()

    def train(member: Member) -> float:
        began, path = device.clock(), folder.checkpoint(member.name)
        worker.train(member, Checkpoints(path, math.inf, ALONE, channel, channel.tell, device.clock), channel.tell)
        return device.clock() - began

    return train

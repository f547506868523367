"""held_program.py FOLDER [ARGUMENT]...: pathcoder, but with the first training held three batches into its epoch.

It writes its job's number to FOLDER/held, and goes on when the batch script has heard the scheduler's warning. A
test can so send that at a known step, however slow the machine.
"""

import os
import sys
import time
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from pathcoder.cli.main import main
from pathcoder.runner import steps

folder, farm = Path(sys.argv.pop(1)), steps.farm


@cache  # only on a rank that gets a task, since this loads TensorFlow
def hold(channel):
    from pathcoder.runner.checkpoint import Checkpoints

    pause, batches = Checkpoints.pause, count(1)

    def held_pause(self, snapshot):
        if next(batches) == 3:
            with suppress(FileExistsError):
                (folder / "first").mkdir()
                (folder / "first" / "held").write_text(Path(os.environ["PATHCODER_STOP_FILE"]).stem.partition("-")[2])
                (folder / "first" / "held").rename(folder / "held")
                while not channel.stopping():
                    time.sleep(0.05)
        pause(self, snapshot)

    Checkpoints.pause = held_pause


def held_farm(world, team, dispatcher, work, *rest):
    def held_work(task, channel):
        hold(channel)
        work(task, channel)

    return farm(world, team, dispatcher, held_work, *rest)


steps.farm = held_farm
main()

"""Farms tasks that only wait. Arguments: the team size, and a scenario. Rank 0 prints the notes it got."""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from pathcoder.cluster.farm import WAIT, farm
from pathcoder.cluster.world import join_world

size, scenario, folder = int(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
notes = []

with join_world() as world:
    team = world.split(world.rank // size)

    def work(task, channel):
        channel.tell({"task": task, "team": team.exchange(world.rank), "tasks": team.exchange(task)})
        (folder / f"task-{task}").touch()
        (folder / f"rank-{world.rank}").touch()
        while len(list(folder.glob("rank-*"))) < world.size:  # so that no rank can take them all
            time.sleep(0.01)
        if scenario == "raise" and world.rank == world.size - 1:
            raise RuntimeError("one rank fails")
        while scenario == "slow" and world.rank == 0 and len(list(folder.glob("task-*"))) < 8:
            time.sleep(0.01)

        while scenario == "alarm" and not any(team.exchange(channel.stopping())):
            time.sleep(0.01)
        if scenario == "alarm":
            channel.stop()

    def alarm():
        return scenario == "alarm" and world.rank == world.size - 1 and len(list(folder.glob("rank-*"))) == world.size

    queue = iter([1, 5, WAIT, 3, 6, 7, 2, 4, 0])
    dispatcher = SimpleNamespace(next_task=lambda: next(queue, None), record=notes.append)
    assert farm(world, team, None if world.rank else dispatcher, work, alarm) == (scenario == "alarm")
    if world.rank == 0:
        print(json.dumps(notes))

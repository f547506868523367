"""Farms tasks that only wait. Arguments: the team size, and a scenario. Rank 0 prints the notes it got."""

import json
import sys
import time
from pathlib import Path

from pathcoder.cluster.farm import farm
from pathcoder.cluster.world import join_world

size, scenario, folder = int(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
COSTS = [1, 9, 3, 7, 2, 8, 5, 4]
notes = []

with join_world() as world:
    team = world.split(world.rank // size)

    def work(task, tell):
        tell({"task": task, "team": team.exchange(world.rank), "tasks": team.exchange(task)})
        (folder / f"task-{task}").touch()
        (folder / f"rank-{world.rank}").touch()
        while len(list(folder.glob("rank-*"))) < world.size:  # so that no rank can take them all
            time.sleep(0.01)
        if scenario == "raise" and world.rank == world.size - 1:
            raise RuntimeError("one rank fails")
        while scenario == "slow" and world.rank == 0 and len(list(folder.glob("task-*"))) < len(COSTS):
            time.sleep(0.01)

    farm(world, team, COSTS, work, notes.append)
    if world.rank == 0:
        print(json.dumps(notes))

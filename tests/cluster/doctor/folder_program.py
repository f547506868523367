"""Checks a folder that all ranks share, then one of each rank's own."""

import sys
from pathlib import Path

from pathcoder.cluster.doctor import storage
from pathcoder.cluster.world import join_world

storage._SHOW_SECONDS = 0
with join_world() as world:
    shared = storage.check_folder(world, Path(sys.argv[1]))
    if world.rank:  # as on another node, where rank 0's folder is not
        Path.glob = lambda *_: iter(())
    apart = storage.check_folder(world, Path(sys.argv[1]))
    if world.rank == 0:
        print(shared.verdict, apart.verdict, apart.detail)

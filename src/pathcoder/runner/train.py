"""The training step of a run: every missing member, spread over the job's ranks."""

import logging
import signal
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from pathcoder.cluster.alarm import Alarm
from pathcoder.cluster.farm import WorkerChannel, farm
from pathcoder.cluster.lease import Lease
from pathcoder.cluster.placement import Placement, place
from pathcoder.cluster.staging import staged
from pathcoder.cluster.world import World
from pathcoder.nn.device import import_tensorflow
from pathcoder.runner.dispatcher import MemberDispatcher
from pathcoder.runner.events import append_event
from pathcoder.runner.folder import Manifest, RunFolder, keep_if_whole
from pathcoder.runner.options import RunOptions
from pathcoder.support.progress import progress

if TYPE_CHECKING:
    from pathcoder.runner.rank import Rank

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    stopped: bool = False
    #: On rank 0, the cause for each member that failed for good.
    failures: dict[str, str] = field(default_factory=dict)


def train_missing(
    world: World, folder: RunFolder, manifest: Manifest, options: RunOptions, lease: Lease | None, alarm: Alarm
) -> Outcome:
    """Every rank calls this, and rank 0 brings its `lease`. It returns when there is nothing more that it can train."""
    plan = manifest.plan
    world.together(lambda: [keep_if_whole(folder.member(m.name)) for m in plan.members[world.rank :: world.size]])
    missing = [plan.by_name[name] for name in world.on_first(lambda: [m.name for m in folder.untrained(plan)])]
    if lease:
        log.info("train: %d of %d networks to do, on %d rank(s)", len(missing), len(plan.members), world.size)
        layout = {"ranks": world.size, "group_size": options.group_size, "missing": len(missing)}
        append_event(folder.events, {"event": "run", **layout, "versions": manifest.versions})
    if not missing:
        return Outcome()
    own = place(world)
    placement = Placement(options.threads or own.threads, own.gpu_slot)
    team = world.split(world.rank // options.group_size)
    with ExitStack() as stack:
        stack.enter_context(alarm.hearing([signal.SIGTERM]))  # no other step can act on it soon
        corpus = stack.enter_context(staged(world, folder.path / manifest.corpus, options.scratch))
        local = manifest.model_copy(update={"corpus": corpus.absolute()})

        @cache  # a rank that gets no task never loads TensorFlow
        def rank() -> "Rank":
            import_tensorflow()
            from pathcoder.runner.rank import Rank

            return Rank(stack, world, team, placement, folder, local, options)

        def work(task: int, channel: WorkerChannel) -> None:
            rank().attempt(plan.members[task], channel)

        dispatcher = None
        if lease:
            dispatcher = MemberDispatcher(
                folder, plan, missing, lease, options, stack.enter_context(progress("train", len(missing)))
            )
        stopped = farm(world, team, dispatcher, work, alarm)
    return Outcome(stopped, dispatcher.failures if dispatcher else {})

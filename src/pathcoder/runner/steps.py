"""A run from start to finish, on every rank of its job."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from pathcoder.cluster.alarm import WARNINGS, Alarm
from pathcoder.cluster.deadline import job_end
from pathcoder.cluster.lease import Lease
from pathcoder.cluster.world import join_world
from pathcoder.runner.events import append_event
from pathcoder.runner.folder import Manifest, RunFolder
from pathcoder.runner.options import RunOptions
from pathcoder.runner.start import start_run
from pathcoder.runner.train import Outcome, train_missing
from pathcoder.study.job import Job
from pathcoder.support.errors import PathcoderError, StoppedError

log = logging.getLogger(__name__)

T = TypeVar("T")


def run_steps(
    load: Callable[[], tuple[Job, str]], folder: RunFolder, options: RunOptions, report: Callable[[], T]
) -> T | None:
    """Rank 0 alone calls `load`, for the job and its name, and `report`. All ranks raise the same error, if any."""
    alarm, began = Alarm(), time.time()
    with alarm.hearing(WARNINGS), join_world() as world, ExitStack() as held:
        world.together(lambda: options.check(world))
        end = None if world.rank else began + options.time_limit if options.time_limit else job_end()
        if (seconds_left := world.on_first(lambda: end and end - time.time())) is not None:
            alarm.ring_before(seconds_left)
        started = world.together(lambda: None if world.rank else start_run(*load(), folder, held))
        manifest = Manifest.model_validate(world.on_first(lambda: started and started[0].model_dump(mode="json")))
        if options.until == "prepare":
            return None
        lease = started and started[1]
        outcome = train_missing(world, folder, manifest, options, lease, alarm)
        return world.together(lambda: _finish(folder, manifest, options, lease, outcome, report) if lease else None)


def _finish(
    folder: RunFolder, manifest: Manifest, options: RunOptions, lease: Lease, outcome: Outcome, report: Callable[[], T]
) -> T | None:
    """After a failure, what did train is still reported."""
    plan, tables = manifest.plan, None
    untrained = {member.name for member in folder.untrained(plan)}
    doomed = {name for name in untrained if any(other.name in outcome.failures for other in plan.networks(name))}
    if outcome.stopped and (untrained - doomed or options.until == "report"):
        append_event(folder.events, {"event": "paused", "missing": len(untrained)})
        left = f"{len(untrained)} of {len(plan.members)} networks" if untrained else "the report"
        raise StoppedError(f"stopped with {left} left; run the same command again to go on")
    if options.until == "report" and any(untrained.isdisjoint(result.members) for result in plan.results):
        with lease.holding("report", lambda: log.info("waiting for another run's report")):
            tables = report()
    if outcome.failures:
        name, cause = next(iter(outcome.failures.items()))
        raise PathcoderError(
            f"{len(outcome.failures)} of {len(plan.members)} networks failed, and `pathcoder status` lists them. "
            f"The first was {plan.by_name[name]}: {cause}"
        )
    return tables

"""How far a run has got, from its folder alone."""

from dataclasses import dataclass

from pathcoder.cluster.lease import is_leased
from pathcoder.runner.events import read_events
from pathcoder.runner.folder import RunFolder


@dataclass(frozen=True)
class Status:
    done: bool
    members: int
    members_done: int
    results: int
    results_done: int
    #: The cause, for each untrained member whose last attempt failed.
    failures: dict[str, str]
    #: Training time left at the pace so far, on the last run's ranks. None until a member has finished.
    seconds_left: float | None
    last_event: str | None
    #: Whether a run is at work in the folder now.
    running: bool = False
    #: Untrained members that will go on from a checkpoint.
    checkpoints: int = 0


def run_status(folder: RunFolder) -> Status:
    plan, events = folder.read_manifest().plan, read_events(folder.events)
    untrained = folder.untrained(plan)
    latest = {event["member"]: event for event in events if "member" in event}
    state = {name: event["event"] for name, event in latest.items()}

    timed = [member for member in plan.members if state.get(member.name) == "finished"]
    layout = next((event for event in reversed(events) if event["event"] == "run"), None)
    seconds_left = None if untrained else 0.0
    if untrained and timed and layout:
        pace = sum(latest[m.name]["seconds"] for m in timed) / max(sum(m.training_tokens for m in timed), 1)
        teams = min(layout["ranks"] // layout["group_size"], len(untrained))
        seconds_left = pace * sum(member.training_tokens for member in untrained) / teams

    results_done = sum(folder.result(result.name).exists() for result in plan.results)
    return Status(
        done=not untrained and results_done == len(plan.results) and folder.report.is_complete(),
        members=len(plan.members),
        members_done=len(plan.members) - len(untrained),
        results=len(plan.results),
        results_done=results_done,
        failures={str(m): latest[m.name]["cause"] for m in untrained if state.get(m.name) == "failed"},
        seconds_left=seconds_left,
        last_event=events[-1]["time"] if events else None,
        running=is_leased(folder.locks),
        checkpoints=sum(folder.checkpoint(member.name).exists() for member in untrained),
    )

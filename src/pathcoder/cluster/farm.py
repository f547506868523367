"""Hands tasks to teams of ranks as they come free.

Rank 0 trains like any other, and dispatches from a thread that sleeps between polls. A one-sided counter
would need no thread, but stalls while rank 0 computes, and not every MPI offers it across nodes.
"""

import json
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from pathcoder.cluster.world import POLL_SECONDS, World

#: Sends a JSON-serialisable note to rank 0.
Tell = Callable[[Any], None]
_NEXT, _NOTE = 1, 2


def farm(
    world: World, team: World, costs: Sequence[float], work: Callable[[int, Tell], None], on_note: Callable[[Any], None]
) -> None:
    """Have one team run `work(i, tell)` on all its ranks for each task `i`, the costliest first.

    Every rank of `world` calls this with the same `costs`, and returns when all the tasks are done. What a
    team's first rank tells is passed to `on_note` on rank 0, in order and one note at a time.
    """
    leaders = sum(world.exchange(team.rank == 0))
    channel = world.split(0)
    desk = _Dispatcher(channel, costs, on_note, leaders - 1) if world.rank == 0 else _Client(channel)
    leads = team.rank == 0
    while (task := team.exchange(desk.next_task() if leads else None)[0]) is not None:
        work(task, desk.tell if leads else lambda _: None)
    desk.close()
    world.exchange(None)


class _Dispatcher:
    def __init__(self, channel: World, costs: Sequence[float], on_note: Callable[[Any], None], clients: int) -> None:
        self._channel, self._on_note = channel, on_note
        self._queue = iter(sorted(range(len(costs)), key=lambda task: -costs[task]))
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._serve, args=[clients], name="dispatcher", daemon=True)
        self._thread.start()

    def next_task(self) -> int | None:
        with self._lock:
            return next(self._queue, None)

    def tell(self, note: Any) -> None:
        with self._lock:
            self._on_note(note)

    def close(self) -> None:
        self._thread.join()

    def _serve(self, clients: int) -> None:
        try:
            while clients:
                source, tag, note = _receive(self._channel)
                if tag == _NOTE:
                    self.tell(note)
                else:
                    task = self.next_task()
                    _send(self._channel, source, _NEXT, task)
                    clients -= task is None
        except BaseException as error:
            self._channel.abort(error)


class _Client:
    def __init__(self, channel: World) -> None:
        self._channel = channel

    def next_task(self) -> int | None:
        _send(self._channel, 0, _NEXT, None)
        task: int | None = _receive(self._channel)[2]
        return task

    def tell(self, note: Any) -> None:
        _send(self._channel, 0, _NOTE, note)

    def close(self) -> None:
        """A client holds nothing open."""


def _send(channel: World, rank: int, tag: int, value: Any) -> None:
    channel.comm.Send(json.dumps(value).encode(), rank, tag)


def _receive(channel: World) -> tuple[int, int, Any]:
    from mpi4py import MPI

    status = MPI.Status()
    while not channel.comm.Iprobe(status=status):
        time.sleep(POLL_SECONDS)
    message = bytearray(status.Get_count(MPI.BYTE))
    channel.comm.Recv(message, status.Get_source(), status.Get_tag())
    return status.Get_source(), status.Get_tag(), json.loads(message)

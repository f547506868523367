import sys

from helpers import execute

#: Each rank in turn fails in the middle of a relay, whose messages are too large for MPI to buffer.
PROGRAM = """
from pathcoder.cluster.world import join_world
from pathcoder.support.errors import InputError

def messages():
    yield bytes([world.rank]) * 1_000_000
    if world.rank == failing:
        raise InputError(f"rank {failing}")
    yield b""

def work():
    turns = [0, 1, 2, 1]
    world.relay(turns, (messages() for rank in turns if rank == world.rank), lambda own: taken.append(list(own)))
    world.check()
    return [[(len(message), set(message)) for message in own] for own in taken]

with join_world() as world:
    for failing in (0, 1, 2, None):
        taken = []
        try:
            found = world.together(work)
        except InputError as error:
            assert (str(error), error.silent) == (f"rank {failing}", world.rank > 0)
        else:
            assert failing is None
    if not world.rank:
        print(found)
"""


def test_a_rank_that_fails_in_a_relay_leaves_none_waiting():
    expected = [[(1_000_000, {rank}), (0, set())] for rank in (0, 1, 2, 1)]
    assert execute(sys.executable, "-c", PROGRAM, ranks=3).stdout.strip() == str(expected)

"""failing_writes.py FOLDER ROUNDS COMMAND...: run each command, given as JSON, while no file may pass some size.

It prints for each attempt its status, its errors, and whether FOLDER is as it was.
"""

import hashlib
import io
import json
import random
import resource
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from pathcoder.cli.main import main


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "events.jsonl")
    return {str(path): hashlib.sha1(path.read_bytes()).hexdigest() for path in files}


def attempt(command, most):
    sys.argv[1:], errors, status = command, io.StringIO(), 0
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, resource.RLIM_INFINITY))
    try:
        with redirect_stderr(errors), redirect_stdout(io.StringIO()):
            main()
    except SystemExit as end:
        status = end.code
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    return status, [line for line in errors.getvalue().splitlines() if line.startswith("error")]


folder, rounds, draw = Path(sys.argv[1]), int(sys.argv[2]), random.Random(0)
for command in map(json.loads, sys.argv[3:]):
    assert attempt(command, resource.RLIM_INFINITY) == (0, []), command
    for most in [draw.randrange(200), *(int(2 ** draw.uniform(8, 19)) for _ in range(rounds))]:
        before = contents(folder)
        status, errors = attempt(command, most)
        print(json.dumps([command[0], most, status, errors, contents(folder) == before]))

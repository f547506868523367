"""What `env/setup.sh` would install. Installing it takes minutes, so the tests stop at the list."""

import re
import sys

import pytest
from helpers import ROOT, execute


def names(lines):
    return {re.match(r"[\w-]+", line)[0].lower().replace("_", "-") for line in lines if line[0] not in "#-"}


def pinned(file):
    lines = (ROOT / "env" / file).read_text().splitlines()
    return names(lines).union(*(pinned(line.split()[1]) for line in lines if line.startswith("--constraint")))


@pytest.mark.parametrize("stack", ["cpu", "tf2.15", "v100"])
def test_a_stack_pins_all_that_it_asks_for(stack):
    script = 'root=$0; source "$root/env/stack.sh"; choose_stack "$1"; echo "$pins"; requirements "$2" mpich,dev'
    pins, *wanted = execute("bash", "-c", script, ROOT, stack, sys.prefix).stdout.splitlines()
    assert names(wanted) - {"setuptools"} <= pinned(pins)
    assert ("tensorflow-cpu" in names(wanted)) == (stack != "v100")


def test_setup_keeps_out_of_a_folder_of_other_files(tmp_path):
    (tmp_path / "mine").touch()
    assert "holds other files" in execute(ROOT / "env" / "setup.sh", "--venv", tmp_path, status=2).stderr
    (tmp_path / "pyvenv.cfg").touch()
    done = execute(ROOT / "env" / "setup.sh", "--venv", tmp_path, "--stack", "v100", status=2)
    assert "was made for 'cpu mpich'" in done.stderr

#!/usr/bin/env bash
# tests/run.sh [PYTEST OPTION]...: set up .venv, build Horovod if this machine can, and run the tests.
# With no options they run side by side.
#
#   PATHCODER_DATA         a folder with tcga/reports.csv.gz, for the tests on real reports
#   PATHCODER_REQUIRE_ALL  if set, a Horovod or Slurm test that cannot run fails instead of being skipped
#   PATHCODER_SHORTCUTS    if empty, no test takes the shortcuts of tests/startup/sitecustomize.py
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

env/setup.sh --dev
env/build-horovod.sh || [[ $? == 3 ]] # no compiler: the Horovod tests say so
# shellcheck source=env/loopback.sh
source env/loopback.sh
# One more worker than cores, since the schedulers' tests mostly wait.
cores=$(nproc)
(($#)) || set -- --numprocesses=$((cores < 6 ? cores + 1 : 6))
exec .venv/bin/python -m pytest "$@"

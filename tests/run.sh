#!/usr/bin/env bash
# tests/run.sh [PYTEST OPTION]...: set up .venv, build Horovod if this machine can, and run the tests.
#
#   PATHCODER_DATA         a folder with tcga/reports.csv.gz, for the tests on real reports
#   PATHCODER_REQUIRE_ALL  if set, a Horovod or Slurm test that cannot run fails instead of being skipped
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

env/setup.sh --dev
env/build-horovod.sh || [[ $? == 3 ]] # no compiler: the Horovod tests say so
# shellcheck source=env/loopback.sh
source env/loopback.sh
exec .venv/bin/python -m pytest "$@"

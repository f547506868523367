#!/usr/bin/env bash
# launch/local.sh JOB [OPTION]...: run a study on this machine, with one rank for each core.
# It sets up .venv first if need be. Options go to `pathcoder run`. RANKS sets another number of ranks.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
(($#)) || { echo "usage: launch/local.sh JOB [--out RUN] [--set KEY=VALUE]..." >&2; exit 2; }

"$root/env/setup.sh"
# shellcheck source=env/loopback.sh
source "$root/env/loopback.sh"
if [[ -t 2 ]]; then # mpiexec hides the terminal from the ranks
  export TTY_COMPATIBLE=1 COLUMNS=${COLUMNS:-$(tput cols 2>/dev/null || echo 80)}
fi
ranks=${RANKS:-$(env -u OMP_NUM_THREADS nproc)}
exec "$root/.venv/bin/mpiexec" -launcher fork -n "$ranks" "$root/.venv/bin/pathcoder" run "$@"

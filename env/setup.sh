#!/usr/bin/env bash
# env/setup.sh [--dev]: make .venv, with the pinned packages, an MPI and this checkout. Needs no root.
# --dev adds the tools for tests and checks. PYTHON names the interpreter. A second call returns at once.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

case "$*" in
  "") extras=mpich ;;
  --dev) extras=mpich,dev ;;
  *) echo "usage: env/setup.sh [--dev]" >&2; exit 2 ;;
esac

# The checkout's path counts, since a virtual environment cannot be moved.
stamp=$({ echo "$root"; cat "$root/setup.cfg" "$root/env/constraints.txt"; } | cksum)
installed=$(cat "$venv/installed" 2>/dev/null || true)
if [[ -x $venv/bin/python && ($installed == "$stamp $extras $root" || $installed == "$stamp mpich,dev $root") ]]; then
  exit 0
fi
if [[ -n $installed && ($installed != *" $root" || ! -x $venv/bin/python) ]]; then
  rm -rf "$venv"
fi

find_python() {
  local python
  for python in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
    if "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  echo "setup: found no Python 3.11 to 3.13; load one, or name it in PYTHON" >&2
  exit 2
}

if ! "$venv/bin/python" -m pip --version &>/dev/null; then
  python=$(find_python)
  if ! "$python" -m venv "$venv" &>/dev/null; then # Debian keeps ensurepip in a package that needs root
    "$python" -m venv --clear --without-pip "$venv"
    "$python" -m pip --python "$venv/bin/python" install --quiet pip
  fi
fi
echo "setup: installing into $venv; the first time takes a few minutes" >&2
(cd "$root" && "$venv/bin/python" -m pip install --quiet --constraint env/constraints.txt --editable ".[$extras]") >&2
echo "$stamp $extras $root" >"$venv/installed"

#!/usr/bin/env bash
# env/download.sh DIR [STACK]: fill DIR with all that `env/setup.sh --wheels DIR` may need, Horovod's source included.
# Run it on a machine with a network, and with the cluster's kind of processor and version of Python.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=env/stack.sh
source "$root/env/stack.sh"
[[ ($# == 1 || $# == 2) && $1 != -* ]] || { echo "usage: env/download.sh DIR [cpu|tf2.15|v100]" >&2; exit 2; }
folder=$(realpath -m -- "$1")
choose_stack "${2:-cpu}"
[[ -n $pins ]] || { echo "download: name the stack nearest to the site's TensorFlow: cpu or tf2.15" >&2; exit 2; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
make_venv "$work"
requirements "$work" mpich,dev >"$work/requirements.txt" # dev includes serve
builders=(setuptools wheel packaging)
pinned_pip "$work" download --quiet --dest "$folder" --requirement "$work/requirements.txt" \
  pip "${builders[@]}" 'cmake<4' cloudpickle psutil pyyaml cffi
pinned_pip "$work" install --quiet "${builders[@]}" # to read Horovod's metadata
pinned_pip "$work" download --quiet --dest "$folder" --no-deps --no-build-isolation "horovod==$horovod_version"
echo "download: copy $folder to the cluster, and give it to env/setup.sh --wheels" >&2

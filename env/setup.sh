#!/usr/bin/env bash
# env/setup.sh [OPTION]...: make .venv, with the pinned packages, an MPI and this checkout. Needs no root.
# PYTHON names the interpreter. A second call returns at once.
#
#   --serve        add what `pathcoder serve` needs
#   --dev          add that, and the tools for tests and checks
#   --stack NAME   cpu (the default), tf2.15 (on CPUs), v100, or site for the TensorFlow and MPI of loaded modules
#   --venv DIR     make it here instead
#   --site-mpi     install no MPI, and use that of the loaded module
#   --horovod      build Horovod too
#   --wheels DIR   use no network, only this folder from env/download.sh
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=env/stack.sh
source "$root/env/stack.sh"

usage() {
  echo "usage: env/setup.sh [--serve] [--dev] [--stack NAME] [--venv DIR] [--site-mpi] [--horovod] [--wheels DIR]" >&2
  exit 2
}
refuse() { echo "setup: $*" >&2; exit 2; }

venv=$root/.venv stack=cpu mpi=mpich extra='' horovod='' wheels=''
while (($#)); do
  case $1 in
    --serve) extra=${extra:-,serve} ;;
    --dev) extra=,dev ;;
    --site-mpi) mpi='' ;;
    --horovod) horovod=1 ;;
    --stack) (($# > 1)) || usage; stack=$2; shift ;;
    --venv) (($# > 1)) || usage; venv=$(realpath -ms -- "$2"); shift ;;
    --wheels) (($# > 1)) || usage; wheels=$(realpath -m -- "$2"); shift ;;
    *) usage ;;
  esac
  shift
done
choose_stack "$stack"
[[ $stack != site ]] || mpi=''
if [[ -n $wheels ]]; then
  [[ -d $wheels ]] || refuse "$wheels: is not a folder; fill one with env/download.sh"
  wheels=${wheels//%/%25}
  export PIP_NO_INDEX=1 PIP_FIND_LINKS=file://${wheels// /%20} # pip splits the variable at spaces
fi

# Another TensorFlow or MPI cannot be laid over the first.
kind="$stack ${mpi:-site-mpi}"
if [[ -e $venv/pyvenv.cfg ]]; then
  made=$(cat "$venv/stack" 2>/dev/null || echo "cpu mpich")
  if [[ $made != "$kind" ]]; then
    refuse "$venv: was made for '$made', not '$kind'; delete it, or choose another --venv"
  fi
elif [[ $venv != "$root/.venv" && -n $(ls -A "$venv" 2>/dev/null) ]]; then
  refuse "$venv: holds other files; choose another --venv"
fi

# The checkout's path counts, since a virtual environment cannot be moved.
stamp=$({ echo "$root"; cat "$root/setup.cfg" "$root"/env/constraints*.txt; } | cksum)
installed=$(cat "$venv/installed" 2>/dev/null || true)
case $installed in # dev includes serve, and either includes none
  "$stamp $mpi$extra $root" | "$stamp $mpi${extra:-,serve} $root" | "$stamp $mpi,dev $root") enough=1 ;;
  *) enough='' ;;
esac
if [[ ! -x $venv/bin/python || -z $enough ]]; then
  if [[ -n $installed && ($installed != *" $root" || ! -x $venv/bin/python) ]]; then
    rm -rf "$venv"
  fi
  make_venv "$venv"
  echo "$kind" >"$venv/stack"
  echo "setup: installing into $venv; the first time takes a few minutes" >&2
  requirements "$venv" "$mpi$extra" >"$venv/requirements.txt"
  pinned_pip "$venv" install --quiet --requirement "$venv/requirements.txt"
  pinned_pip "$venv" install --quiet --no-deps --editable .
  echo "$stamp $mpi$extra $root" >"$venv/installed"
fi
[[ -z $horovod ]] || "$root/env/build-horovod.sh" "$venv"

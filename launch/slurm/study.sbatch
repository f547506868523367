#!/usr/bin/env bash
# sbatch [SBATCH OPTION]... launch/slurm/study.sbatch JOB [OPTION]...
#
# Runs a study with one rank for each Slurm task. Options after JOB go to `pathcoder run`; options
# before the script override the lines below. After a time limit, submit it again: finished networks
# are kept and the others start over, so the limit must be long enough for one network.
# Run env/setup.sh first, since compute nodes often have no network.
#
#   PATHCODER        the program; by default this checkout's, or else the one on PATH
#   SLURM_MPI_TYPE   pmi2 for MPICH (the default), pmix for Open MPI
#
#SBATCH --job-name=pathcoder
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --time=02:00:00
#SBATCH --output=pathcoder-%j.out
#SBATCH --open-mode=append
set -euo pipefail
(($#)) || { echo "usage: sbatch launch/slurm/study.sbatch JOB [--out RUN] [--set KEY=VALUE]..." >&2; exit 2; }

find_program() {
  # Slurm runs a copy of this script, but knows where the original is.
  local script candidate
  script=$(scontrol show job "$SLURM_JOB_ID" 2>/dev/null | sed -n 's/^ *Command=//p') || true
  for candidate in "${script%%launch/slurm/study.sbatch*}.venv/bin/pathcoder" .venv/bin/pathcoder pathcoder; do
    command -v "$candidate" && return
  done
  echo "study.sbatch: pathcoder is not installed; run env/setup.sh, or name the program in PATHCODER" >&2
  exit 2
}
program=${PATHCODER:-$(find_program)}

# The mpich wheel's default transport, UCX, now and then announces itself in a longer line than Slurm's pmi2 reads.
if [[ -e $(dirname "$program")/mpichversion ]]; then
  export MPIR_CVAR_CH4_NETMOD=${MPIR_CVAR_CH4_NETMOD:-ofi}
fi
# Since Slurm 22.05, srun may not inherit sbatch's --cpus-per-task.
exec srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit=1 \
  ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} "$program" run "$@"

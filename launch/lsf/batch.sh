#!/usr/bin/env bash
# batch.sh LAUNCHER...: the body of the .bsub scripts beside it. A script on bsub's input takes no arguments, so:
#
#   JOB, OUT    the job, and the run folder if not the default
#   OPTIONS     more options for `pathcoder run`, split at spaces
#   PATHCODER   the program; by default this checkout's, or else the one on PATH
#   REQUEUES    how often the job may requeue; by default 20
set -euo pipefail
name=$PWD/pathcoder-$LSB_JOBID
exec >>"$name.out" 2>&1 # LSF keeps no output of a run that it requeues
name+=-${LSB_JOBINDEX:-0}
# shellcheck source=launch/program.sh
source "$(dirname "${BASH_SOURCE[0]}")/../program.sh"
read -ra options <<<"${OPTIONS:-}"
if [[ $1 == mpirun && ${CUDA_VISIBLE_DEVICES:--1} != -1 ]]; then # MPICH's mpirun would copy this host's GPUs to the others
  export PATHCODER_HOST_GPUS=$HOSTNAME:$CUDA_VISIBLE_DEVICES
  unset CUDA_VISIBLE_DEVICES
fi

# LSF's warning reaches the ranks as a file, so no launcher has to pass it on.
export PATHCODER_STOP_FILE=$name.stop
rm -f "$PATHCODER_STOP_FILE"
warned=''
trap 'warned=1; : >"$PATHCODER_STOP_FILE"' URG USR2
trap 'rm -f "$PATHCODER_STOP_FILE"' EXIT

"$@" "$program" run "${JOB:?name the job, as in JOB=demo bsub < study.bsub}" ${OUT:+--out "$OUT"} "${options[@]}" &
status=0
wait $! || status=$?
while [[ $warned ]]; do # a signal cuts the wait short
  warned='' status=0
  wait $! || status=$?
done

requeues=$(cat "$name.requeues" 2>/dev/null || echo 0)
rm -f "$name.requeues"
if ((status == 75)); then # a checkpoint, and work left: `-Q 75` requeues the job
  ((requeues < ${REQUEUES:-20})) || { echo "out of time again after $requeues requeue(s); submit it once more"; exit 1; }
  echo $((requeues + 1)) >"$name.requeues"
fi
exit "$status"

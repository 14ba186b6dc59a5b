#!/usr/bin/env bash
# What the Slurm scripts share. Usage: slurm_launch.sh PARTITION JOB train|test|paper_tables ARGUMENTS
# GPUS (8) is the number of processes. GPUS_PER_NODE (8; 0 for CPUs), CPUS_PER_TASK (4) and SRUN_ARGS
# go to srun.
set -euo pipefail
per_node=${GPUS_PER_NODE:-8} processes=${GPUS:-8}
((per_node > processes)) && per_node=$processes
read -ra options <<<"--cpus-per-task=${CPUS_PER_TASK:-4} ${SRUN_ARGS:-}"
((per_node)) && options+=(--gres="gpu:$per_node" --ntasks-per-node="$per_node")
exec srun --partition="$1" --job-name="$2" --ntasks="$processes" --kill-on-bad-exit=1 "${options[@]}" \
    python -u "$(dirname "$0")/$3.py" "${@:4}" --launcher slurm

#!/usr/bin/env bash
# Usage: tools/slurm_train.sh PARTITION JOB CONFIG [options of train.py]. See slurm_launch.sh.
set -euo pipefail
exec "$(dirname "$0")/slurm_launch.sh" "${1-}" "${2-}" train "${3:?give a partition, a job name and a config}" "${@:4}"

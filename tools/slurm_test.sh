#!/usr/bin/env bash
# Usage: tools/slurm_test.sh PARTITION JOB CONFIG CHECKPOINT [options of test.py]. See slurm_launch.sh.
set -euo pipefail
exec "$(dirname "$0")/slurm_launch.sh" "${1-}" "${2-}" test "${3-}" "${4:?give a partition, a job name, a config and a checkpoint}" "${@:5}"

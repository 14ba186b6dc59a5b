#!/usr/bin/env bash
# Usage: tools/dist_train.sh CONFIG PROCESSES [options of train.py]
# One process a GPU, or CPU processes where there is none. For several machines, set NNODES,
# NODE_RANK, MASTER_ADDR and PORT on each.
set -euo pipefail
exec "$(dirname "$0")/dist_launch.sh" "${2:?give a config and a number of processes}" train "$1" "${@:3}"

#!/usr/bin/env bash
# Usage: tools/dist_test.sh CONFIG CHECKPOINT PROCESSES [options of test.py]
set -euo pipefail
exec "$(dirname "$0")/dist_launch.sh" "${3:?give a config, a checkpoint and a number of processes}" test "$1" "$2" "${@:4}"

#!/usr/bin/env bash
# What dist_train.sh and dist_test.sh share.
# Usage: dist_launch.sh PROCESSES train|test|paper_tables ARGUMENTS
set -euo pipefail
exec python -m torch.distributed.run \
    --nnodes "${NNODES:-1}" --node_rank "${NODE_RANK:-0}" \
    --master_addr "${MASTER_ADDR:-127.0.0.1}" --master_port "${PORT:-29500}" \
    --nproc_per_node "$1" "$(dirname "$0")/$2.py" "${@:3}" --launcher pytorch

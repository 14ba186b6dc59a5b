"""Listing the NVIDIA GPUs without starting CUDA, which a forked worker could not share."""

from __future__ import annotations

import os
import subprocess

VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> list[str]:
    """Return the GPUs that this process may use, named as in ``$CUDA_VISIBLE_DEVICES``."""
    if VISIBLE_GPUS in os.environ:
        return os.environ[VISIBLE_GPUS].replace(",", " ").split()
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):  # no driver, or no GPU
        return []

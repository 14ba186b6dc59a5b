"""Checking that torch can run on the GPU that it has found."""

from __future__ import annotations

import os
import re

import torch
from mmengine.device import get_device

from mmvtext_plugins.core.errors import InputError

# Where each launcher puts the number that MMEngine takes for the process's GPU.
_LOCAL_RANK = {"pytorch": "LOCAL_RANK", "slurm": "SLURM_LOCALID"}


def usable_device() -> str:
    """Return MMEngine's device, such as ``cpu`` or ``cuda``, after checking that torch can use it.

    Raises:
        InputError: The GPU is older than all the kernels in this build of torch.
    """
    device: str = get_device()
    if device == "cuda":
        built_for = re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
        major, minor = torch.cuda.get_device_capability()
        if built_for and 10 * major + minor < min(map(int, built_for)):
            raise InputError(
                f"torch {torch.__version__} has no kernels for this {torch.cuda.get_device_name()} "
                f"(compute capability {major}.{minor}). Install a build for CUDA 12.6 or older, "
                "such as: pip install torch==2.7.1 torchvision==0.22.1. To use the CPU, set "
                "CUDA_VISIBLE_DEVICES to nothing"
            )
    return device


def check_local_rank(launcher: str) -> None:
    """Raise an InputError if this machine has no GPU left for this process.

    Args:
        launcher: The launcher that started the process, such as ``pytorch`` or ``slurm``.
    """
    rank, gpus = int(os.environ.get(_LOCAL_RANK.get(launcher, ""), 0)), torch.cuda.device_count()
    if rank >= gpus:
        raise InputError(
            f"each process needs a GPU of its own, but process {rank + 1} on this machine sees "
            f"only {gpus}. Start fewer, or set CUDA_VISIBLE_DEVICES to nothing to use the CPU"
        )

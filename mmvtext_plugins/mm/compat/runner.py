"""Repairs to how mmengine's runner loads checkpoints, saves them and starts its processes."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.model import MMDistributedDataParallel
from mmengine.runner import CheckpointLoader, Runner
from mmengine.runner import runner as runner_module

from mmvtext_plugins.mm.checkpoints import PRETRAINED, read_checkpoint
from mmvtext_plugins.mm.devices import check_local_rank
from mmvtext_plugins.mm.work_folders import find_checkpoint, latest_checkpoint
from mmvtext_plugins.runtime.files import atomic_path


def repair_runner() -> None:
    """Patch MMEngine's runner for safe checkpoints, and for distributed runs on CPUs or GPUs."""
    CheckpointLoader.register_scheme("", load_from_local, force=True)
    if get_device() == "cpu":
        _distribute_over_gloo()
    elif get_device() == "cuda":
        _check_gpus_before_distributing()
    _leave_frozen_models_unwrapped()
    _save_checkpoints_whole()


def load_from_local(filename: str, map_location: Any) -> Any:
    """Read a local checkpoint safely. This replaces MMEngine's reader, which fails on torch 2.6.

    MMEngine logs the end of this function's name as the place that the checkpoint came from.

    Args:
        filename: A checkpoint, a work folder, or ``pretrained``.
        map_location: The device for the tensors, as in ``torch.load``.

    Returns:
        The checkpoint's dict.
    """
    if filename == PRETRAINED:  # ``DictionaryHook`` checks that the model has such weights
        return {"meta": {PRETRAINED: True}, "state_dict": {}}
    return read_checkpoint(find_checkpoint(filename), map_location)


def _distribute_over_gloo() -> None:
    """Run several processes on CPUs. mmengine assumes that every process has a GPU."""
    init_dist, init_wrapper = runner_module.init_dist, MMDistributedDataParallel.__init__

    def init_dist_on_cpu(launcher: str, **settings: Any) -> None:
        cuda: Any = torch.cuda
        real = cuda.set_device, cuda.device_count
        cuda.set_device, cuda.device_count = lambda _: None, lambda: 1
        try:
            init_dist(launcher, **{**settings, "backend": "gloo"})
        finally:
            cuda.set_device, cuda.device_count = real

    def init_wrapper_on_cpu(self: Any, *args: Any, **settings: Any) -> None:
        init_wrapper(self, *args, **{**settings, "device_ids": None})

    runner_module.init_dist = init_dist_on_cpu
    MMDistributedDataParallel.__init__ = init_wrapper_on_cpu


def _check_gpus_before_distributing() -> None:
    """Refuse more processes than GPUs, where mmengine ends in "invalid device ordinal"."""
    init_dist = runner_module.init_dist

    def init_dist_on_own_gpu(launcher: str, **settings: Any) -> None:
        check_local_rank(launcher)
        init_dist(launcher, **settings)

    runner_module.init_dist = init_dist_on_own_gpu


def _leave_frozen_models_unwrapped() -> None:
    """Skip the DDP wrapper for a model with no trainable weights, which DDP would refuse."""
    wrap = Runner.wrap_model

    def wrap_model(self: Any, model_wrapper_cfg: Any, model: Any) -> Any:
        if self.distributed and not any(weights.requires_grad for weights in model.parameters()):
            return model.to(get_device())
        return wrap(self, model_wrapper_cfg, model)

    Runner.wrap_model = wrap_model


def _save_checkpoints_whole() -> None:
    """Save checkpoints atomically. mmengine writes in place, so a kill leaves a broken file."""
    save_in_place = runner_module.save_checkpoint

    def save_checkpoint(checkpoint: Any, filename: str, *args: Any, **settings: Any) -> None:
        is_remote = "://" in str(filename)
        with nullcontext(filename) if is_remote else atomic_path(filename) as target:
            save_in_place(checkpoint, str(target), *args, **settings)

    def find_latest_checkpoint(folder: str) -> str | None:
        latest = latest_checkpoint(Path(folder))
        return None if latest is None else str(latest)

    runner_module.save_checkpoint = save_checkpoint
    runner_module.find_latest_checkpoint = find_latest_checkpoint

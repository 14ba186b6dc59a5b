"""Collating lines so that a loader's worker can send a batch in one piece."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from mmengine.dataset import pseudo_collate
from mmengine.registry import FUNCTIONS
from torch.utils.data import get_worker_info


@FUNCTIONS.register_module()
def line_collate(lines: Sequence[dict[str, Any]]) -> Any:
    """Collate lines as ``pseudo_collate`` does, with all their pixels in one block of memory.

    A worker shares each block by a file descriptor of its own, which for one line takes about as
    long as loading it.

    Args:
        lines: What the pipeline gave for each line.

    Returns:
        The lists ``inputs`` and ``data_samples``.
    """
    batch = pseudo_collate(lines)
    inputs = batch["inputs"]
    if get_worker_info() is not None and torch.is_tensor(inputs[0]):
        block = torch.cat([line.flatten() for line in inputs])
        parts = block.split([line.numel() for line in inputs])
        batch["inputs"] = [part.view(line.shape) for part, line in zip(parts, inputs)]
    return batch

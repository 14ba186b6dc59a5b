"""Validation and test loops that read lines in batches, with the results of reading each alone."""

from __future__ import annotations

from typing import Any, Callable

import torch
from mmengine.runner import TestLoop, ValLoop
from mmengine.runner.amp import autocast
from mmocr.registry import LOOPS

from mmvtext_plugins.ocr.models import in_batches_of_one_shape

# The most values in one pass of the network: 64 grey lines of 200 x 32. It bounds the memory.
_MOST_VALUES = 64 * 200 * 32


@LOOPS.register_module()
class LineValLoop(ValLoop):
    """A validation loop that gives a recogniser only lines of one shape at a time.

    Padding to the widest line of a batch would make a reading depend on the other lines. It takes
    the arguments of MMEngine's ``ValLoop``.
    """

    def run_iter(self, idx: int, data_batch: dict[str, Any]) -> None:
        _run_batch(self, "val", idx, data_batch)


@LOOPS.register_module()
class LineTestLoop(TestLoop):
    """A test loop that gives a recogniser only lines of one shape at a time.

    It works as :class:`LineValLoop` does, and takes the arguments of MMEngine's ``TestLoop``.
    """

    def run_iter(self, idx: int, data_batch: dict[str, Any]) -> None:
        _run_batch(self, "test", idx, data_batch)


def read_unpadded(step: Callable[[Any], list[Any]], batch: dict[str, Any]) -> list[Any]:
    """Run a recogniser on the lines of each shape in turn.

    Args:
        step: The recogniser's ``val_step`` or ``test_step``.
        batch: The lists ``inputs`` and ``data_samples``.

    Returns:
        The data samples with their readings, in the order of ``batch``.
    """
    inputs = batch["inputs"]
    if not torch.is_tensor(inputs[0]):  # test-time augmentation gives a list for each view
        return step(batch)

    def read(rows: list[int]) -> list[Any]:
        count = max(_MOST_VALUES // inputs[rows[0]].numel(), 1)
        parts = (rows[start : start + count] for start in range(0, len(rows), count))
        batches = ({key: [batch[key][row] for row in part] for key in batch} for part in parts)
        return [sample for alike in batches for sample in step(alike)]

    return in_batches_of_one_shape(read, range(len(inputs)), [line.shape for line in inputs])


def _run_batch(loop: Any, mode: str, idx: int, batch: dict[str, Any]) -> None:
    runner = loop.runner
    runner.call_hook(f"before_{mode}_iter", batch_idx=idx, data_batch=batch)
    with torch.no_grad(), autocast(enabled=loop.fp16):
        outputs = read_unpadded(getattr(runner.model, f"{mode}_step"), batch)
    loop.evaluator.process(data_samples=outputs, data_batch=batch)
    runner.call_hook(f"after_{mode}_iter", batch_idx=idx, data_batch=batch, outputs=outputs)

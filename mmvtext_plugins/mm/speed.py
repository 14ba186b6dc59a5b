"""Timing a test, stage by stage."""

from __future__ import annotations

import time
from collections import defaultdict
from contextlib import contextmanager
from typing import Any, Iterator

import torch
from mmengine.dist import all_gather_object
from mmengine.hooks import Hook
from mmocr.models.textrecog.recognizers import BaseRecognizer
from mmocr.registry import HOOKS

LOADING, DETECTION, RECOGNITION, TRACKING = "loading", "detection", "recognition", "tracking"
_STAGES = LOADING, DETECTION, RECOGNITION, TRACKING


class _Stopwatch:
    """A timer that adds the passing time to the total of one stage at a time, or of none."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.stage: str | None = None
        self._since = 0.0

    def switch(self, stage: str | None) -> None:
        if torch.cuda.is_initialized():  # or a stage's kernels would be charged to the next
            torch.cuda.synchronize()
        now = time.perf_counter()
        if self.stage:
            self.seconds[self.stage] += now - self._since
        self.stage, self._since = stage, now


_running: list[_Stopwatch] = []


@contextmanager
def timed(stage: str | None) -> Iterator[None]:
    """Count the time in this block towards a stage, if a test is being timed.

    Args:
        stage: The stage's name, or None to leave the time out.
    """
    outer = [(watch, watch.stage) for watch in _running]
    for watch, _ in outer:
        watch.switch(stage)
    try:
        yield
    finally:
        for watch, earlier in outer:
            watch.switch(earlier)


@HOOKS.register_module()
class SpeedHook(Hook):
    """Add the frames per second to a test's log and metrics, overall and for each stage.

    The keys are ``FPS/overall``, ``FPS/loading``, ``FPS/detection``, ``FPS/recognition`` and
    ``FPS/tracking``, for the stages that ran. A recogniser's test has ``LPS/`` keys, for lines per
    second. Loading is the time for which the model waits, and scoring is left out. With several
    processes, the figures are per process.
    """

    priority = "HIGHEST"  # the figures must be in the metrics before other hooks record those

    def before_test_epoch(self, runner: Any) -> None:
        self._watch, self._count = _Stopwatch(), 0
        model = getattr(runner.model, "module", runner.model)
        self._reads_lines = isinstance(model, BaseRecognizer)
        _running[:] = [self._watch]
        self._watch.switch(LOADING)

    def before_test_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        self._watch.switch(RECOGNITION if self._reads_lines else DETECTION)

    def after_test_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self._count += len(outputs)
        self._watch.switch(LOADING if batch_idx + 1 < len(runner.test_dataloader) else None)

    def after_test_epoch(self, runner: Any, metrics: Any = None) -> None:
        _running.clear()
        counts, ranks = zip(*all_gather_object((self._count, self._watch.seconds)))
        seconds = {stage: sum(rank.get(stage, 0) for rank in ranks) for stage in _STAGES}
        seconds = {"overall": sum(seconds.values()), **seconds}
        rates = {stage: sum(counts) / spent for stage, spent in seconds.items() if spent}
        unit, prefix = ("Lines", "LPS") if self._reads_lines else ("Frames", "FPS")
        listed = ", ".join(f"{stage} {rate:,.1f}" for stage, rate in rates.items())
        runner.logger.info("%s a second%s: %s", unit, " in each process" * (len(ranks) > 1), listed)
        metrics.update({f"{prefix}/{stage}": rate for stage, rate in rates.items()})

"""Hooks."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmocr.registry import HOOKS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.evaluation.submit import check_benchmark, submit
from mmvtext_plugins.mm.datasets import FrameSampler
from mmvtext_plugins.mm.metrics import VideoTextMetric
from mmvtext_plugins.mm.models.dictionary import characters_of, check_characters


@HOOKS.register_module()
class SubmissionHook(Hook):
    """Pack the test split's tracks for a leaderboard when the test ends.

    Args:
        benchmark: ``mmvtext``, ``bovtext``, ``icdar`` or ``dstext``.
        out_file: By default ``submission_<benchmark>.zip`` beside the log.
    """

    def __init__(self, benchmark: str = "bovtext", out_file: str | None = None) -> None:
        check_benchmark(benchmark)
        self.benchmark, self.out_file = benchmark, out_file

    def before_test(self, runner: Any) -> None:
        metrics = [m for m in runner.test_evaluator.metrics if isinstance(m, VideoTextMetric)]
        if not metrics:
            raise InputError("SubmissionHook needs a VideoTextMetric in test_evaluator")
        self._metric = metrics[0]
        self._metric.out_dir = self._metric.out_dir or runner.log_dir

    @master_only
    def after_test(self, runner: Any) -> None:
        out = self.out_file or Path(runner.log_dir, f"submission_{self.benchmark}.zip")
        submit(self._metric.saved_tracks, out, self.benchmark)
        runner.logger.info("The submission is %s", out)


@HOOKS.register_module()
class DictionaryHook(Hook):
    """Keep a recogniser's characters in its checkpoints, and refuse one that has others."""

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["meta"]["characters"] = characters_of(_recognizer(runner))

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        check_characters(
            _recognizer(runner), checkpoint, runner.cfg.get("load_from") or "the checkpoint"
        )


@HOOKS.register_module()
class LoaderShapeHook(Hook):
    """Tell our training samplers the loader's shape, so that each run goes to one worker."""

    def before_train(self, runner: Any) -> None:
        loader = runner.train_dataloader
        sampler = getattr(loader.batch_sampler, "sampler", None)
        if isinstance(sampler, FrameSampler):
            sampler.batch_size, sampler.workers = (
                loader.batch_sampler.batch_size,
                max(loader.num_workers, 1),
            )


def _recognizer(runner: Any) -> Any:
    model = getattr(runner.model, "module", runner.model)
    return getattr(model, "recognizer", model)

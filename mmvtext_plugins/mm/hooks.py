"""Hooks that check a run's set-up, connect its parts, and pack its results."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

from mmengine.dist import all_gather_object, master_only
from mmengine.hooks import Hook
from mmengine.runner import BaseLoop
from mmocr.registry import HOOKS
from torch.optim import SGD

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.evaluation.submit import check_benchmark, submit
from mmvtext_plugins.mm.checkpoints import CHECKPOINT_FORMAT, PRETRAINED, unfit_weights
from mmvtext_plugins.mm.datasets import FrameSampler
from mmvtext_plugins.mm.devices import usable_device
from mmvtext_plugins.mm.metrics import VideoTextMetric
from mmvtext_plugins.mm.models.detection.targets import MapLoss
from mmvtext_plugins.mm.models.dictionary import adopt_dictionary, characters_of, check_characters
from mmvtext_plugins.mm.models.spotter import VideoTextSpotter
from mmvtext_plugins.runtime.ownership import Owner


@HOOKS.register_module()
class SubmissionHook(Hook):
    """Pack the test split's tracks for a leaderboard when the test ends.

    Args:
        benchmark: ``mmvtext``, ``bovtext``, ``icdar`` or ``dstext``.
        out_file: The zip to write. The default is ``submission_<benchmark>.zip`` beside the log.
        force: Replace ``out_file`` even if it is not an unchanged, earlier submission.
    """

    def __init__(
        self, benchmark: str = "bovtext", out_file: str | None = None, force: bool = False
    ) -> None:
        check_benchmark(benchmark)
        self.benchmark, self.out_file, self.force = benchmark, out_file, force

    def before_test(self, runner: Any) -> None:
        metrics = [m for m in runner.test_evaluator.metrics if isinstance(m, VideoTextMetric)]
        if not metrics:
            raise InputError("SubmissionHook needs a VideoTextMetric in test_evaluator")
        Owner("submit", self.force).claim(filter(None, [self.out_file]))  # before hours of testing
        self._metric = metrics[0]
        self._metric.out_dir = self._metric.out_dir or runner.log_dir

    @master_only
    def after_test(self, runner: Any) -> None:
        out = self.out_file or Path(runner.log_dir, f"submission_{self.benchmark}.zip")
        submit(self._metric.saved_tracks, out, self.benchmark, force=self.force)
        runner.logger.info("The submission is %s", out)


@HOOKS.register_module()
class DictionaryHook(Hook):
    """Save a recogniser's characters in its checkpoints, and check each checkpoint on loading.

    Training from ``load_from`` keeps the weights of the characters that two dictionaries share.
    A test or a resumed run refuses another dictionary, and weights that do not fill the model.
    """

    def before_save_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        characters = characters_of(_recognizer(runner))
        checkpoint["meta"].update(characters=characters, mmvtext_format=CHECKPOINT_FORMAT)

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        model, source = _model(runner), runner.cfg.get("load_from") or "the checkpoint"
        if checkpoint.get("meta", {}).get(PRETRAINED):
            checkpoint["state_dict"] = _pretrained_weights(model)
        is_spotter = isinstance(model, VideoTextSpotter)  # which checks each part for itself
        # Runner.train builds its loop just before it loads, and Runner.test never does.
        starts_training = isinstance(runner._train_loop, BaseLoop) and not runner._resume
        if starts_training and not is_spotter:
            shared = adopt_dictionary(model, checkpoint)
            if shared is not None:
                runner.logger.info(
                    "%s has another dictionary; %d characters carry over", source, shared
                )
            return
        check_characters(_recognizer(runner), checkpoint, source)
        saved = checkpoint.get("state_dict", checkpoint)
        unfit = min((unfit_weights(model, saved, prefix) for prefix in ("", "module.")), key=len)
        if unfit and not is_spotter:
            raise InputError(f"{source}: has no weights that fit this config's {unfit[0]}")


@HOOKS.register_module()
class TargetHook(Hook):
    """Make the loader's workers draw the target maps of our detection losses."""

    def before_train(self, runner: Any) -> None:
        pipeline = getattr(runner.train_dataloader.dataset, "pipeline", None)
        for loss in runner.model.modules():
            if isinstance(loss, MapLoss) and pipeline is not None:
                pipeline.transforms.append(loss.add_targets)


@HOOKS.register_module()
class InputCountHook(Hook):
    """Log after each epoch how many inputs our losses could not learn from."""

    def after_train_epoch(self, runner: Any) -> None:
        counts: Counter[str] = sum(all_gather_object(take_input_counts(runner.model)), Counter())
        if counts:
            listed = "; ".join(f"{what}: {count:,}" for what, count in sorted(counts.items()))
            runner.logger.info("Epoch %d had %s", runner.epoch + 1, listed)


@HOOKS.register_module()
class LoaderShapeHook(Hook):
    """Tell our training samplers the loader's batch size and number of workers.

    A sampler needs them to send each run of nearby frames to one worker.
    """

    def before_train(self, runner: Any) -> None:
        loader = runner.train_dataloader
        sampler = getattr(loader.batch_sampler, "sampler", None)
        if getattr(loader.dataset, "photo_share", 0) and not isinstance(sampler, FrameSampler):
            raise InputError(
                "the dataset's `photos` needs FrameSampler, KeyframeSampler or TrackSampler, "
                "which draw them at their share"
            )
        if isinstance(sampler, FrameSampler):
            sampler.batch_size, sampler.workers = (
                loader.batch_sampler.batch_size,
                max(loader.num_workers, 1),
            )


@HOOKS.register_module()
class EngineHook(Hook):
    """Give a spotter its detector's test pipeline, which its ``engine`` needs to prepare frames."""

    def before_val(self, runner: Any) -> None:
        self._hand_over(_model(runner), runner.val_dataloader.dataset)

    def before_test(self, runner: Any) -> None:
        self._hand_over(_model(runner), runner.test_dataloader.dataset)

    def _hand_over(self, model: Any, dataset: Any) -> None:
        if isinstance(model, VideoTextSpotter) and model.engine:
            model.detector_pipeline = getattr(dataset, "datasets", [dataset])[0].pipeline.transforms


@HOOKS.register_module()
class DeviceHook(Hook):
    """Stop at once, and say what to install, if torch has no kernels for the GPU."""

    def before_run(self, runner: Any) -> None:
        usable_device()


@HOOKS.register_module()
class ScaledRateWarmUpHook(Hook):
    """Warm up SGD's learning rate from the config's value to the one that ``auto_scale_lr`` sets.

    A large batch can take a larger rate only once the weights have left their random start. The
    hook does nothing unless the rate was scaled up.

    Args:
        steps: The number of batches that the warm-up takes.
    """

    priority = "HIGHEST"  # so that the log shows this rate, and the schedulers never see it

    def __init__(self, steps: int = 500) -> None:
        self.steps, self._scale = steps, 1.0
        self._scheduled: list[tuple[dict[str, Any], float]] = []

    def before_train(self, runner: Any) -> None:
        scaling, loader = runner.auto_scale_lr or {}, runner.train_dataloader
        if scaling.get("enable") and isinstance(getattr(runner.optim_wrapper, "optimizer", 0), SGD):
            batch = runner.world_size * loader.batch_sampler.batch_size
            self._scale = batch / scaling["base_batch_size"]

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        if self._scale > 1 and runner.iter < self.steps:
            factor = (1 + (self._scale - 1) * runner.iter / self.steps) / self._scale
            self._scheduled = [(group, group["lr"]) for group in runner.optim_wrapper.param_groups]
            for group, rate in self._scheduled:
                group["lr"] = rate * factor

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        for group, rate in self._scheduled:
            group["lr"] = rate
        self._scheduled = []


def take_input_counts(model: Any) -> Counter[str]:
    """Collect and reset the counts of the inputs that a model's losses could not learn from.

    Args:
        model: The model.

    Returns:
        The count of each kind of input since the last call.
    """
    counts: Counter[str] = Counter()
    for module in model.modules():
        if isinstance(getattr(module, "counts", None), Counter):
            counts += module.counts
            module.counts.clear()
    return counts


def _pretrained_weights(model: Any) -> Any:
    if not getattr(model, "is_pretrained", False):
        raise InputError(
            f"`{PRETRAINED}` is the checkpoint of the PP-OCR configs alone, such as "
            f"ppocr_mmvtext.py. For a file or folder of that name, write ./{PRETRAINED}"
        )
    if isinstance(model, VideoTextSpotter):
        model.load_missing_weights()
    return model.state_dict()


def _model(runner: Any) -> Any:
    return getattr(runner.model, "module", runner.model)


def _recognizer(runner: Any) -> Any:
    return getattr(_model(runner), "recognizer", _model(runner))

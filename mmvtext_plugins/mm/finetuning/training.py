"""Training one network by its config for a given time, in a way that can be stopped and resumed."""

from __future__ import annotations

import time
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from mmengine.device import get_device
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmvtext_plugins.mm.checkpoints import read_checkpoint
from mmvtext_plugins.mm.configs import read_config
from mmvtext_plugins.mm.hooks import take_input_counts
from mmvtext_plugins.runtime.files import atomic_path
from mmvtext_plugins.runtime.parallel import progress, usable_cores
from mmvtext_plugins.runtime.shipped import shipped

_WARM_UP_STEPS = 30
_SECONDS_BETWEEN_SAVES = 20
_MOST_GPU_LOADERS = 6
_LOOP_PARTS = "dataloader", "evaluator", "cfg"


class Stage(NamedTuple):
    """The settings for training one network.

    Attributes:
        part: ``detector`` or ``recognizer``.
        config: The name of its config.
        options: Settings to change in the config, as in ``--cfg-options``.
        most_samples: The limit on training samples. More would only overfit the labels.
        identity: A hash of the data and the pretrained network. Work that was saved with another
            hash is not resumed.
    """

    part: str
    config: str
    options: dict[str, Any]
    most_samples: int
    identity: str


class Trained(NamedTuple):
    """The result of a stage, over all of its runs together.

    Attributes:
        weights: The trained network's state dict.
        steps, seconds: The training steps and the time that it took.
        counts: The inputs that the loss could not learn from, by kind.
    """

    weights: dict[str, Any]
    steps: int
    seconds: float
    counts: dict[str, int]


def train(stage: Stage, folder: Path, seconds: float, deadline: float) -> Trained:
    """Train one network for a given time, and resume any work that was saved earlier.

    Args:
        stage: The network and its settings.
        folder: The folder for the checkpoint.
        seconds: The stage's total training time, including that of earlier runs.
        deadline: The value of ``time.monotonic()`` by which training must have stopped.

    Returns:
        The weights, and a summary of the training.
    """
    schedule = _TimedSchedule(stage, folder / f"{stage.part}.pth", seconds, deadline)
    if schedule.done < 1:
        on_gpu = get_device() != "cpu"
        workers = min(usable_cores() - 1, _MOST_GPU_LOADERS) if on_gpu else 0
        config = read_config(shipped("configs") / stage.config, stage.options)
        config.train_dataloader.update(num_workers=workers, persistent_workers=workers > 0)
        # The schedule takes the place of everything that counts in epochs.
        config.update({f"{s}_{part}": None for s in ("val", "test") for part in _LOOP_PARTS})
        config.default_hooks.update(checkpoint=None, logger=None)
        del config.default_hooks.input_counts
        config.update(work_dir=str(folder), experiment_name=uuid.uuid4().hex, log_level="WARNING")
        config.update(param_scheduler=None, randomness={"seed": schedule.steps})
        config.train_cfg.max_epochs = 10**9
        runner = Runner.from_cfg(config)
        runner.register_hook(schedule)
        try:
            with suppress(_Finished):
                runner.train()
        finally:  # also on Ctrl-C
            schedule.close(runner)
    saved = read_checkpoint(schedule.path)
    return Trained(saved["state_dict"], schedule.steps, schedule.seconds, dict(schedule.counts))


class _Finished(Exception):
    """Ends MMEngine's loop, which cannot be stopped within an epoch."""


class _TimedSchedule(Hook):
    """Lowers the learning rate to zero as the time or the samples run out, and saves the work.

    Attributes:
        done: The share of the training that is complete, from 0 to 1.
        steps, seconds, counts: The totals of this run and earlier ones, as in :class:`Trained`.
    """

    def __init__(self, stage: Stage, path: Path, seconds: float, deadline: float) -> None:
        self._stage, self.path, self._started = stage, path, time.monotonic()
        saved = read_checkpoint(path) if path.is_file() else {"meta": {}}
        self._saved = saved if saved["meta"].get("identity") == stage.identity else None
        earlier = self._saved["meta"] if self._saved else {}
        self.done, self.steps = earlier.get("done", 0.0), earlier.get("steps", 0)
        self.seconds = earlier.get("seconds", 0.0)
        self.counts: Counter[str] = Counter(earlier.get("counts"))
        self._end = min(self._started + seconds - self.seconds, deadline)
        self._bar: Any = None

    def before_train(self, runner: Any) -> None:
        self._rates = [group["lr"] for group in runner.optim_wrapper.optimizer.param_groups]
        if self._saved:
            runner.model.load_state_dict(self._saved["state_dict"])
            runner.optim_wrapper.optimizer.load_state_dict(self._saved["optimizer"])
        self._last_step = self._last_save = time.monotonic()
        self._bar = progress(None, f"training the {self._stage.part}", 100, "%")
        self._bar.bar_format = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        self._bar.update(100 * self.done)

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        factor = min((self.steps + 1) / _WARM_UP_STEPS, 1) * (1 - self.done)
        for group, rate in zip(runner.optim_wrapper.optimizer.param_groups, self._rates):
            group["lr"] = rate * factor

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        now, before = time.monotonic(), self.done
        took, self._last_step, self.steps = now - self._last_step, now, self.steps + 1
        by_time = (1 - self.done) * took / max(self._end - now, took)
        by_samples = len(data_batch["inputs"]) / self._stage.most_samples
        self.done = 1.0 if self._end - now <= took else min(self.done + max(by_time, by_samples), 1)
        loss = runner.message_hub.get_scalar("train/loss").mean(50)
        self._bar.set_postfix_str(f"step {self.steps:,}, loss {loss:.3f}", refresh=False)
        self._bar.update(100 * (self.done - before))
        if self.done >= 1:
            raise _Finished
        if now - self._last_save > _SECONDS_BETWEEN_SAVES:
            self._save(runner)

    def close(self, runner: Any) -> None:
        """Save the work, if training has begun."""
        if self._bar is not None:
            self._bar.close()
            self._save(runner)

    def _save(self, runner: Any) -> None:
        self._last_save = time.monotonic()
        self.seconds += self._last_save - self._started
        self._started = self._last_save
        self.counts += take_input_counts(runner.model)
        meta = {"identity": self._stage.identity, "counts": dict(self.counts)}
        meta.update(done=self.done, steps=self.steps, seconds=self.seconds)
        optimizer = runner.optim_wrapper.optimizer.state_dict()
        with atomic_path(self.path) as partial:
            saved = {"meta": meta, "state_dict": runner.model.state_dict(), "optimizer": optimizer}
            torch.save(saved, partial)

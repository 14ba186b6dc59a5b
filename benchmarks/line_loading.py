"""Lines a second on one core, in training and in tests.

Usage: line_loading.py DATA train|test [CONFIG...]
Times are CPU times, and include those of the loader's workers.
"""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import print_row

from mmvtext_plugins.mm.configs import read_config
from mmvtext_plugins.runtime.shipped import shipped

# isort: split
import torch
from mmengine.runner import Runner

TRAINING_LINES, TEST_FRAMES, WORKERS = 3200, 2, 2


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def runner_of(name: str, data: str, folder: str, options: dict[str, Any]) -> Runner:
    common = {"work_dir": folder, "log_level": "ERROR", "experiment_name": Path(folder).name}
    for split in ("train", "test"):
        common[f"{split}_dataloader.dataset.data_root"] = data
    config = read_config(shipped("configs") / f"{name}_mmvtext.py", {**common, **options})
    return Runner.from_cfg(config)


def epoch_speed(runner: Runner, epoch: int) -> str:
    loader = runner.train_dataloader
    loader.batch_sampler.sampler.set_epoch(epoch)
    start = cpu_seconds()
    lines = sum(len(batch["inputs"]) for batch in loader)
    return f"{lines / (cpu_seconds() - start):,.0f}"


def train(data: str, names: list[str]) -> None:
    print_row("config", "no cache", "first epoch", "later epoch", "kB a line")
    for name in names or ["crnn", "widecrnn", "ppocr_rec"]:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MMVTEXT_CACHE"], speeds = folder, []
            for cache_gb, lines, epochs in ((0, TRAINING_LINES // 4, 1), (100, TRAINING_LINES, 2)):
                options = {
                    "train_dataloader.dataset.cache_gb": cache_gb,
                    "train_dataloader.sampler.samples_per_epoch": lines,
                    "train_dataloader.num_workers": WORKERS,
                    "train_dataloader.persistent_workers": False,
                }
                runner = runner_of(name, data, folder, options)
                runner.call_hook("before_train")
                speeds += [epoch_speed(runner, epoch) for epoch in range(epochs)]
            size = sum(file.stat().st_size for file in Path(folder).rglob("*.crops"))
            print_row(name, *speeds, f"{size / len(runner.train_dataloader.dataset) / 1000:.1f}")


def test(data: str, names: list[str]) -> None:
    print_row("config", "lines", "one at a time", "in batches", "readings that differ")
    for name in names or ["crnn_small", "rare_small", "crnn", "ppocr_rec"]:
        speeds, readings = [], []
        for options in ({"test_dataloader.batch_size": 1}, {}):
            with tempfile.TemporaryDirectory() as folder:
                options["test_dataloader.dataset.max_frames"] = TEST_FRAMES
                runner = runner_of(name, data, folder, options)
                loop, (metric,) = runner.test_loop, runner.test_evaluator.metrics
                runner.model.eval()
                runner.call_hook("before_test_epoch")
                start = cpu_seconds()
                for index, batch in enumerate(loop.dataloader):
                    loop.run_iter(index, batch)
                speeds.append(f"{len(metric.results) / (cpu_seconds() - start):,.0f}")
                readings.append(metric.results)
        differing = sum(alone != batched for alone, batched in zip(*readings))
        print_row(name, len(readings[0]), *speeds, differing)


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"train": train, "test": test}[sys.argv[2]](sys.argv[1], sys.argv[3:])

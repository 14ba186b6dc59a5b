"""What each interpolation-aware part does for quality. Usage: sampling.py [SEEDS [PART OF A NAME]]

Small models train on synthetic video labelled as the paper did, half of it from a shaking camera,
and are scored on other videos with exact truth.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from measure import print_row

from mmvtext_plugins import synthesize
from mmvtext_plugins.runtime.parallel import map_videos
from mmvtext_plugins.runtime.shipped import shipped

SAMPLES = {"dbnet": 2_400, "crnn": 48_000}
SCORES = {"dbnet": ("DET_F", "MOTP"), "crnn": ("REC_ACC_ALL", "REC_ACC_CH")}
FOOTAGE: dict[str, Any] = {
    "size": (512, 288),
    "scenarios": ["handheld", "drama", "handheld", "news"],
}


class Variant(NamedTuple):
    """``loader`` changes the training loader; ``share`` is of the model's samples."""

    model: str
    name: str
    loader: dict[str, Any]
    share: float = 1


KEYFRAMES = {"sampler.type": "KeyframeSampler", "sampler.mode": "keyframes"}
TRACKS = {"sampler.type": "TrackSampler"}
CAREFUL = {"type": "IgnoreUnreliableBoxes", "max_travel": 0.2}
CLIPS = {
    "dataset.type": "MMVTextClipDataset",
    "dataset.clip_length": 2,
    "batch_size": 4,
}
VARIANTS = [
    Variant("dbnet", "uniform", {}),
    Variant("dbnet", "keyframes", KEYFRAMES),
    Variant("dbnet", "one frame an interval", {"sampler.type": "KeyframeSampler"}),
    Variant("dbnet", "unreliable boxes ignored", {}),
    Variant("dbnet", "clips of two frames", CLIPS),
    Variant("dbnet", "uniform", {}, 2),
    Variant("crnn", "uniform", {}),
    Variant("crnn", "by track", TRACKS),
    Variant("crnn", "keyframes", KEYFRAMES),
    Variant("crnn", "keyframes by track", {**TRACKS, "sampler.keyframes": True}),
    Variant("crnn", "Chinese lines only", {"dataset.filter_cfg": {"language": "CH"}}),
    Variant("crnn", "uniform", {}, 2),
]


def train(folder: Path, job: tuple[int, int]) -> list[float]:
    import torch
    from mmengine.runner import Runner

    from mmvtext_plugins.mm.configs import read_config

    torch.set_num_threads(1)
    variant, seed = VARIANTS[job[0]], job[1]
    frames_each = variant.loader.get("dataset.clip_length", 1)
    loader = {
        "sampler.samples_per_epoch": int(SAMPLES[variant.model] * variant.share / 4 / frames_each),
        "dataset.data_root": str(folder / "train"),
        **variant.loader,
    }
    config = read_config(
        shipped("configs") / f"{variant.model}_small_mmvtext.py",
        {
            **{f"train_dataloader.{key}": value for key, value in loader.items()},
            **dict.fromkeys(["val_cfg", "val_dataloader", "val_evaluator"]),
            "test_dataloader.dataset.data_root": str(folder / "exact"),
            "work_dir": tempfile.mkdtemp(dir=folder),
            "experiment_name": f"run{job}",
            "log_level": "ERROR",
            "randomness.seed": seed,
            "train_cfg.max_epochs": 4,
            "auto_scale_lr.enable": False,
        },
    )
    if "unreliable" in variant.name:
        config.train_dataloader.dataset.pipeline.insert(0, CAREFUL)
    runner = Runner.from_cfg(config)
    len(runner.train_dataloader)
    start = time.process_time()
    runner.train()
    seconds, scores = time.process_time() - start, runner.test()
    outcome = [seconds, *(scores[f"paper/{key}"] for key in SCORES[variant.model])]
    print(variant.model, variant.name, variant.share, seed, np.round(outcome, 3), file=sys.stderr)
    return outcome


def main(seeds: str = "3", wanted: str = "") -> None:
    chosen = [at for at, (model, name, *_) in enumerate(VARIANTS) if wanted in f"{model} {name}"]
    jobs = [(index, seed) for seed in range(int(seeds)) for index in chosen]
    folder, outcomes = Path("work_dirs", "sampling"), defaultdict(list)
    synthesize(folder / "train", 160, 100, seed=40, labels="paper", **FOOTAGE)
    synthesize(folder / "exact", 1000, 1, seed=41, **FOOTAGE)
    for job, outcome in zip(jobs, map_videos(partial(train, folder), jobs, "training")):
        outcomes[job[0]].append(outcome)
    for index, runs in outcomes.items():
        variant, (seconds, *scores) = VARIANTS[index], np.transpose(runs)
        spreads = (
            f"{key} {values.mean():.3f} ({values.min():.3f} to {values.max():.3f})"
            for key, values in zip(SCORES[variant.model], scores)
        )
        print_row(variant.model, variant.name, variant.share, f"{seconds.mean():.0f} s", *spreads)


if __name__ == "__main__":
    main(*sys.argv[1:])

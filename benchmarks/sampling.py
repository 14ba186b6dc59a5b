"""What each interpolation-aware part does for quality. Usage: sampling.py [SEEDS]

Small models train on synthetic video labelled as the paper did, for equal numbers of steps, and
are scored on other videos with exact truth.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measure import print_row

from mmvtext_plugins import synthesize
from mmvtext_plugins.core.parallel import map_videos

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
SAMPLES = {"dbnet": 3_000, "crnn": 56_000}
SCORE = {"dbnet": "paper/DET_F", "crnn": "paper/REC_ACC_ALL"}
# Model, sampler, whether unreliable boxes are ignored, and the share of the steps.
VARIANTS: list[tuple[str, dict[str, Any], bool, float]] = [
    ("dbnet", {"type": "FrameSampler"}, False, 1),
    ("dbnet", {"type": "KeyframeSampler", "mode": "keyframes"}, False, 1),
    ("dbnet", {"type": "KeyframeSampler", "mode": "intervals"}, False, 1),
    ("dbnet", {"type": "FrameSampler"}, True, 1),
    ("dbnet", {"type": "KeyframeSampler", "mode": "keyframes"}, False, 0.5),
    ("crnn", {"type": "FrameSampler"}, False, 1),
    ("crnn", {"type": "TrackSampler"}, False, 1),
    ("crnn", {"type": "TrackSampler"}, False, 0.5),
]


def train(folder: Path, job: tuple[int, int]) -> tuple[float, float]:
    import torch
    from mmengine import Config
    from mmengine.runner import Runner

    torch.set_num_threads(1)
    (model, sampler, careful, share), seed = VARIANTS[job[0]], job[1]
    config = Config.fromfile(CONFIGS / f"{model}_small_mmvtext.py")
    config.merge_from_dict(
        {
            "work_dir": tempfile.mkdtemp(dir=folder),
            "experiment_name": f"run{job}",
            "log_level": "ERROR",
            "randomness.seed": seed,
            "train_cfg": {"max_epochs": 2, "val_interval": 99},
            "train_dataloader.sampler": {
                **sampler,
                "samples_per_epoch": int(SAMPLES[model] * share / 2),
            },
            "train_dataloader.dataset.data_root": str(folder / "train"),
            "test_dataloader.dataset.data_root": str(folder / "exact"),
            "val_cfg": None,
            "val_dataloader": None,
            "val_evaluator": None,
        }
    )
    if model == "dbnet":  # a briefly trained detector is never very sure
        config.model.det_head.postprocessor.min_text_score = 0.4
    if careful:
        config.train_dataloader.dataset.pipeline.insert(
            0, {"type": "IgnoreUnreliableBoxes", "max_travel": 0.5}
        )
    runner = Runner.from_cfg(config)
    len(runner.train_dataloader)
    start = time.perf_counter()
    runner.train()
    return time.perf_counter() - start, runner.test()[SCORE[model]]


def main(seeds: str = "3") -> None:
    jobs = [(variant, seed) for seed in range(int(seeds)) for variant in range(len(VARIANTS))]
    outcomes = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        synthesize(Path(scratch, "train"), 120, 75, seed=40, size=(512, 288), labels="paper")
        synthesize(Path(scratch, "exact"), 400, 1, seed=41, size=(512, 288))
        for (variant, _), outcome in zip(
            jobs, map_videos(partial(train, Path(scratch)), jobs, "training")
        ):
            outcomes[variant].append(outcome)
    print_row("model", "sampler", "ignores unreliable boxes", "steps", "seconds", "score", "range")
    for variant, (model, sampler, careful, share) in enumerate(VARIANTS):
        seconds, scores = np.transpose(outcomes[variant])
        print_row(
            model,
            " ".join(sampler.values()),
            careful,
            share,
            f"{seconds.mean():.0f}",
            f"{scores.mean():.3f}",
            f"{scores.min():.3f} to {scores.max():.3f}",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

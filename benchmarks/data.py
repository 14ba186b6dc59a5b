"""Loading beside stock MMOCR, opening a large split, and keyframes. Usage: data.py [REAL_TRUTH]"""

from __future__ import annotations

import os
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import mmocr
import numpy as np
import torch
from measure import print_row
from mmengine import Config
from mmengine.dataset import pseudo_collate
from mmengine.optim import OptimWrapper
from mmengine.registry import init_default_scope

from mmvtext_plugins import convert, extract, read_labels, synthesize, with_keyframes
from mmvtext_plugins.core.keyframes import with_paper_labelling
from mmvtext_plugins.core.table import COLUMNS
from mmvtext_plugins.mm.datasets import (
    FrameSampler,
    MMVTextDataset,
    MMVTextRecogDataset,
    TrackSampler,
)

CONFIGS = Path(__file__).resolve().parents[1] / "configs"


def rate(dataset: Any, order: Any, count: int) -> float:
    start = time.perf_counter()
    done = sum(1 for index in islice(order, count) if dataset[index])
    return done / (time.perf_counter() - start)


def linked_copies(source: Path, target: Path, videos: int) -> Path:
    """A training split of ``videos`` names for the few files of ``source``."""
    for kind, suffix in (("Annotation", ".json"), ("Video", ".mp4")):
        files = sorted(source.glob(f"*/{kind}/*/*{suffix}"))
        (target / "Train" / kind).mkdir(parents=True)
        for number in range(videos):
            os.link(files[number % len(files)], target / "Train" / kind / f"video{number}{suffix}")
    return target


def loading(folder: Path) -> None:
    from mmocr.datasets import OCRDataset
    from mmocr.registry import MODELS

    small = synthesize(folder / "720p", 4, 500, seed=31, size=(1280, 720), labels="paper")
    videos = linked_copies(small, folder / "videos", 200)
    extract(small)
    convert(small / "Train" / "Annotation", small / "Frames", "mmocr-det")
    stock = Config.fromfile(
        Path(mmocr.__file__).parent / ".mim/configs/textdet/dbnet/_base_dbnet_resnet18_fpnc.py"
    ).train_pipeline
    theirs = OCRDataset("textdet.json", data_root=str(small / "Frames"), pipeline=stock)
    base = rate(theirs, np.random.permutation(len(theirs)).tolist(), 200)
    print_row("stock MMOCR, JPEG", f"{base:.0f}")
    pipeline = Config.fromfile(CONFIGS / "dbnet_mmvtext.py").train_pipeline
    for name, root in (("JPEG", small), ("mp4", videos)):
        frames = MMVTextDataset("train", str(root), pipeline)
        sampler = FrameSampler(frames, 768, seed=0)
        speed, batches = (
            rate(frames, sampler, 768),
            frames.sample_video[list(sampler)].reshape(-1, 16),
        )
        mixed = np.mean([len(set(batch)) for batch in batches])
        print_row(
            f"ours, {name}",
            f"{speed:.0f}",
            f"{speed / base:.1f} times",
            f"{mixed:.1f} videos in a batch of 16",
        )
    shuffled = frames.sample_video[list(FrameSampler(frames, 768, run_length=1, seed=0))].reshape(
        -1, 16
    )
    print_row(
        "a plain shuffle of the mp4 split",
        f"{np.mean([len(set(batch)) for batch in shuffled]):.1f} videos in a batch",
    )

    config = Config.fromfile(CONFIGS / "crnn_mmvtext.py")
    lines = MMVTextRecogDataset(
        split="train", data_root=str(videos), pipeline=config.train_pipeline, cache_gb=0
    )
    model, batch = MODELS.build(config.model), pseudo_collate([lines[index] for index in range(64)])
    optimiser = OptimWrapper(torch.optim.Adadelta(model.parameters()))
    model.train_step(batch, optimiser)
    start = time.perf_counter()
    model.train_step(batch, optimiser)
    print_row("lines that a CRNN step consumes", f"{64 / (time.perf_counter() - start):.0f}")
    for kind in (FrameSampler, TrackSampler):
        print_row(
            f"lines from mp4, {kind.__name__}",
            f"{rate(lines, kind(lines, 128_000, seed=0), 1536):.0f}",
        )


def opening(folder: Path) -> None:
    """Stock MMOCR opens a tenth of the split, and its time is multiplied by ten."""
    from mmocr.datasets import OCRDataset

    source = synthesize(
        folder / "long",
        2,
        1940,
        seed=32,
        size=(160, 96),
        scenarios=["vlog", "drama"],
        labels="paper",
    )
    root, tenth = (
        linked_copies(source, folder / "whole", 339),
        linked_copies(source, folder / "tenth", 33),
    )
    convert(tenth / "Train" / "Annotation", tenth, "mmocr-det")
    seconds = []
    for make in (
        lambda: OCRDataset("textdet.json", data_root=str(tenth)),
        *[lambda: MMVTextDataset("train", str(root))] * 2,
    ):
        start = time.perf_counter()
        frames = make()
        seconds.append(time.perf_counter() - start)
    size = sum(
        getattr(column, "codes", column).nbytes
        for t in frames.tables
        for column in map(vars(t).get, COLUMNS)
    )
    print_row(f"{len(frames):,} frames, {sum(map(len, frames.tables)):,} boxes, {size >> 20} MB")
    print_row(
        f"stock {10 * seconds[0]:.1f} s",
        f"indexing {seconds[1]:.1f} s",
        f"indexed {seconds[2]:.2f} s",
        f"{10 * seconds[0] / seconds[2]:.0f} times",
    )


def keyframes(name: str, exact: list[Any]) -> None:
    labelled = [with_paper_labelling(video) for video in exact]
    true = np.concatenate([video.keyframe for video in labelled])
    found = np.concatenate(
        [
            with_keyframes(video.replace(keyframe=video.keyframe | True)).keyframe
            for video in labelled
        ]
    )
    print_row(
        f"keyframes of {name}",
        f"precision {true[found].mean():.4f}",
        f"recall {found[true].mean():.4f}",
    )


if __name__ == "__main__":
    import sys

    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    init_default_scope("mmocr")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MMVTEXT_CACHE"] = f"{scratch}/cache"
        loading(Path(scratch))
        opening(Path(scratch))
        keyframes("synthetic video", read_labels(Path(scratch, "720p", "Exact")))
        for real in sys.argv[1:]:
            keyframes("real tracks", read_labels(real))

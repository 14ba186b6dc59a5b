"""What learnt embeddings add where place and text are weak cues.

Usage: association.py VIDEOS CHECKPOINT

VIDEOS is a labelled dataset that the checkpoint of configs/ppocr_embed_mmvtext.py did not see.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from hard_videos import DENSE_FRAMES, VERSIONS, Shown
from measure import print_row
from mmengine.structures import BaseDataElement

from mmvtext_plugins import TextTable, TextTracker, evaluate, load_models
from mmvtext_plugins.core.geometry import iou_matrix
from mmvtext_plugins.formats.layout import find_split
from mmvtext_plugins.mm.inference import load_spotter
from mmvtext_plugins.mm.models.embedding.pooling import CELLS
from mmvtext_plugins.mm.samples import predicted_rows
from mmvtext_plugins.ocr.ppocr_detection import as_batch, resized
from mmvtext_plugins.runtime.parallel import progress
from mmvtext_plugins.tracking.run import track_video
from mmvtext_plugins.video.pool import read_frame

CONFIG = Path(__file__).parents[1] / "configs" / "ppocr_embed_mmvtext.py"
MIN_SCORE = 0.6  # the config's


class Condition(NamedTuple):
    version: str
    stride: int = 1
    stop: int = sys.maxsize
    reads: bool = True


CONDITIONS = {
    "every frame, with readings": Condition("plain", stop=DENSE_FRAMES),
    "no readings": Condition("plain", stop=DENSE_FRAMES, reads=False),
    "every fifth frame": Condition("plain", 5),
    "every fifth frame, no readings": Condition("plain", 5, reads=False),
    "repeated words": Condition("repeated"),
    "leaves and returns": Condition("returning"),
    "leaves and returns, no readings": Condition("returning", reads=False),
}
# Each names the embeddings to use, and the settings. The thresholds were chosen on 16 other videos.
TRACKERS: dict[str, tuple[str | None, dict[str, Any]]] = {
    "place and text": (None, {}),
    "with memory=50": (None, {"memory": 50}),
    "untrained features": ("untrained", {"embed_threshold": 0.6}),
    "learnt embeddings": ("learnt", {}),
}


class Seen(NamedTuple):
    """A version of a video. The ``embeds`` of ``found`` are the boxes' pooled features."""

    truth: TextTable
    found: TextTable
    confidence: np.ndarray


def look(shown: Shown, detector: Any, reader: Any) -> Seen:
    """Detect, pool and read each frame at its own size."""
    truths, tables, confidence = [], [], []
    for frame, image, truth in shown:
        seen = resized(image, image[..., 0].size)
        scale = np.divide(seen.shape[1::-1], image.shape[1::-1])
        sample = BaseDataElement(metainfo={"scale_factor": scale})
        (pooled,) = detector.detect_and_pool(torch.from_numpy(as_batch(seen)), [sample])
        rows = predicted_rows(sample.pred_instances, frame)
        readings = reader.read(image, rows.quad)
        tables.append(rows.with_text([one.text for one in readings]).with_embeds(pooled.flatten(1)))
        truths.append(truth)
        confidence += [one.confidence for one in readings]
    found = TextTable.concatenate(tables).replace(name=truths[0].name)
    truth = TextTable.concatenate(truths).only_frames(found.labelled_frames)
    return Seen(truth, found, np.array(confidence))


@torch.no_grad()
def with_embeddings(seen: Seen, kind: str | None, head: Any) -> Seen:
    """The untrained features are the head's input, standardised by its first layer."""
    embeds = None
    if kind and seen.found.embeds is not None:
        pooled = torch.from_numpy(seen.found.embeds).unflatten(1, (-1, *CELLS))
        embeds = head(pooled) if kind == "learnt" else head.layers[0](pooled).flatten(1)
    return seen._replace(found=seen.found.with_embeds(embeds))


def tracked(seen: Seen, condition: Condition, settings: dict[str, Any]) -> list[TextTable]:
    """The truth and the tracks, and then both with only the boxes that the detector got right."""
    found = seen.found.with_text(None)
    if condition.reads:
        found = seen.found.replace(score=seen.found.score * seen.confidence)
        found = found[found.score >= MIN_SCORE]
    frames = found.labelled_frames
    frames = frames[(frames % condition.stride == 0) & (frames < condition.stop)]
    truth, found = seen.truth.only_frames(frames), found.only_frames(frames)
    tracks = track_video(TextTracker(**settings), found).only_frames(frames).with_embeds(None)
    detected = overlapping(truth, found)
    return [truth, tracks, detected, overlapping(tracks, detected)]


def overlapping(table: TextTable, others: TextTable) -> TextTable:
    """The rows that have an IoU of a half with one of the ``others`` on their frame."""
    kept = np.zeros(len(table), bool)
    for frame, rows in table.frame_slices():
        overlap = iou_matrix(table.quad[rows], others.quad[others.rows_of(frame)])
        kept[rows] = (overlap >= 0.5).any(1)
    return table[kept]


def errors(videos: list[list[TextTable]]) -> tuple[float, float]:
    """1 - IDF1 over all boxes, and over the boxes that the detector got right."""
    truth, tracks, detected, linked = map(list, zip(*videos))
    whole, linking = (
        evaluate(*pair).overall["IDF1"] for pair in ((truth, tracks), (detected, linked))
    )
    return 1 - whole, 1 - linking


def main(root: str, checkpoint: str) -> None:
    detector, reader = load_spotter(CONFIG, checkpoint)[1].detector, load_models()
    results: dict[tuple[str, str], list[list[TextTable]]] = defaultdict(list)
    videos = find_split(root, "test")
    for video in progress(videos, "videos", len(videos), "video"):
        truth = video.labels.read()
        images = [read_frame(video.pixels, frame) for frame in range(truth.labelled_frames[-1] + 1)]
        seen = {
            name: look(make(images, truth), detector, reader) for name, make in VERSIONS.items()
        }
        for (row, condition), (column, (kind, settings)) in product(
            CONDITIONS.items(), TRACKERS.items()
        ):
            embedded = with_embeddings(seen[condition.version], kind, detector.embed_head)
            results[row, column].append(tracked(embedded, condition, settings))
    table = {key: errors(tables) for key, tables in results.items()}
    for index, title in enumerate(["1 - IDF1", "1 - IDF1 of the rightly detected boxes"]):
        print_row(title, *TRACKERS)
        for row in CONDITIONS:
            print_row(row, *(f"{table[row, column][index]:.3f}" for column in TRACKERS))


if __name__ == "__main__":
    main(*sys.argv[1:])

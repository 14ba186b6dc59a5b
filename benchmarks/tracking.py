"""Trackers side by side, on one core. Usage: tracking.py GT DETECTIONS LEXICONS"""

from __future__ import annotations

import itertools
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterable

import numpy as np
import supervision
import torch
import trackers
from inputs import crowd
from measure import print_row

from mmvtext_plugins import TextTable, TextTracker, evaluate, read_labels, synthesize, track
from mmvtext_plugins.core.geometry import upright_bounds
from mmvtext_plugins.core.text import is_unreadable
from mmvtext_plugins.mm.models.track_head import build_track_head
from mmvtext_plugins.tracking.run import track_video


class Roboflow:
    def __init__(self, kind: Callable[[], Any]) -> None:
        self.kind = kind

    def reset(self) -> None:
        self.tracker = self.kind()

    def update(self, frame: int, rows: TextTable) -> np.ndarray:
        boxes = supervision.Detections(
            upright_bounds(rows.quad), confidence=rows.score, data={"row": np.arange(len(rows))}
        )
        tracked = self.tracker.update(boxes)
        ids = np.full(len(rows), -1)
        if len(tracked):
            ids[tracked.data["row"]] = tracked.tracker_id
        return ids


class WithOurSecondPass(Roboflow):
    def finish(self, linked: TextTable) -> TextTable:
        return TextTracker().finish(linked)


def tuned_bytetrack(growth: float, **thresholds: float) -> WithOurSecondPass:
    """Boxes are grown before they are compared, and one frame confirms a track."""
    settings = {"minimum_consecutive_frames": 1, "iou": trackers.BIoU(growth), **thresholds}
    return WithOurSecondPass(lambda: trackers.ByteTrackTracker(**settings))


TRACKERS = {
    "ours": TextTracker,
    "ours, paper preset": lambda: TextTracker("paper"),
    "ByteTrack (trackers)": lambda: Roboflow(trackers.ByteTrackTracker),
    "ByteTrack (trackers), with our second pass": lambda: WithOurSecondPass(
        trackers.ByteTrackTracker
    ),
    "the same, with BIoU(0.5) and one frame to confirm": lambda: tuned_bytetrack(0.5),
    "the same, with BIoU(1.5) and lower score thresholds": lambda: tuned_bytetrack(
        1.5, high_conf_det_threshold=0.3, track_activation_threshold=0.4
    ),
    "OC-SORT (trackers)": lambda: Roboflow(trackers.OCSORTTracker),
    "ByteTrack (mmdet)": lambda: build_track_head({"type": "mmdet.ByteTracker"}),
}


def speed(make: Callable[[], Any], videos: list[TextTable], repeats: int = 3) -> int:
    """Frames a second, best of a few runs, second pass included."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        for video in videos:
            track_video(make(), video)
        seconds.append(time.perf_counter() - start)
    return round(sum(len(video.labelled_frames) for video in videos) / min(seconds))


def scores(truths: Any, results: Any, **extras: bool) -> list[str]:
    overall = evaluate(truths, results, **extras).overall
    return [f"{overall[key]:.3f}" for key in ("IDF1", "TID_F1", "CATEGORY_ACC") if key in overall]


def leave_one_out(truths: list[TextTable], videos: list[TextTable]) -> list[TextTable]:
    """Each video under the settings that are best on all the others."""
    grid = itertools.product([5, 10, 15, 25, 40], [0.05, 0.1, 0.2, 0.3])
    runs = [
        [track_video(TextTracker(memory=m, min_affinity=a), video) for video in videos]
        for m, a in grid
    ]
    held_out = []
    for left in range(len(videos)):
        others = truths[:left] + truths[left + 1 :]
        held_out.append(max(runs, key=lambda run: evaluate(others, run).overall["TID_F1"])[left])
    return held_out


def sampled_scores(truths: list[TextTable], videos: list[TextTable], stride: int) -> list[str]:
    """From every ``stride``-th frame, and scored on those frames."""
    frames_of = {video.name: video.labelled_frames[::stride] for video in videos}

    def sampled(tables: Iterable[TextTable]) -> list[TextTable]:
        return [table.only_frames(frames_of[table.name]) for table in tables]

    found = (track_video(TextTracker(), video) for video in sampled(videos))
    return scores(sampled(truths), sampled(found))


def main(truth: str, detections: str, lexicons: str) -> None:
    torch.set_num_threads(1)
    truths, videos = read_labels(truth), read_labels(detections)
    # Every tracker is told of the frames between that have no boxes, as in a real stream.
    videos = [v.replace(labelled_frames=np.arange(v.frame[0], v.frame[-1] + 1)) for v in videos]
    busy = [video.only_frames(video.frame) for video in videos]
    crowded = [crowd(0, 60)[1].without_ids()]
    print_row("tracker", "IDF1", "TID_F1", "frames with boxes a second", "at 200 boxes")
    for name, make in TRACKERS.items():
        found = [track_video(make(), video) for video in videos]
        print_row(name, *scores(truths, found), speed(make, busy), speed(make, crowded, 2))
    print_row("ours, with the lexicons", *scores(truths, track(detections, lexicon=lexicons)))
    print_row(
        "ours, settings chosen leaving each video out", *scores(truths, leave_one_out(truths, busy))
    )
    for stride in (5, 25):
        print_row(f"ours, on every {stride}th frame", *sampled_scores(truths, videos, stride))
    for frames in (600, 6000):
        print_row(
            f"ours, {frames} frames of 20 boxes", speed(TextTracker, [crowd(1, frames, 20)[1]])
        )

    with tempfile.TemporaryDirectory() as folder:
        truths = read_labels(synthesize(Path(folder), 12, 250, seed=77))
    rng, videos = np.random.default_rng(0), []
    for true in truths:
        seen = true[~true.text.test(is_unreadable) & (rng.random(len(true)) < 0.97)]
        quad = seen.quad + rng.normal(0, 1, seen.quad.shape)
        text = [line[:-1] + "?x" if rng.random() < 0.05 else line for line in seen.text]
        videos.append(
            TextTable.of(
                quad,
                seen.frame,
                text=text,
                score=0.95,
                labelled_frames=true.labelled_frames,
                name=true.name,
            )
        )
    print_row(
        "on noisy synthetic boxes", "IDF1", "TID_F1", "category accuracy", "TID_F1 of captions"
    )
    for name, make in TRACKERS.items():
        found = [track_video(make(), video) for video in videos]
        captions = evaluate(truths, found, breakdown=True).breakdown["category"]["caption"]
        print_row(
            name, *[*scores(truths, found, breakdown=True), "-"][:3], f"{captions['TID_F1']:.3f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

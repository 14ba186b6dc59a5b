"""Our tracker as an MMOCR head and an mmdet tracker, and mmdet's trackers as ours."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from mmdet.registry import MODELS as MMDET_MODELS
from mmdet.structures import DetDataSample, TrackDataSample
from mmengine.structures import InstanceData
from mmocr.registry import MODELS

from mmvtext_plugins.core.geometry import upright_bounds, upright_quads
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.mm.samples import as_array, predicted_rows
from mmvtext_plugins.tracking.run import Tracker, import_tracker
from mmvtext_plugins.tracking.tracker import TextTracker


@MMDET_MODELS.register_module()
@MODELS.register_module()
class TextTrackHead(TextTracker):
    """Links boxes by quad IoU and edit distance. It takes the settings of :class:`TextTracker`."""

    def track(self, data_sample: Any, **unused: Any) -> Any:
        """mmdet's tracker interface.

        Given one frame's sample, return its tracked instances. Given a ``TrackDataSample``, set
        ``pred_track_instances`` on each of its frames and return it. ``pred_instances`` needs
        ``polygons`` or ``bboxes``; ``scores`` and ``texts`` are used where present.
        """
        if isinstance(data_sample, TrackDataSample):
            for frame_sample in data_sample.video_data_samples:
                frame_sample.pred_track_instances = self.track(frame_sample)
            return data_sample
        frame, instances = int(data_sample.frame_id), data_sample.pred_instances
        if frame == 0:
            self.reset()
        fields = dict(instances.items())
        if "polygons" not in fields:
            fields["polygons"] = upright_quads(as_array(instances.bboxes))
        ids = self.update(frame, predicted_rows(fields, frame))
        tracked = instances.clone()
        tracked.instances_id = torch.from_numpy(ids).to(
            getattr(fields.get("scores"), "device", "cpu")
        )
        return tracked


class _MMDetTracker:
    """mmdet's trackers take upright boxes, and give them back filtered and in another order."""

    def __init__(self, tracker: Any) -> None:
        self.tracker = tracker

    def reset(self) -> None:
        self.tracker.reset()

    def update(self, frame: int, rows: TextTable) -> np.ndarray:
        boxes = upright_bounds(rows.quad).astype(np.float32)
        scores = np.nan_to_num(rows.score, nan=1.0).astype(np.float32)
        usable = np.flatnonzero(
            (boxes[:, 2:] > boxes[:, :2]).all(1)
        )  # the filter divides by height
        sample = DetDataSample(metainfo={"frame_id": frame})
        sample.pred_instances = InstanceData(
            bboxes=torch.from_numpy(boxes[usable]),
            scores=torch.from_numpy(scores[usable]),
            labels=torch.zeros(len(usable), dtype=torch.long),
        )
        tracked = self.tracker.track(data_sample=sample)
        rows_of = defaultdict(list)
        for row in usable:
            rows_of[(*boxes[row].tolist(), float(scores[row]))].append(row)
        ids = np.full(len(rows), NO_TRACK)
        columns = tracked.bboxes.tolist(), tracked.scores.tolist(), tracked.instances_id.tolist()
        for box, score, track in zip(*columns):
            ids[rows_of[(*box, score)].pop(0)] = track
        return ids


def build_track_head(config: dict[str, Any]) -> Tracker:
    """``type`` is a registered name, ``mmdet.Tracker``, ``module:Class`` or ``file.py:Class``."""
    settings = dict(config)
    kind = settings.pop("type")
    if kind != "TextTrackHead":  # left over from our config, where only the type was replaced
        settings.pop("preset", None)
    if isinstance(kind, str) and kind.startswith("mmdet."):
        settings.setdefault("motion", {"type": "mmdet.KalmanFilter"})
        return _MMDetTracker(MODELS.build({"type": kind, **settings}))
    if isinstance(kind, str) and ":" in kind:
        kind = import_tracker(kind)
    head: Tracker = MODELS.build({"type": kind, **settings})
    return head

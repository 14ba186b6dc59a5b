"""Adapters between our tracker's interface and those of MMOCR and mmdet."""

from __future__ import annotations

import inspect
import math
from collections import defaultdict
from numbers import Integral, Real
from typing import Any, Mapping

import numpy as np
import torch
from mmdet.registry import MODELS as MMDET_MODELS
from mmdet.structures import DetDataSample, TrackDataSample
from mmengine.structures import InstanceData
from mmocr.registry import MODELS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import upright_bounds, upright_quads
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.mm.samples import as_array, predicted_rows
from mmvtext_plugins.tracking.run import Tracker, import_tracker
from mmvtext_plugins.tracking.settings import is_within
from mmvtext_plugins.tracking.tracker import TextTracker


@MMDET_MODELS.register_module()
@MODELS.register_module()
class TextTrackHead(TextTracker):
    """A tracking head that links boxes by position, edit distance and embedding.

    It is ``TextTracker`` for configs, and is in mmdet's registry too.

    Args:
        preset: ``default``, or ``paper`` for the MMVText paper's plain tracker.
        lexicon: Words that the video may contain. A track whose text is close to one gets that
            word.
        settings: Any fields of :class:`Settings`, which replace the preset's values.
    """

    def track(self, data_sample: Any, **unused: Any) -> Any:
        """Track a frame or a clip, with the interface of mmdet's trackers.

        Args:
            data_sample: One frame's sample, or a ``TrackDataSample``. ``pred_instances`` needs
                ``polygons`` or ``bboxes``. Its ``scores``, ``texts`` and ``embeds`` are used if
                present.
            unused: Other arguments of mmdet's trackers, which are ignored.

        Returns:
            For a frame, its instances with their ``instances_id``. For a ``TrackDataSample``, the
            same sample with ``pred_track_instances`` set on each frame.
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


class MMDetTracker:
    """An adapter that gives one of mmdet's trackers our tracker's interface.

    mmdet's trackers take upright boxes, and return them filtered and in another order.

    Args:
        name: The tracker's name, such as ``mmdet.ByteTracker``.
        settings: The tracker's arguments. ``motion`` is a Kalman filter by default.
    """

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        class_name = name.partition(".")[2]
        kind = MMDET_MODELS.get(class_name) if class_name.isidentifier() else None
        if not (isinstance(kind, type) and hasattr(kind, "track")):
            raise InputError(f"{name}: is not one of mmdet's trackers, such as mmdet.ByteTracker")
        needs = inspect.signature(kind.track).parameters.keys() & {"model", "img", "feats"}
        if needs - _defaults_of(kind.track).keys():
            raise InputError(
                f"{name}: needs a model of its own. mmdet.ByteTracker and mmdet.OCSORTTracker "
                "work on boxes alone"
            )
        _check_settings(name, kind, settings)
        self.tracker = kind(**{"motion": {"type": "mmdet.KalmanFilter"}, **settings})

    def reset(self) -> None:
        """Forget every track, before a new video."""
        self.tracker.reset()

    def update(self, frame: int, rows: TextTable) -> np.ndarray:
        """Return the track id of each row of this frame, or -1 if the tracker drops the row."""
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


def _defaults_of(function: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {one.name: one.default for one in parameters if one.default is not one.empty}


def _check_settings(name: str, kind: type, settings: Mapping[str, Any]) -> None:
    """Check each setting against its default. mmdet checks none of its trackers' settings."""
    defaults: dict[str, Any] = {}
    for parent in kind.__mro__[-2::-1]:
        defaults.update(_defaults_of(parent))
    for key, value in settings.items():
        if key not in defaults:
            raise InputError(f"{name}'s settings are {', '.join(defaults)}, not {key!r}")
        if not _is_like(value, defaults[key]):
            raise InputError(
                f"{name}'s {key} cannot be {value!r:.60}; its default is {defaults[key]!r}"
            )


def _is_like(value: Any, default: Any) -> bool:
    """Return whether a value has the type and range that its default implies.

    Floats are scores, overlaps or weights, integers count frames, and None stands for a dict.
    """
    if default is None:
        return value is None or isinstance(value, Mapping)
    if isinstance(default, dict):
        has_keys = isinstance(value, Mapping) and value.keys() >= default.keys()
        return has_keys and all(_is_like(value[key], default[key]) for key in default)
    if type(default) is float:
        return is_within(value, Real, 1)
    if type(default) is int:
        return is_within(value, Integral, math.inf)
    return isinstance(value, type(default))


def build_track_head(config: dict[str, Any]) -> Tracker:
    """Build a tracker from its config.

    Args:
        config: The tracker's settings and its ``type``, which is a registered name,
            ``mmdet.<Tracker>``, ``module:Class`` or ``file.py:Class``.

    Returns:
        The tracker, with the methods ``reset`` and ``update``.
    """
    settings = dict(config)
    kind = settings.pop("type")
    if kind != "TextTrackHead":  # left over from our config, where only the type was replaced
        settings.pop("preset", None)
    if isinstance(kind, str) and kind.startswith("mmdet."):
        settings.pop("_scope_", None)  # which a config has if it is based on one of mmdet's
        return MMDetTracker(kind, settings)
    if isinstance(kind, str) and ":" in kind:
        kind = import_tracker(kind)
    head: Tracker = MODELS.build({"type": kind, **settings})
    return head

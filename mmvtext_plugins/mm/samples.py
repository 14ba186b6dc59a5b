"""Conversions between MMOCR's data samples and our tables."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from mmengine.structures import InstanceData

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import polygons_to_quads
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.core.text import CAPTION
from mmvtext_plugins.mm.datasets.detection import FramePlace
from mmvtext_plugins.ocr.maps import Detections


def place_of(sample: Any) -> FramePlace:
    """Return a data sample's ``frame_place``, or raise an InputError if it has none."""
    place = sample.get("frame_place")
    if not isinstance(place, FramePlace):
        raise InputError("tracking needs samples from an MMVTextDataset")
    return place


def as_array(values: Any) -> np.ndarray:
    """Convert a tensor on any device, a list of tensors, or any array-like to a NumPy array."""
    if isinstance(values, list) and values and isinstance(values[0], torch.Tensor):
        values = torch.stack(values)
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        return np.asarray(values.float() if values.is_floating_point() else values)
    return np.asarray(values)


def found_in(instances: Any) -> Detections:
    """Convert a detector's predictions to quads with scores.

    Args:
        instances: A sample's ``pred_instances``, or the dict that a metric receives in its place.

    Returns:
        The quads, their scores and their caption scores. A missing score is NaN.
    """
    return Detections.of(
        polygons_to_quads(map(as_array, instances.get("polygons", ()))),
        *(as_array(instances.get(key, np.nan)) for key in ("scores", "caption_scores")),
    )


def predicted_rows(instances: Any, frame: int) -> TextTable:
    """Convert one frame's predictions to a table.

    Args:
        instances: A sample's ``pred_instances``, or the dict that a metric receives in its place.
        frame: The frame's index, from 0.

    Returns:
        One row per polygon, with any ``texts``, ``instances_id`` and ``embeds``.
    """
    found, embeds = found_in(instances), instances.get("embeds")
    ids = as_array(instances.get("instances_id", np.full(len(found.quads), NO_TRACK)))
    if ids.shape != (len(found.quads),) or (ids.size and ids.dtype.kind not in "iu"):
        raise InputError(
            f"frame {frame + 1}: pred_instances.instances_id must hold one integer for each of the "
            f"{len(found.quads)} polygons, not {ids!r:.80}"
        )
    return TextTable.of(
        found.quads,
        frame,
        track=ids,
        score=found.scores,
        text=instances.get("texts"),
        category=found.categories(),
        labelled_frames=[frame],
        embeds=None if embeds is None else as_array(embeds),
    )


def as_instances(rows: TextTable) -> InstanceData:
    """Convert one frame's rows to ``pred_instances``. This reverses :func:`predicted_rows`.

    Args:
        rows: The frame's tracked boxes.

    Returns:
        Their polygons, scores and ids, and any texts, caption scores and embeddings.
    """
    instances = InstanceData(
        polygons=list(rows.quad.reshape(-1, 8).astype(np.float32)),
        scores=torch.from_numpy(rows.score),
        instances_id=torch.from_numpy(rows.track),
    )
    if rows.text.present.any():
        instances.texts = rows.text.tolist()
    if rows.category.present.any():
        instances.caption_scores = torch.from_numpy(rows.category.test(CAPTION.__eq__)).float()
    if rows.embeds is not None:
        instances.embeds = torch.from_numpy(rows.embeds)
    return instances

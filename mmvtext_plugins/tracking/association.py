"""Which box is which track, by place and edit distance. The tracker and ``spot`` share it."""

from __future__ import annotations

from typing import Sequence

import lap
import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from mmvtext_plugins.core.geometry import iou_matrix

UNASSIGNED = -1
# The share of an affinity that the readings decide; the rest is the place's alone.
TEXT_WEIGHT = 0.7


def text_likeness(texts: Sequence[str], readings: Sequence[str]) -> np.ndarray:
    """The likeness, from 0 to 1, of each track's normalised text to each normalised reading."""
    likeness: np.ndarray = cdist(
        texts, readings, scorer=Indel.normalized_similarity, dtype=np.float64
    )
    return likeness


def weighted(likeness: np.ndarray, weight: float) -> np.ndarray:
    """The factor by which a cue scales an affinity: 1 at weight 0, and its likeness at weight 1."""
    return likeness * weight + (1 - weight)


def text_affinity(likeness: np.ndarray) -> np.ndarray:
    """The factor by which the readings' ``likeness`` scales an affinity of place."""
    return weighted(likeness, TEXT_WEIGHT)


def assign(affinity: np.ndarray, min_affinity: float) -> tuple[list[int], float]:
    """The one-to-one assignment with the most affinity above ``min_affinity``.

    Args:
        affinity: One row per track and one column per box.

    Returns:
        Each box's track or ``UNASSIGNED``, and the least affinity that a box has with its own.
    """
    tracks, boxes = affinity.shape
    if not boxes:
        return [], 1.0
    cost = np.zeros((max(tracks, boxes),) * 2)
    cost[:tracks, :boxes] -= np.maximum(affinity - min_affinity, 0)
    chosen = lap.lapjv(cost, return_cost=False)[1].tolist()[:boxes]
    costs = list(map(cost.item, chosen, range(boxes)))
    rows = [row if value else UNASSIGNED for row, value in zip(chosen, costs)]
    return rows, min_affinity - max(costs)


def associate(
    expected: np.ndarray, quads: np.ndarray, factor: np.ndarray, min_affinity: float
) -> list[int]:
    """Assign boxes to tracks by their IoU with the place where each track is expected.

    Args:
        expected: Each track's quad: its last one, or one that was propagated to this frame.
        quads: The boxes.
        factor: Scales each pair's IoU, as :func:`text_affinity` does. 0 forbids the pair.

    Returns:
        Each box's track, or ``UNASSIGNED``.
    """
    return assign(iou_matrix(expected, quads) * factor, min_affinity)[0]

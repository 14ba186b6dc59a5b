"""Assigning boxes to tracks by position and edit distance, for the tracker and for ``spot``."""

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
    """Compute the similarity of every track's text to every reading, by edit distance.

    Args:
        texts: The tracks' normalised texts.
        readings: The boxes' normalised readings.

    Returns:
        A matrix of values from 0 to 1, with one row per text.
    """
    likeness: np.ndarray = cdist(
        texts, readings, scorer=Indel.normalized_similarity, dtype=np.float64
    )
    return likeness


def weighted(likeness: np.ndarray, weight: float) -> np.ndarray:
    """Turn a cue's similarity into the factor by which that cue scales an affinity.

    Args:
        likeness: The similarities, from 0 to 1.
        weight: The cue's weight, from 0 to 1.

    Returns:
        The factors, which are 1 at weight 0 and equal ``likeness`` at weight 1.
    """
    return likeness * weight + (1 - weight)


def text_affinity(likeness: np.ndarray) -> np.ndarray:
    """Apply :func:`weighted` to the readings' ``likeness``, with the default text weight."""
    return weighted(likeness, TEXT_WEIGHT)


def assign(affinity: np.ndarray, min_affinity: float) -> tuple[list[int], float]:
    """Find the one-to-one assignment of boxes to tracks with the greatest total affinity.

    Args:
        affinity: A matrix with one row per track and one column per box.
        min_affinity: Only the affinity above this counts, so a weaker pair is never assigned.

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
        min_affinity: A pair is assigned only if its scaled IoU is above this.

    Returns:
        Each box's track, or ``UNASSIGNED``.
    """
    return assign(iou_matrix(expected, quads) * factor, min_affinity)[0]

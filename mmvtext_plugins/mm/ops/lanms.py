"""Locality-aware NMS (Zhou et al., CVPR 2017), as DRRG calls it from the ``lanms`` package."""

from __future__ import annotations

import numpy as np
import pyclipper

from mmvtext_plugins.core.geometry import iou_matrix, upright_bounds

# Clipper works in integers, so it counts in this many parts of a pixel.
_SUBPIXELS = 10_000
# An untrained DRRG proposes a box at every pixel, and then needs memory for every pair that is
# kept. A trained one keeps a few dozen boxes of each line.
_MOST_BOXES = 600
# The eight orders in which a quad's corners can be listed.
_CORNER_ORDERS = np.array([np.roll([0, 1, 2, 3], n)[::way] for way in (1, -1) for n in range(4)])


def merge_quadrangles(boxes: np.ndarray, iou_threshold: float = 0.3) -> np.ndarray:
    """Merge each run of overlapping boxes into its weighted mean, then apply the usual NMS.

    Args:
        boxes: Rows of eight coordinates and a score, in the order of the pixels that gave them.
        iou_threshold: Two boxes overlap if their IoU is above this.

    Returns:
        At most 600 rows of the same form, best first. A merged box has the sum of the scores.
    """
    quads: list[np.ndarray] = []
    scores: list[float] = []
    for quad, score in zip(boxes[:, :8].reshape(-1, 4, 2).astype(float), boxes[:, 8].tolist()):
        if quads and _iou(quads[-1], quad) > iou_threshold:
            orders = quad[_CORNER_ORDERS]
            nearest = orders[np.square(orders - quads[-1]).sum((1, 2)).argmin()]
            scores[-1] += score
            quads[-1] += (nearest - quads[-1]) * score / max(scores[-1], 1e-8)
        else:
            quads.append(quad)
            scores.append(score)

    merged = np.column_stack([np.reshape(quads, (-1, 8)), scores]).astype(np.float32)
    merged = merged[np.argsort(-merged[:, 8], kind="stable")]
    kept: np.ndarray = merged[_unsuppressed(merged[:, :8].reshape(-1, 4, 2), iou_threshold)]
    return kept


def _unsuppressed(quads: np.ndarray, iou_threshold: float) -> list[int]:
    """The rows that greedy NMS keeps of quads that come best first."""
    left, top, right, bottom = upright_bounds(quads).T.copy()
    waiting = np.ones(len(quads), bool)
    kept: list[int] = []
    while waiting.any() and len(kept) < _MOST_BOXES:
        best = int(waiting.argmax())
        kept.append(best)
        beside = (left < right[best]) & (right > left[best])
        near = np.flatnonzero(waiting & beside & (top < bottom[best]) & (bottom > top[best]))
        waiting[near] = iou_matrix(quads[[best]].astype(float), quads[near])[0] <= iou_threshold
        waiting[best] = False
    return kept


def _iou(first: np.ndarray, second: np.ndarray) -> float:
    """The IoU of one pair, for which ``iou_matrix`` takes many times as long."""
    subject, clip = ((quad * _SUBPIXELS).astype(np.int64).tolist() for quad in (first, second))
    areas = abs(pyclipper.Area(subject)), abs(pyclipper.Area(clip))
    if not all(areas):  # Clipper refuses such a path
        return 0.0
    clipper = pyclipper.Pyclipper()
    clipper.AddPath(subject, pyclipper.PT_SUBJECT)
    clipper.AddPath(clip, pyclipper.PT_CLIP)
    shared = sum(map(pyclipper.Area, clipper.Execute(pyclipper.CT_INTERSECTION)))
    return float(shared / (sum(areas) - shared))

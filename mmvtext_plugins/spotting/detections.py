"""Putting right what a detector does to captions: pieces of one line, and two lines in one box."""

from __future__ import annotations

from typing import Sequence, Union

import cv2
import numpy as np

from mmvtext_plugins.core.geometry import Hulls, measure, upright_bounds, upright_quads
from mmvtext_plugins.video.stream import Picture

Quads = Union[Sequence[np.ndarray], np.ndarray]


def overlaps(a: Quads, b: Quads) -> tuple[np.ndarray, np.ndarray]:
    """Matrices of each pair's IoU, and of the share of the ``b`` that lies inside the ``a``."""
    shape = len(a), len(b)
    if not all(shape):
        return np.zeros(shape), np.zeros(shape)
    hulls_a, hulls_b = (Hulls.of(np.reshape(quads, (-1, 4, 2))) for quads in (a, b))
    pairs = measure(hulls_a, hulls_b, *np.indices(shape).reshape(2, -1))
    return pairs.iou.reshape(shape), pairs.b_covered.reshape(shape)


def with_stray_characters_joined(quads: np.ndarray) -> np.ndarray:
    """A thin character such as 一 often gets a small box of its own, touching its line's."""
    bounds = upright_bounds(quads)
    left, top, right, bottom = bounds.T
    height, kept = bottom - top, np.ones(len(quads), bool)
    level = np.abs(quads[:, 1, 1] - quads[:, 0, 1]) < 0.15 * height
    quads = quads.copy()
    for piece in np.flatnonzero(right - left < 1.8 * height):
        slack = 0.15 * height
        within_row = (
            (top - slack < top[piece])
            & (bottom[piece] < bottom + slack)
            & (height < 3 * height[piece])
        )
        touching = (left - slack < right[piece]) & (left[piece] < right + slack)
        wider = right - left > right[piece] - left[piece]
        for line in np.flatnonzero(kept & level & within_row & touching & wider)[:1]:
            quads[line, [0, 3], 0] = np.minimum(quads[line, [0, 3], 0], left[piece])
            quads[line, [1, 2], 0] = np.maximum(quads[line, [1, 2], 0], right[piece])
            kept[piece] = False
    return quads[kept]


def without_signs(picture: Picture, quad: np.ndarray, signs: list[np.ndarray]) -> np.ndarray:
    """A caption's own box, out of one that a detector has run together with signs behind it.

    The caption's colour and rows are taken from its part that is clear of the signs.
    """
    left, top = np.maximum(quad.min(0), 0).astype(int)
    right, bottom = np.ceil(quad.max(0)).astype(int)
    gray, color = picture.gray[top:bottom, left:right], picture.color[top:bottom, left:right]
    clear = np.ones(gray.shape, np.uint8)
    for sign in signs:
        cv2.fillConvexPoly(clear, np.rint(sign - (left, top)).astype(np.int32), 0)
    if not clear.size or clear.mean() < 0.25:
        return quad
    ridge = cv2.morphologyEx(gray, cv2.MORPH_TOPHAT, np.ones((len(gray) // 6 | 3,) * 2, np.uint8))
    strong = ridge >= max(0.6 * np.percentile(ridge[clear > 0], 97), 30)
    if not (strong & (clear > 0)).any():
        return quad
    ink = np.median(color[strong & (clear > 0)], axis=0)
    strokes = strong & (np.abs(color - ink).max(2) < 22)
    rows = (strokes & (clear > 0)).nonzero()[0]
    if len(rows) < 20:
        return quad
    first, last = np.percentile(rows, [0.5, 99.5]).astype(int)
    height = max(last - first, 2)
    in_columns = strokes[first : last + 1].sum(0)
    nearby = np.convolve(in_columns, np.ones(height))[height // 2 :][: len(in_columns)]
    columns = np.flatnonzero((in_columns > 1) & (nearby > 0.08 * nearby.max()))
    if not len(columns):
        return quad
    box = (
        np.array([columns[0], first, columns[-1] + 1, last + 1])
        + np.array([-1, -1, 1, 1]) * 0.2 * height
    )
    # Thin marks, such as a full stop, are easily missed: trim only a stretch that a sign fills.
    behind = clear[first : last + 1].mean(0) < 0.6
    if behind[: columns[0]].sum() < 0.7 * height:
        box[0] = 0
    if behind[columns[-1] :].sum() < 0.7 * height:
        box[2] = len(in_columns)
    if box[0] == 0 and box[2] == len(in_columns) and box[3] - box[1] > 0.7 * len(gray):
        return quad
    return np.clip(upright_quads(box)[0] + (left, top), 0, picture.gray.shape[::-1])

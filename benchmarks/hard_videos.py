"""Versions of a labelled video in which place or text is a weak cue, for ``association.py``."""

from __future__ import annotations

from typing import Callable, Iterator, Sequence, Tuple

import cv2
import numpy as np

from mmvtext_plugins import TextTable
from mmvtext_plugins.core.geometry import Shapes, reading_order
from mmvtext_plugins.core.text import is_unreadable
from mmvtext_plugins.video.crops import rectify

Shown = Iterator[Tuple[int, np.ndarray, TextTable]]  # each frame's index, pixels and true boxes
DENSE_FRAMES = 25


def plain(images: Sequence[np.ndarray], truth: TextTable) -> Shown:
    """The first ``DENSE_FRAMES`` frames, and every fifth of the others."""
    for frame, rows in truth.frame_slices():
        if frame < DENSE_FRAMES or frame % 5 == 0:
            yield frame, images[frame], truth[rows]


def repeated(images: Sequence[np.ndarray], truth: TextTable) -> Shown:
    """Every fifth frame, with one word of the video painted over all that can be read."""
    fifths = list(truth.frame_slices())[::5]
    readable = truth[~truth.text.test(is_unreadable)]
    if not len(readable):
        yield from ((frame, images[frame], truth[rows]) for frame, rows in fifths)
        return
    shapes = Shapes.of(readable.quad)
    usual = np.argsort(shapes.long / shapes.short)[len(readable) // 2]
    word = rectify(images[readable.frame[usual]], readable.quad[usual])
    corners = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)] * np.array(word.shape[1::-1]))
    for frame, rows in fifths:
        image, boxes = images[frame].copy(), truth[rows]
        for quad in reading_order(boxes.quad[np.isin(boxes.track, readable.track)]):
            warp = cv2.getPerspectiveTransform(corners, np.float32(quad))
            cv2.warpPerspective(
                word, warp, image.shape[1::-1], image, borderMode=cv2.BORDER_TRANSPARENT
            )
        yield frame, image, boxes


def returning(images: Sequence[np.ndarray], truth: TextTable) -> Shown:
    """Every second frame, through a window of half the width that swings right and back."""
    width = images[0].shape[1] // 2
    for frame, rows in list(truth.frame_slices())[::2]:
        left = round(width * np.sin(np.pi * frame / len(images)) ** 2)
        boxes = truth[rows].replace(quad=truth.quad[rows] - (left, 0))
        first, last = boxes.quad[..., 0].min(1), boxes.quad[..., 0].max(1)
        is_whole = (first >= 0) & (last <= width)
        boxes = boxes.with_text(np.where(is_whole, boxes.text.tolist(), "###").tolist())
        yield frame, images[frame][:, left : left + width], boxes[(last > 0) & (first < width)]


VERSIONS: dict[str, Callable[[Sequence[np.ndarray], TextTable], Shown]] = {
    "plain": plain,
    "repeated": repeated,
    "returning": returning,
}

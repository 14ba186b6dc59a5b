"""Boxes and their labels, drawn on a frame."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from mmvtext_plugins.core.geometry import reading_order, upright_bounds
from mmvtext_plugins.core.labels import frame_text
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.report.fonts import label_font
from mmvtext_plugins.report.style import box_label, track_color

_SMALLEST_FONT = 11
_SUBPIXEL_BITS = 3


def draw_rows(image_bgr: np.ndarray, rows: TextTable) -> np.ndarray:
    """A copy of the image with each row's box, coloured by track and labelled with id and text."""
    image = np.array(image_bgr, np.uint8, order="C")
    size = max(round((image.shape[0] * image.shape[1]) ** 0.5 / 52), _SMALLEST_FONT)
    font, thickness = label_font(size), max(round(size / 12), 1)
    tracks = rows.track.tolist()
    colors = [ImageColor.getrgb(track_color(track))[::-1] for track in tracks]
    # Quads run along pixel edges, while OpenCV counts from pixel centres.
    outlines = np.rint((reading_order(rows.quad) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    for outline, color in zip(outlines, colors):
        # The dark rim keeps a light line visible on a light picture.
        for ink, width in (((0, 0, 0), thickness + 2), (color, thickness + 1)):
            cv2.polylines(image, [outline], True, ink, width, cv2.LINE_AA, _SUBPIXEL_BITS)

    taken = np.zeros(image.shape[:2], bool)
    bounds = np.rint(upright_bounds(rows.quad)).astype(int) + np.array([-1, -1, 1, 1]) * thickness
    for left, top, right, bottom in np.maximum(bounds, 0).tolist():
        taken[top:bottom, left:right] = True
    for box, track, text, color in zip(bounds.tolist(), tracks, frame_text(rows), colors):
        label = box_label(track, text)
        if label:
            _place(image, taken, _tag(label, color, font), *box)
    return image


@lru_cache(maxsize=1024)
def _tag(label: str, color: tuple[int, ...], font: Any) -> np.ndarray:
    if not isinstance(font, ImageFont.FreeTypeFont):  # Pillow's bitmap font has only Latin-1
        label = label.encode("latin-1", "replace").decode("latin-1")
    _, top, _, bottom = font.getbbox("Hg|")
    pad = max((bottom - top) // 5, 2)
    tag = Image.new("RGB", (font.getbbox(label)[2] + 2 * pad, bottom - top + 2), color)
    ImageDraw.Draw(tag).text((pad, 2 - top), label, (0, 0, 0), font)
    return np.asarray(tag)


def _place(
    image: np.ndarray,
    taken: np.ndarray,
    tag: np.ndarray,
    left: int,
    top: int,
    right: int,
    bottom: int,
) -> None:
    """Above the box. Where the picture ends or a box or label lies: below it, or higher up."""
    height, width = taken.shape
    if right < 0 or bottom < 0 or left >= width or top >= height:
        return
    tag = tag[:height, :width]
    x = min(max(left, 0), width - tag.shape[1])
    above, *higher = (top - len(tag) * steps for steps in (1, 2, 3, 4))
    rows = [y for y in (above, bottom, *higher) if 0 <= y <= height - len(tag)] or [0]
    places = [np.s_[y : y + len(tag), x : x + tag.shape[1]] for y in rows]
    place = min(places, key=lambda place: np.count_nonzero(taken[place]))
    image[place], taken[place] = tag, True

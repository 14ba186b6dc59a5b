"""Boxes and their labels, drawn on a frame."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Sequence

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
    """Draw boxes on an image, coloured by track and labelled with id and text.

    Args:
        image_bgr: The image, which is left as it is.
        rows: The boxes, in the image's pixels.

    Returns:
        A BGR copy with the boxes on it.
    """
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

    bounds = np.rint(upright_bounds(rows.quad)).astype(int) + np.array([-1, -1, 1, 1]) * thickness
    placer = LabelPlacer(image.shape[:2], bounds)
    for box, track, text, color in zip(bounds.tolist(), tracks, frame_text(rows), colors):
        label = box_label(track, text)
        if label:
            tag = _tag(label, color, font)[: image.shape[0], : image.shape[1]]
            if place := placer.place(box, tag.shape[:2]):
                image[place] = tag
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


class LabelPlacer:
    """Finds places for the labels of one picture, where they hide the fewest boxes and labels.

    Args:
        shape: The picture's height and width.
        boxes: The left, top, right and bottom of each box, as whole numbers.
    """

    def __init__(self, shape: Sequence[int], boxes: np.ndarray) -> None:
        self._taken = np.zeros(shape, bool)
        for left, top, right, bottom in np.maximum(boxes, 0).tolist():
            self._taken[top:bottom, left:right] = True

    def place(
        self, box: Sequence[int], shape: Sequence[int], most_covered: float = 1
    ) -> tuple[slice, slice] | None:
        """Reserve a place for a label: above its box or, if that is not free, near it.

        Args:
            box: The box's left, top, right and bottom.
            shape: The label's height and width.
            most_covered: The share of the label that may lie on boxes and other labels.

        Returns:
            The label's rows and columns. None if the box is out of view, or no place will do.
        """
        (left, top, right, bottom), (tall, long) = box, shape
        height, width = self._taken.shape
        if right < 0 or bottom < 0 or left >= width or top >= height:
            return None
        x, middle = max(min(left, width - long), 0), (top + bottom - tall) // 2
        above, *higher = ((top - tall * steps, x) for steps in (1, 2, 3, 4))
        corners = [above, (bottom, x), (middle, right), (middle, left - long), *higher]
        inside = [(y, x) for y, x in corners if 0 <= y <= height - tall and 0 <= x <= width - long]
        places = [np.s_[y : y + tall, x : x + long] for y, x in inside or [(0, x)]]
        place = min(places, key=lambda place: np.count_nonzero(self._taken[place]))
        if np.count_nonzero(self._taken[place]) > most_covered * tall * long:
            return None
        self._taken[place] = True
        return place

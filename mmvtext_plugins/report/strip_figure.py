"""Drawing a strip: frames side by side, under vector boxes and labels."""

from __future__ import annotations

from typing import Any, Mapping

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle

from mmvtext_plugins.core.geometry import reading_order, upright_bounds
from mmvtext_plugins.core.labels import frame_text
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import is_unreadable
from mmvtext_plugins.report.drawing import LabelPlacer
from mmvtext_plugins.report.fonts import label_font
from mmvtext_plugins.report.style import box_label, fitted, shortened, track_color

# Lengths are in points.
_POINTS_AN_INCH = 72
_GAP, _CAPTION_HEIGHT = 2, 10
_LABEL_SIZE, _LABEL_HEIGHT, _LABEL_PADDING = 5, 6, 0.8
# Frames are shrunk to this, which is more than print shows, to keep the file small.
_MOST_PIXELS_AN_INCH = 500
# Labels are placed on a grid with this many cells to a point.
_CELLS = 2
# A label that would lie on others, or on boxes, with more than this share shrinks to its id.
_MOST_COVERED = 0.15


def draw_strip(
    images: Mapping[int, np.ndarray],
    results: Mapping[str, TextTable],
    aspect: float,
    columns: int,
    width: float,
) -> Figure:
    """Lay out frames in rows, with one row for each result under each other.

    Args:
        images: Each frame's index, with its BGR picture.
        results: Each result's name, with its boxes. One result alone is not named.
        aspect: A picture's width over its height, as it is to be shown.
        columns: The frames in a row.
        width: The figure's width in inches.

    Returns:
        The figure.
    """
    left = _CAPTION_HEIGHT if len(results) > 1 else 0
    across = (width * _POINTS_AN_INCH - left - _GAP * (columns - 1)) / columns
    picture = np.array(next(iter(images.values())).shape[1::-1])
    panel = np.array([across, across / aspect])
    block = len(results) * (panel[1] + _GAP) + _CAPTION_HEIGHT
    size = np.array([width * _POINTS_AN_INCH, block * -(-len(images) // columns)])
    figure = Figure(tuple(size / _POINTS_AN_INCH))
    pixels = np.minimum(picture, np.ceil(panel * _MOST_PIXELS_AN_INCH / _POINTS_AN_INCH)).astype(
        int
    )
    for place, (frame, image) in enumerate(images.items()):
        rgb = cv2.resize(image, pixels.tolist(), interpolation=cv2.INTER_AREA)[..., ::-1]
        for row, (name, boxes) in enumerate(results.items()):
            x = left + place % columns * (across + _GAP)
            top = place // columns * block + row * (panel[1] + _GAP)
            axes = figure.add_axes((*((x, size[1] - top - panel[1]) / size), *(panel / size)))
            axes.imshow(rgb, extent=(0, across, panel[1], 0), interpolation="none", aspect="auto")
            axes.set(xlim=(0, panel[0]), ylim=(panel[1], 0), xticks=[], yticks=[], frame_on=False)
            shown = boxes[boxes.rows_of(frame)]
            _draw_boxes(axes, shown.replace(quad=shown.quad * panel / picture), panel)
            if left and not place % columns:
                axes.set_ylabel(fitted(name, int(panel[1] / 4)), labelpad=2)
        axes.set_xlabel(f"Frame {frame + 1}", labelpad=2.5)
    return figure


def _draw_boxes(axes: Any, boxes: TextTable, panel: np.ndarray) -> None:
    tracks = boxes.track.tolist()
    for quad, track in zip(reading_order(boxes.quad), tracks):
        # The dark rim keeps a light line visible on a light picture.
        for color, thickness in (("black", 1), (track_color(track), 0.6)):
            axes.add_patch(Polygon(quad, fill=False, edgecolor=color, linewidth=thickness))
    bounds = np.rint(upright_bounds(boxes.quad) * _CELLS).astype(int) + np.array([-1, -1, 1, 1])
    placer = LabelPlacer((panel[::-1] * _CELLS).astype(int).tolist(), bounds)
    crowded = []
    for box, track, text in zip(bounds.tolist(), tracks, frame_text(boxes)):
        label = box_label(track, text)
        while len(label) > 1 and _label_width(label) > panel[0]:
            label = shortened(label, len(label) - 1)
        if not is_unreadable(text) and not _draw_label(axes, placer, box, track, label):
            crowded.append((box, track))
    for box, track in crowded:
        _draw_label(axes, placer, box, track, box_label(track, ""))


def _draw_label(axes: Any, placer: LabelPlacer, box: list[int], track: int, label: str) -> bool:
    """Draw a label if there is room for it, and say whether there was."""
    shape = int(_LABEL_HEIGHT * _CELLS), int(_label_width(label) * _CELLS)
    place = placer.place(box, shape, _MOST_COVERED) if label else None
    if place:
        y, x = (side.start / _CELLS for side in place)
        look: dict[str, Any] = {"facecolor": track_color(track), "zorder": 3}
        axes.add_patch(Rectangle((x, y), _label_width(label), _LABEL_HEIGHT, **look))
        baseline = y + 0.8 * _LABEL_HEIGHT
        axes.text(x + _LABEL_PADDING, baseline, label, fontsize=_LABEL_SIZE, zorder=3)
    return bool(place)


def _label_width(label: str) -> float:
    return label_font(100).getlength(label) * _LABEL_SIZE / 100 + 2 * _LABEL_PADDING

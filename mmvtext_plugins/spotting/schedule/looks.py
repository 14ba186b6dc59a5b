"""Looks: single calls of the detector, each on a horizontal band of a frame.

Bands come in only a few sizes, because a runtime takes time to prepare for each new input shape.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mmvtext_plugins.core.groups import runs
from mmvtext_plugins.ocr.maps import Detections
from mmvtext_plugins.ocr.models import Models

# In pixels of the detector's input, as are the next four. A band's height is a multiple of this.
_BAND_STEP = 32
# A band that is taller than this has a multiple of this height.
_TALL_STEP = 96
# The least height of a band, and the least gap between two bands.
_LEAST_BAND = 64
# The margin above and below the rows that a band must cover.
_BAND_MARGIN = 12
# The width of a look that is narrowed to some columns.
_NARROW_WIDTH = 224
# In line heights. A line that ends nearer to the side of a narrowed look may continue beyond it.
_CLEAR_OF_THE_SIDES = 0.8
# If the bands cover more than this share of the picture, one look at all of it replaces them.
_NEARLY_WHOLE = 0.8


class Look(NamedTuple):
    """One call of the detector, on a band of a frame's rows.

    Attributes:
        top: The band's first row of pixels.
        bottom: The row after its last one.
        scale: The factor by which the band is resized for the detector.
        columns: The only columns to look at, or None for all. If a line reaches beyond them, the
            look is repeated at full width.
    """

    top: int
    bottom: int
    scale: float
    columns: slice | None = None

    def detect(self, image: np.ndarray, models: Models) -> Detections:
        """Run the detector on this band.

        Args:
            image: The whole frame, in BGR.
            models: The detector and the recogniser.

        Returns:
            The detections that lie wholly in the band, in the frame's coordinates.
        """
        if self.columns and getattr(models, "fills_its_input", False):
            return self._replace(columns=None).detect(image, models)
        columns = self.columns or slice(0, image.shape[1])
        part = image[self.top : self.bottom, columns]
        found = models.detect(part, round(part.shape[0] * part.shape[1] * self.scale**2))
        corner, slack = np.array([columns.start, self.top]), 1 / self.scale
        size, far_corner = np.array(image.shape[1::-1]), corner + part.shape[1::-1]
        found = found._replace(quads=found.quads + corner)
        # A line may continue after a space, so its ends must be well clear of the sides.
        height = np.ptp(found.quads[..., 1], axis=1)
        margins = np.stack([height * _CLEAR_OF_THE_SIDES, np.full_like(height, slack)], 1)
        inside = ((found.quads.min(1) > corner + margins) | (corner == 0)) & (
            (found.quads.max(1) < far_corner - margins) | (far_corner == size)
        )
        if (inside[:, 1] & ~inside[:, 0]).any():
            return self._replace(columns=None).detect(image, models)
        return found.take(inside.all(1))

    def narrowed(self, boxes: np.ndarray, width: int) -> Look:
        """Limit this look to the columns around its onsets, if those are close together.

        That is quicker, and a detector finds a short word better when it fills more of its input.

        Args:
            boxes: The onsets, as rows that begin with left, top, right and bottom.
            width: The picture's width.

        Returns:
            The narrower look, or this one if it cannot be narrowed.
        """
        left, _, right, _ = boxes[(boxes[:, 1] < self.bottom) & (boxes[:, 3] > self.top), :4].T
        extent = round(_NARROW_WIDTH / self.scale)
        if not len(left) or right.max() - left.min() > extent / 2 or 2 * extent > width:
            return self
        start = min(max(round((left.min() + right.max() - extent) / 2), 0), width - extent)
        return self._replace(columns=slice(start, start + extent))


def rows_seen(looks: list[Look]) -> int:
    """Return the total height of ``looks``, in pixels of the picture."""
    return sum(look.bottom - look.top for look in looks)


def bands(rows: np.ndarray, scale: float, block: int, height: int) -> list[Look]:
    """Cover some rows of a frame with bands that have a margin and one of a few heights.

    Args:
        rows: For each row of blocks, whether it must be covered.
        scale: The factor by which the bands are resized for the detector.
        block: A block's side, in pixels.
        height: The picture's height, in pixels.

    Returns:
        One look per band, from top to bottom.
    """

    def band(top: int, bottom: int) -> Look:
        wanted = (bottom - top) * scale
        step = _BAND_STEP if wanted <= _TALL_STEP else _TALL_STEP
        extent = min(round(max(math.ceil(wanted / step) * step, _LEAST_BAND) / scale), height)
        top = min(max((top + bottom - extent) // 2, 0), height - extent)
        return Look(top, top + extent, scale)

    margin = math.ceil(_BAND_MARGIN / scale / block)
    padded = np.convolve(rows, np.ones(2 * margin + 1))[margin:-margin] > 0
    looks: list[Look] = []
    for run in runs(padded):
        if padded[run.start]:
            look = band(run.start * block, run.stop * block)
            # One call is cheaper than two, and a large letter may span both.
            while looks and (look.top - looks[-1].bottom) * scale < _LEAST_BAND:
                look = band(looks.pop().top, look.bottom)
            looks.append(look)
    return [Look(0, height, scale)] if rows_seen(looks) > _NEARLY_WHOLE * height else looks

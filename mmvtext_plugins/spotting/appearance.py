"""Cheap comparisons of pixels: is this line still here, and where has it moved to?"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from mmvtext_plugins.core.geometry import side_lengths
from mmvtext_plugins.video.stream import Picture

_STROKE_HEIGHT = 36
_STROKE_KERNEL = np.ones((7, 7), np.uint8)
_TEMPLATE_HEIGHT = 16


class Change(NamedTuple):
    """Shares of a line's strokes: lost in all, and lost or gained at the worst character."""

    lost: float
    lost_at_worst: float
    gained_at_worst: float

    @property
    def at_worst(self) -> float:
        return max(self.lost_at_worst, self.gained_at_worst)


class Strokes:
    """The thin marks of one shade inside a fixed box. What moves behind them does not count."""

    def __init__(self, picture: Picture, quad: np.ndarray) -> None:
        left, top = np.maximum(quad.min(0), 0).astype(int)
        right, bottom = np.maximum(np.ceil(quad.max(0)).astype(int), (left + 1, top + 1))
        self._region = slice(top, bottom), slice(left, right)
        self._scale = min(_STROKE_HEIGHT / max(float(np.min(side_lengths(quad))), 1), 2)
        self._inverted = False
        patch = self._patch(picture)
        dark, light = np.percentile(patch, [3, 97])
        around = np.median(np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]]))
        if around - dark > 2 * (light - around):
            self._inverted, patch = True, cv2.bitwise_not(patch)
        ridge = cv2.morphologyEx(patch, cv2.MORPH_TOPHAT, _STROKE_KERNEL)
        self._contrast = max(float(np.percentile(ridge, 97)), 12)
        on_ridge = patch[ridge >= 0.6 * self._contrast]
        self._shade = float(np.median(on_ridge)) if on_ridge.size else 255
        self._sure, self._possible = self._marks(patch)
        self._cell = max(round(min(patch.shape) * 0.7), 1)
        self._along = int(patch.shape[0] > patch.shape[1])
        self._total = max(int(self._sure.sum()), 1)
        self._per_cell = max(self._total * self._cell / max(patch.shape), 0.02 * self._cell**2)

    def _patch(self, picture: Picture, shift: np.ndarray | None = None) -> np.ndarray:
        patch = picture.gray[self._region]
        if shift is not None:
            size, corner = np.array(patch.shape[::-1]), [axis.start for axis in self._region[::-1]]
            patch = cv2.getRectSubPix(
                picture.gray, size.tolist(), (corner + (size - 1) / 2 + shift).tolist()
            )
        scaled = [max(round(side * self._scale), 1) for side in patch.shape[::-1]]
        patch = cv2.resize(
            patch, scaled, interpolation=cv2.INTER_AREA if self._scale < 0.5 else cv2.INTER_LINEAR
        )
        return cv2.bitwise_not(patch) if self._inverted else patch

    def _marks(self, patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels that surely are strokes, and those that may be: noise crosses neither margin."""
        ridge = cv2.morphologyEx(patch, cv2.MORPH_TOPHAT, _STROKE_KERNEL)
        off_shade = cv2.absdiff(patch, np.full_like(patch, self._shade))
        sure = (ridge >= 0.6 * self._contrast) & (off_shade <= 0.2 * self._contrast)
        return sure, (ridge >= 0.2 * self._contrast) & (off_shade <= 0.5 * self._contrast)

    def change(self, picture: Picture, shift: np.ndarray | None = None) -> Change:
        sure, possible = self._marks(self._patch(picture, shift))
        lost, gained = self._sure & ~possible, sure & ~self._possible
        return Change(np.count_nonzero(lost) / self._total, self._worst(lost), self._worst(gained))

    def _worst(self, pixels: np.ndarray) -> float:
        if not pixels.any():
            return 0.0
        return float(
            np.convolve(pixels.sum(self._along), np.ones(self._cell)).max() / self._per_cell
        )

    def goes_on(self, picture: Picture, side: int) -> bool:
        """Whether there are such strokes just left (-1) or right (1) of the box as well."""
        rows, columns = self._region
        height = rows.stop - rows.start
        start = columns.stop if side > 0 else max(columns.start - height // 2, 0)
        beside = slice(start, start + height // 2 if side > 0 else columns.start)
        if picture.gray[rows, beside].shape[1] < height // 4 + 1:
            return False
        self._region = rows, beside
        sure = self._marks(self._patch(picture))[0]
        self._region = rows, columns
        quarter = len(sure) // 4
        return bool(sure[quarter : -quarter or None].sum() > 0.08 * self._per_cell)


class Template:
    """A line's look, straightened and small, to find it again near where it is expected."""

    def __init__(self, picture: Picture, quad: np.ndarray) -> None:
        width, height = np.maximum(side_lengths(quad), 1)
        self._size = np.maximum(
            np.rint(np.array([width, height]) * _TEMPLATE_HEIGHT / min(width, height)), 1
        ).astype(int)
        self._pixels = self._cut(picture, quad, 0)[0]

    def _cut(
        self, picture: Picture, quad: np.ndarray, margin: int
    ) -> tuple[np.ndarray, np.ndarray]:
        across = (quad[1] - quad[0] + quad[2] - quad[3]) / (2 * self._size[0])
        down = (quad[3] - quad[0] + quad[2] - quad[1]) / (2 * self._size[1])
        axes = np.array([across, down]).T
        size = self._size + 2 * margin
        to_picture = np.column_stack([axes, quad.sum(0) / 4 - axes @ ((size - 1) / 2)])
        image = picture.gray
        if down @ down > 2.5:
            image, to_picture = picture.half, to_picture / 2
        to_picture[:, 2] -= 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            image, to_picture, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE
        ), axes

    def find(
        self, picture: Picture, expected: np.ndarray, reach: float
    ) -> tuple[np.ndarray, float]:
        """The shift from ``expected``, up to ``reach`` line heights, and the correlation there."""
        margin = round(reach * _TEMPLATE_HEIGHT)
        area, axes = self._cut(picture, expected, margin)
        fit = cv2.matchTemplate(area, self._pixels, cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(fit)
        shift = np.array([x + _peak_offset(fit[y], x), y + _peak_offset(fit[:, x], y)]) - margin
        return axes @ shift, best


def _peak_offset(values: np.ndarray, peak: int) -> float:
    """Where between samples the parabola through a peak and its neighbours is highest."""
    if not 0 < peak < len(values) - 1:
        return 0.0
    before, top, after = values[peak - 1 : peak + 2].tolist()
    return (after - before) / (2 * (2 * top - before - after) + 1e-9)

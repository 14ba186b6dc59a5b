"""Template matching, which finds a moving line again in another frame."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from mmvtext_plugins.core.geometry import grown, is_vertical, side_lengths
from mmvtext_plugins.spotting.motion import NO_MOTION, moved, shifted, zoom_of
from mmvtext_plugins.video.picture import Picture

# A template's height, in pixels.
_HEIGHT = 18
# In line heights. The margin around a line's box.
_MARGIN = 0.12
# The damping of an alignment's six parameters: x shift, y shift, zoom, rotation, stretch and shear.
# Higher values follow perspective more slowly, and are less misled by blur.
_STIFFNESS = np.diag([1.0, 1.0, 3e3, 6e3, 2e4, 2e4])
# Below this correlation, only a shift is estimated.
_LEAST_FIT_TO_DEFORM = 0.7


class Match(NamedTuple):
    """The result of a search for a template.

    Attributes:
        pose: The motion from the line's own coordinates to the position that was found.
        fit: The normalised cross-correlation at that position.
    """

    pose: np.ndarray
    fit: float


class Template:
    """A small, rectified grey image of a line, to search for in other frames.

    Args:
        picture: The picture to cut it from.
        shape: The line's quad, in its own coordinates.
        pose: The motion from those coordinates to ``picture``.
    """

    def __init__(self, picture: Picture, shape: np.ndarray, pose: np.ndarray) -> None:
        quad = grown(shape, _MARGIN, _MARGIN)
        quad = np.roll(quad, -1, axis=0) if is_vertical(quad) else quad
        sides = np.maximum(side_lengths(quad), 1)
        self._size = np.rint(sides * _HEIGHT / sides.min()).astype(int)
        axes = np.array(
            [quad[1] - quad[0] + quad[2] - quad[3], quad[3] - quad[0] + quad[2] - quad[1]]
        )
        # From the template's pixels, counted from its centre, to the line's own coordinates.
        self._to_line = np.vstack(
            [np.column_stack([axes.T / (2 * self._size), quad.mean(0)]), NO_MOTION[2]]
        )
        self.zoom = zoom_of(pose)
        self._pixels = self._cut(picture, pose, 0)

    def in_view(self, picture: Picture, pose: np.ndarray) -> float:
        """Return the share of the line's length that lies inside ``picture`` at ``pose``."""
        columns = self._columns_in_view(picture, pose)
        return float((columns.stop - columns.start) / self._size[0])

    def find(self, picture: Picture, expected: np.ndarray, reach: float) -> Match:
        """Search for the line near its predicted position.

        Args:
            picture: The picture to search.
            expected: The predicted pose.
            reach: The search radius, in line heights.

        Returns:
            The best match. Its fit is 0 if too little of the line is in view.
        """
        columns, margin = self._columns_in_view(picture, expected), round(reach * _HEIGHT)
        if columns.stop - columns.start < _HEIGHT / 2:
            return Match(expected, 0.0)
        area = self._cut(picture, expected, margin)[:, columns.start : columns.stop + 2 * margin]
        fits = cv2.matchTemplate(area, self._pixels[:, columns], cv2.TM_CCOEFF_NORMED)
        _, fit, _, (x, y) = cv2.minMaxLoc(fits)
        height, width = self._pixels.shape
        if fit >= _LEAST_FIT_TO_DEFORM and columns == slice(0, width):
            correction = self._alignment(area[y : y + height, x : x + width])
        else:
            correction = shifted(NO_MOTION, np.array([_peak(fits[y], x), _peak(fits[:, x], y)]))
        correction = shifted(correction, np.array([x - margin, y - margin]))
        return Match(expected @ self._to_line @ correction @ self._from_line, fit)

    def worst_fit(self, picture: Picture, pose: np.ndarray) -> float:
        """Return the lowest correlation of any one character with ``picture`` at ``pose``."""
        window = _HEIGHT, 1
        own, other = (
            image.astype(np.float32) for image in (self._pixels, self._cut(picture, pose, 0))
        )

        def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            first, second, both = (cv2.blur(x.mean(0)[None], window) for x in (a, b, a * b))
            return np.asarray(both - first * second)

        # The floor makes blank parts count as matching. Their correlation would be mere noise.
        floor = 0.05 * own.var() + 1
        spreads = (covariance(own, own) + floor) * (covariance(other, other) + floor)
        return float(((covariance(own, other) + floor) / np.sqrt(spreads)).min())

    @cached_property
    def _from_line(self) -> np.ndarray:
        return np.linalg.pinv(self._to_line)

    @cached_property
    def _solver(self) -> tuple[np.ndarray, np.ndarray]:
        """The template with unit variance, and the matrix from a difference to a deformation."""
        pixels = _standardised(self._pixels)
        down, across = np.gradient(pixels)
        y, x = np.indices(pixels.shape) - (self._size[::-1, None, None] - 1) / 2
        zoom, turn = across * x + down * y, down * x - across * y
        slopes = np.reshape([across, down, zoom, turn, across * x, across * y], (6, -1))
        return pixels, np.linalg.solve(slopes @ slopes.T + _STIFFNESS, slopes).astype(np.float32)

    def _alignment(self, patch: np.ndarray) -> np.ndarray:
        """One Gauss-Newton step towards the affine motion from the template to ``patch``."""
        pixels, solver = self._solver
        x, y, zoom, turn, stretch, shear = (
            solver @ (pixels - _standardised(patch)).ravel()
        ).tolist()
        return np.array([[1 + zoom + stretch, shear - turn, x], [turn, 1 + zoom, y], [0, 0, 1]])

    def _columns_in_view(self, picture: Picture, pose: np.ndarray) -> slice:
        width = int(self._size[0])
        (step_x, _, x), (step_y, _, y), _ = (pose @ self._to_line).tolist()
        low, high = -width / 2, width / 2
        for centre, step, limit in zip((x, y), (step_x, step_y), picture.gray.shape[::-1]):
            first, last = sorted((edge - centre) / (step or 1e-9) for edge in (0, limit))
            low, high = max(low, first), min(high, last)
        start = min(round(low + width / 2), width)
        return slice(start, max(round(high + width / 2), start))

    def _cut(self, picture: Picture, pose: np.ndarray, margin: int) -> np.ndarray:
        to_picture, size = pose @ self._to_line, self._size + 2 * margin
        level = max(int(math.log2(1.25 * zoom_of(to_picture) + 1e-9)), 0)
        corner = moved(-(size[None] - 1) / 2, to_picture)[0]
        warp = np.column_stack([to_picture[:2, :2], corner]) / 2**level
        warp[:, 2] -= 0.5  # OpenCV counts from pixel centres
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            picture.reduced(level),
            warp,
            size.tolist(),
            flags=flags,
            borderMode=cv2.BORDER_REPLICATE,
        )


def _standardised(patch: np.ndarray) -> np.ndarray:
    mean, spread = cv2.meanStdDev(patch)
    return (patch.astype(np.float32) - mean.item()) / (spread.item() + 1e-3)


def _peak(values: np.ndarray, peak: int) -> float:
    """Where between samples the parabola through a peak and its neighbours is highest."""
    if not 0 < peak < len(values) - 1:
        return 0.0
    before, top, after = values[peak - 1 : peak + 2].tolist()
    return float((after - before) / (2 * (2 * top - before - after) + 1e-9))

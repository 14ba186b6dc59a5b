"""Reducing a file's polygons, of any number of points, to quads."""

from __future__ import annotations

from itertools import chain
from typing import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import polygons_to_quads, reading_order

# How far a point may lie outside a quad and still be on its side: a pixel, for rounding, and
# this fraction of the quad's height.
_SIDE_TOLERANCE = 0.05


def quads_of(polygons: Sequence[Collection[float]], frames: ArrayLike) -> np.ndarray:
    """Reduce ``polygons``, each ``x1, y1, x2, ...``, to quads as :func:`quads_of_flat` does."""
    counts = np.fromiter(map(len, polygons), np.int64, len(polygons))
    coordinates = np.fromiter(chain.from_iterable(polygons), np.float64, counts.sum())
    return quads_of_flat(coordinates, counts, frames)


def quads_of_flat(coordinates: ArrayLike, counts: ArrayLike, frames: ArrayLike) -> np.ndarray:
    """Reduce polygons to quads.

    Four points stay as they are. Other polygons become their four corners if the other points lie
    along the sides, and otherwise their minimum-area rectangle.

    Args:
        coordinates: Every polygon's ``x1, y1, x2, ...``, end to end.
        counts: How many numbers each polygon has.
        frames: Each polygon's frame index, for error messages.

    Returns:
        The quads, of shape (polygons, 4, 2).
    """
    numbers, counts = np.asarray(coordinates, np.float64), np.asarray(counts, np.int64)
    if (counts == 8).all():
        return numbers.reshape(-1, 4, 2)
    unusable = (counts < 6) | (counts % 2 == 1)
    if unusable.any():
        row = int(unusable.argmax())
        so_far = np.asarray(frames)[: row + 1]
        raise InputError(
            f"frame {so_far[-1] + 1}: box {(so_far == so_far[-1]).sum()}: needs x and y for three "
            f"or more points, and has {counts[row]} numbers"
        )
    quads, starts = np.empty((len(counts), 4, 2)), np.cumsum(counts) - counts
    for count in np.unique(counts).tolist():
        rows = np.flatnonzero(counts == count)
        points = numbers[starts[rows, None] + np.arange(count)].reshape(len(rows), -1, 2)
        quads[rows] = points if count == 8 else _reduce(points)
    return quads


def _reduce(polygons: np.ndarray) -> np.ndarray:
    points = polygons[..., 0] + 1j * polygons[..., 1]
    corners = _outermost_four(points)
    sides = np.roll(corners, -1, axis=1) - corners
    area = np.abs(_cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])) / 2
    allowed = 1 + _SIDE_TOLERANCE * area / (np.abs(sides).max(1) + 1e-9)
    four_sided = (sides != 0).all(1)
    for corner, side in zip(corners.T, sides.T):
        outside = _cross(points - corner[:, None], side[:, None]).max(1)
        four_sided &= outside <= allowed * np.abs(side)
    quads = reading_order(np.stack([corners.real, corners.imag], axis=-1))
    quads[~four_sided] = polygons_to_quads(polygons[~four_sided])
    return quads


def _outermost_four(points: np.ndarray) -> np.ndarray:
    """Greedily choose the four points of each polygon that enclose the most area, clockwise.

    Points are complex numbers.
    """

    def highest(measure: np.ndarray) -> np.ndarray:
        return points[np.arange(len(points)), measure.argmax(1), None]

    def clockwise(corners: list[np.ndarray]) -> list[np.ndarray]:
        joined = np.concatenate(corners, axis=1)
        order = np.angle(joined - joined.mean(1, keepdims=True)).argsort(1)
        return np.split(np.take_along_axis(joined, order, 1), len(corners), axis=1)

    def beyond(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return _cross(points - start, end - start)

    first = highest(np.abs(points - points[:, :1]))
    second = highest(np.abs(points - first))
    a, b, c = clockwise([first, second, highest(np.abs(beyond(first, second)))])
    corners = clockwise([a, b, c, highest(np.max([beyond(a, b), beyond(b, c), beyond(c, a)], 0))])
    # Where two sides are parallel, a point in the middle of one ties with its ends.
    for corner in range(4):
        corners[corner] = highest(beyond(corners[corner - 1], corners[(corner + 1) % 4]))
    return np.concatenate(corners, axis=1)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a.real * b.imag - a.imag * b.real

"""Vectorised geometry of quads: overlap, corner order, size and margins.

Quads have the shape (boxes, 4, 2). For areas and overlap, a box is the convex hull of its corners.
"""

from __future__ import annotations

from typing import Iterable, Iterator, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmvtext_plugins.core.groups import expand_ranges, runs
from mmvtext_plugins.core.limits import MAX_COORDINATE

_NEXT = np.array([1, 2, 3, 0])
# The hull of four points is the largest of three quadrilaterals and four triangles.
_OUTLINES = np.array(
    [
        [0, 1, 2, 3],
        [0, 1, 3, 2],
        [0, 2, 1, 3],
        [0, 1, 2, 2],
        [0, 1, 3, 3],
        [0, 2, 3, 3],
        [1, 2, 3, 3],
    ]
)
_CENTRE_AND_CONTRASTS = np.array(
    [[0.25] * 4, *np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]) / 8**0.5], complex
)
_CORNER_SIGNS = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])[..., None]
# A single character is rarely half as tall again as it is wide; a column of two always is.
VERTICAL_RATIO = 1.5
# A box that is only this much taller than wide may still hold one narrow, upright character.
TALLEST_CHARACTER = 2.6
_PAIRS_IN_CACHE = 1024
_CANDIDATES_AT_ONCE = 1 << 18
# Coarser than rounding error, so that an IoU of exactly one half compares as one half.
_RATIO_DECIMALS = 11


class Hulls(NamedTuple):
    """The convex hulls of quads.

    Attributes:
        x, y: The corners' coordinates, of shape (4, boxes) so that each row is contiguous.
        area: The area of each hull.
    """

    x: np.ndarray
    y: np.ndarray
    area: np.ndarray

    @classmethod
    def of(cls, quads: np.ndarray) -> Hulls:
        """Compute the convex hull of each of ``quads``, whose corners may come in any order."""
        x, y = np.array(quads.transpose(2, 1, 0), np.float64, order="C")
        dx, dy = x[_NEXT] - x, y[_NEXT] - y
        turns = dx * dy[_NEXT] - dy * dx[_NEXT]
        dented = np.flatnonzero(turns.min(0) * turns.max(0) < 0)
        if len(dented):
            xs, ys = x[:, dented][_OUTLINES.T], y[:, dented][_OUTLINES.T]
            corners = _OUTLINES[np.abs(_signed_area(xs, ys)).argmax(0)].T
            x[:, dented], y[:, dented] = x[corners, dented], y[corners, dented]
        return cls(x, y, np.abs(_signed_area(x, y)))


class Overlaps(NamedTuple):
    """The overlaps of pairs of boxes.

    Attributes:
        a, b: The rows of each pair's two boxes.
        iou: Their intersection over union.
        b_covered: The share of the box ``b`` that lies inside the box ``a``.
    """

    a: np.ndarray
    b: np.ndarray
    iou: np.ndarray
    b_covered: np.ndarray

    def take(self, pairs: np.ndarray) -> Overlaps:
        """Select some of the pairs, by a mask or by their indices."""
        return Overlaps(*(column[pairs] for column in self))


def _signed_area(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return ((x[2] - x[0]) * (y[3] - y[1]) - (x[3] - x[1]) * (y[2] - y[0])) / 2


def _edges(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    next_x = x[_NEXT]
    dx = next_x - x
    slope = (y[_NEXT] - y) / np.where(np.abs(dx) > 1e-12, dx, np.inf)
    return x, y, slope, np.minimum(x, next_x), np.maximum(x, next_x), np.sign(dx)


def _shared_area(ax: np.ndarray, ay: np.ndarray, bx: np.ndarray, by: np.ndarray) -> np.ndarray:
    """Compute the area of the intersection of each pair of convex quads.

    It is half the signed sum, over all pairs of edges, of the area that lies between the two.

    Unlike clipping this takes no decision about sides, so touching and collinear edges are
    no special case.
    """
    ax, ay, a_slope, a_left, a_right, a_sign = (part[:, None] for part in _edges(ax, ay))
    bx, by, b_slope, b_left, b_right, b_sign = _edges(bx, by)
    left = np.maximum(a_left, b_left)
    width = np.maximum(np.minimum(a_right, b_right) - left, 0)
    gap_left = (ay - by) + (left - ax) * a_slope - (left - bx) * b_slope
    gap_right = gap_left + width * (a_slope - b_slope)
    both = np.abs(gap_left) + np.abs(gap_right)
    mean_gap = both / 2 + np.minimum(gap_left * gap_right, 0) / (both + 1e-300)
    return np.abs((mean_gap * width * (a_sign * b_sign)).sum((0, 1))) / 2


def measure(a: Hulls, b: Hulls, rows_a: np.ndarray, rows_b: np.ndarray) -> Overlaps:
    """Compute the overlap of some pairs of boxes.

    Args:
        a, b: Two sets of boxes.
        rows_a, rows_b: The pairs, as rows of ``a`` and of ``b``.

    Returns:
        The overlap of each pair, in the given order.
    """
    shared = np.empty(len(rows_a))
    for start in range(0, len(shared), _PAIRS_IN_CACHE):
        part = slice(start, start + _PAIRS_IN_CACHE)
        i, j = rows_a[part], rows_b[part]
        shared[part] = _shared_area(a.x.take(i, 1), a.y.take(i, 1), b.x.take(j, 1), b.y.take(j, 1))
    area_a, area_b = a.area[rows_a], b.area[rows_b]
    shared = np.minimum(shared, np.minimum(area_a, area_b))
    iou = shared / np.maximum(area_a + area_b - shared, 1e-9)
    covered = shared / np.maximum(area_b, 1e-9)
    return Overlaps(rows_a, rows_b, iou.round(_RATIO_DECIMALS), covered.round(_RATIO_DECIMALS))


def keys_in_ranges(
    keys: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Find the keys that lie in each of many ranges, in batches of bounded size.

    Args:
        keys: The values to search, in any order.
        low, high: The ranges. A key lies in one if ``low <= key < high``.

    Yields:
        The index of the range and the index of the key, for a batch of matches.
    """
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = np.searchsorted(ordered, low)
    lengths = np.maximum(np.searchsorted(ordered, high) - starts, 0)
    for part in runs(np.cumsum(lengths) // _CANDIDATES_AT_ONCE):
        owner, position = expand_ranges(starts[part], lengths[part])
        yield owner + part.start, order[position]


def nearby_pairs(
    a: Hulls, b: Hulls, frame_a: np.ndarray, frame_b: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Find the pairs of boxes on the same frame whose upright bounds overlap, by a sweep along x.

    Args:
        a, b: Two sets of boxes.
        frame_a, frame_b: The frame of each box.

    Yields:
        The rows of ``a`` and the rows of ``b``, for a batch of pairs.
    """

    def bounds(hulls: Hulls, frame: np.ndarray) -> tuple[np.ndarray, ...]:
        origin = frame * (4 * MAX_COORDINATE)
        left = origin + np.floor(hulls.x.min(0)).astype(np.int64)
        right = origin + np.ceil(hulls.x.max(0)).astype(np.int64)
        return left, right, hulls.y.min(0), hulls.y.max(0)

    a_left, a_right, a_top, a_bottom = bounds(a, frame_a)
    b_left, b_right, b_top, b_bottom = bounds(b, frame_b)

    def level(i: np.ndarray, j: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keep = np.flatnonzero((a_top[i] < b_bottom[j]) & (b_top[j] < a_bottom[i]))
        return i[keep], j[keep]

    for i, j in keys_in_ranges(b_left, a_left, a_right):
        yield level(i, j)
    for j, i in keys_in_ranges(a_left, b_left + 1, b_right):
        yield level(i, j)


def iou_matrix(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compute the IoU of every pair of quads from two sets.

    Args:
        a, b: The quads.

    Returns:
        A matrix with one row per quad of ``a`` and one column per quad of ``b``.
    """
    return overlap_matrices(a, b)[0]


def overlap_matrices(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the IoU and the covered share for every pair of quads from two sets.

    Args:
        a, b: The quads.

    Returns:
        Two matrices with one row per quad of ``a``: the IoU, and the share of the quad of ``b``
        that lies inside the quad of ``a``.
    """
    iou, covered = np.zeros((2, len(a), len(b)))
    if not iou.size:
        return iou, covered
    along = (a.min(1)[:, None] < b.max(1)) & (a.max(1)[:, None] > b.min(1))
    near = along[..., 0] & along[..., 1]
    if near.any():
        iou[near], covered[near] = measure(Hulls.of(a), Hulls.of(b), *near.nonzero())[2:]
    return iou, covered


def reading_order(quads: np.ndarray) -> np.ndarray:
    """Sort the corners of ``quads`` as top left, top right, bottom right and bottom left."""
    offset = quads - quads.mean(1, keepdims=True)
    rows = np.arange(len(quads))[:, None]
    clockwise = quads[rows, np.argsort(np.arctan2(offset[..., 1], offset[..., 0]), axis=1)]
    edge = clockwise[:, _NEXT] - clockwise
    heading = edge - edge[:, _NEXT[_NEXT]]
    top = (heading[..., 0] / (np.linalg.norm(heading, axis=2) + 1e-9)).argmax(1)
    return clockwise[rows, (top[:, None] + np.arange(4)) % 4]


def polygons_to_quads(polygons: Iterable[ArrayLike]) -> np.ndarray:
    """Convert polygons to quads.

    Args:
        polygons: The points of each polygon. One with four points keeps them. Any other becomes the
            smallest enclosing rectangle that lies along one of its edges.

    Returns:
        The quads, with their corners in reading order.
    """
    quads = []
    for polygon in polygons:
        points = np.asarray(polygon, np.float64).reshape(-1, 2)
        quads.append(points if len(points) == 4 else _enclosing_rectangle(points))
    return reading_order(np.reshape(quads, (-1, 4, 2)))


def _enclosing_rectangle(points: np.ndarray) -> np.ndarray:
    corners = points @ np.array([1, 1j])
    edges = np.diff(corners[:: len(corners) // 64 + 1], append=corners[0])
    directions = np.exp(1j * np.angle(edges))
    turned = corners / directions[:, None]
    best = (np.ptp(turned.real, axis=1) * np.ptp(turned.imag, axis=1)).argmin()
    x, y = turned[best].real, turned[best].imag
    box = upright_quads(np.array([x.min(), y.min(), x.max(), y.max()]))[0]
    rectangle = box @ np.array([1, 1j]) * directions[best]
    return np.stack([rectangle.real, rectangle.imag], axis=1)


def side_lengths(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the widths and the heights of ``quads``, whose corners are in reading order."""
    sides = np.linalg.norm(quads[..., _NEXT, :] - quads, axis=-1)
    return (sides[..., 0] + sides[..., 2]) / 2, (sides[..., 1] + sides[..., 3]) / 2


def is_vertical(quads: np.ndarray) -> np.ndarray:
    """Return which of ``quads``, whose corners are in reading order, hold vertical lines."""
    width, height = side_lengths(quads)
    return height > VERTICAL_RATIO * width


def grown(quads: np.ndarray, along: float, across: float) -> np.ndarray:
    """Add a margin around quads.

    Args:
        quads: The quads, with their corners in reading order.
        along: The margin at each end of a line, in line heights.
        across: The margin on each long side of a line, in line heights.

    Returns:
        The larger quads.
    """
    sides = np.maximum(np.stack(side_lengths(quads), -1), 1e-6)
    margins = np.where(is_vertical(quads)[..., None], (across, along), (along, across))
    shares = (margins * sides.min(-1, keepdims=True) / sides)[..., None, None]
    rightwards = quads[..., [1, 1, 2, 2], :] - quads[..., [0, 0, 3, 3], :]
    downwards = quads[..., [3, 2, 2, 3], :] - quads[..., [0, 1, 1, 0], :]
    larger: np.ndarray = (
        quads
        + rightwards * _CORNER_SIGNS[0] * shares[..., 0, :, :]
        + downwards * _CORNER_SIGNS[1] * shares[..., 1, :, :]
    )
    return larger


def upright_quads(boxes: np.ndarray) -> np.ndarray:
    """Convert ``boxes``, which are rows of (left, top, right, bottom), to quads."""
    return np.asarray(boxes, np.float64).reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


def upright_bounds(quads: np.ndarray) -> np.ndarray:
    """Return the bounding box of each of ``quads``, as rows of (left, top, right, bottom)."""
    return np.concatenate([quads.min(1), quads.max(1)], axis=1)


def levelled(quads: np.ndarray) -> np.ndarray:
    """Straighten nearly level ``quads`` into upright ones through the middles of their sides."""
    return upright_quads(upright_bounds((quads + np.roll(quads, 1, axis=1)) / 2))


class Shapes(NamedTuple):
    """The centres, sizes and directions of boxes.

    Attributes:
        centre: Each box's centre as a complex number, x + iy.
        long, short: The lengths of its long and its short side, which are at least 1.
        lean: A complex number whose angle is twice that of its long side.
    """

    centre: np.ndarray
    long: np.ndarray
    short: np.ndarray
    lean: np.ndarray

    @classmethod
    def of(cls, quads: np.ndarray) -> Shapes:
        """Measure ``quads`` by their corners' second moments, so their order does not matter."""
        corners = np.ascontiguousarray(quads).view(np.complex128)[..., 0]
        parts = _CENTRE_AND_CONTRASTS @ corners.T
        contrasts = parts[1:]
        spread, lean = np.add.reduce(np.abs(contrasts) ** 2, initial=1), np.add.reduce(contrasts**2)
        excess = np.abs(lean)
        return cls(parts[0], np.sqrt(spread + excess), np.sqrt(np.abs(spread - excess)), lean)

"""Keyframes: telling the boxes that an annotator drew from those that were interpolated."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.geometry import Shapes, reading_order
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.core.interpolation import corresponding_corners
from mmvtext_plugins.core.table import NO_TRACK, TEXT_COLUMNS, TextTable

KEYFRAME_INTERVAL = 7
_ONE_PIXEL = 1.001


class _Trajectories:
    """The trajectories of a table's tracks: its rows sorted by track and then by frame.

    ``keys`` is always a keyframe mask in that order. ``ends`` marks the first and last row of each
    unbroken run of frames.
    """

    def __init__(self, table: TextTable) -> None:
        self.order = np.argsort(table.track, kind="stable")
        self.frame, track = table.frame[self.order], table.track[self.order]
        self.corners = reading_order(table.quad[self.order]).reshape(-1, 8)
        starts = run_starts(track) | (np.diff(self.frame, prepend=0) != 1) | (track == NO_TRACK)
        self.ends = starts | np.roll(starts, -1)

    def enclosing(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's keyframe at or before it, and at or after it.

        ``keys`` must include ``ends``.
        """
        rows = np.arange(len(keys))
        after = np.minimum.accumulate(np.where(keys, rows, len(rows))[::-1])[::-1]
        return np.maximum.accumulate(rows * keys), after

    def interpolated(self, keys: np.ndarray) -> np.ndarray:
        """Return each row's corners as linear interpolation between the keyframes gives them."""
        before, after = self.enclosing(keys)
        share = (np.arange(len(keys)) - before) / np.maximum(after - before, 1)
        corners: np.ndarray = (
            self.corners[before] + (self.corners[after] - self.corners[before]) * share[:, None]
        )
        return corners

    def error(self, keys: np.ndarray) -> np.ndarray:
        """Return each row's largest coordinate error under that interpolation, in pixels."""
        worst: np.ndarray = np.abs(self.interpolated(keys) - self.corners).max(1)
        return worst

    def refined(self, keys: np.ndarray, tolerance: float) -> np.ndarray:
        """Add the worst row of each interval to ``keys`` until no error exceeds ``tolerance``."""
        while (error := self.error(keys)).max() > tolerance:
            worst_of_interval = np.maximum.reduceat(error, np.flatnonzero(keys))[
                np.cumsum(keys) - 1
            ]
            keys = keys | ((error == worst_of_interval) & (error > tolerance))
        return keys

    def on_grid(self, phase: int) -> np.ndarray:
        """Return the keyframes of the paper: the ends, and every seventh frame from ``phase``."""
        keys: np.ndarray = self.ends | (self.frame % KEYFRAME_INTERVAL == phase)
        return keys

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        """Put one value per row back into the table's own order."""
        result = np.empty_like(values)
        result[self.order] = values
        return result


def with_keyframes(table: TextTable) -> TextTable:
    """Recover which boxes are keyframes, for labels that do not mark them.

    The keyframes are the first and last box of each track, every seventh frame from the offset that
    fits best, and any other box that interpolation misses by more than a rounding error.

    Args:
        table: One video's labels.

    Returns:
        The table with its ``keyframe`` column set. A table that already marks some boxes as
        interpolated is returned as it is.
    """
    if not table.keyframe.all() or not len(table):
        return table
    paths = _Trajectories(table)
    keys = min(
        map(paths.on_grid, range(KEYFRAME_INTERVAL)),
        key=lambda keys: (paths.error(keys) ** 2).sum().round(6),
    )
    tolerance = _ONE_PIXEL if (table.quad == table.quad.round()).all() else 0.05
    return table.replace(keyframe=paths.unsorted(paths.refined(keys, tolerance)))


def with_fewest_keyframes(table: TextTable) -> TextTable:
    """Choose few keyframes, so that the tracks are easy to correct by hand in CVAT.

    The keyframes are the first and last box of each track, each change of its text or tags, and any
    other box that CVAT's interpolation needs in order to stay within one pixel. Keyframes that the
    file marks are kept.

    Args:
        table: One video's boxes.

    Returns:
        The table with its ``keyframe`` column set.
    """
    if not table.keyframe.all() or not len(table):
        return with_keyframes_for_cvat(table)
    paths = _Trajectories(table)
    changes = (run_starts(getattr(table, column).codes[paths.order]) for column in TEXT_COLUMNS)
    keys = paths.refined(paths.ends | np.any(list(changes), axis=0), _ONE_PIXEL)
    while True:
        table = with_keyframes_for_cvat(table.replace(keyframe=paths.unsorted(keys)))
        # A keyframe that is added moves the lines on both sides of it.
        keys = paths.refined(table.keyframe[paths.order], _ONE_PIXEL)
        if (keys == table.keyframe[paths.order]).all():
            return table


def with_keyframes_for_cvat(table: TextTable) -> TextTable:
    """Reorder corners and add keyframes, so that CVAT interpolates the boxes as we do.

    CVAT walks around the polygons of two keyframes from their first points, and pairs the points
    that lie at the nearest fraction of the perimeter. So both polygons must start at the same
    corner and run in the same direction, and a box whose aspect ratio changes much needs more
    keyframes.

    Args:
        table: One video's boxes, with its keyframes marked.

    Returns:
        The table with new ``quad`` and ``keyframe`` columns.
    """
    if table.keyframe.all():
        return table
    paths = _Trajectories(table)
    quads, keys = table.quad[paths.order], paths.ends | table.keyframe[paths.order]

    def intervals() -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(keys)
        apart = np.diff(rows) > 1
        return rows[:-1][apart], rows[1:][apart]

    before, after = intervals()
    track = table.track[paths.order]
    reordered = np.isin(track, track[before[_twisted(quads[before], quads[after])]])
    quads[reordered] = reading_order(quads[reordered])
    while True:
        before, after = intervals()
        start, end = quads[before], quads[after]
        wrong = _twisted(start, end) | ~_paired_by_arc_length(start, end)
        if not wrong.any():
            return table.replace(quad=paths.unsorted(quads), keyframe=paths.unsorted(keys))
        keys[(before + after)[wrong] // 2] = True


def _twisted(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Whether the corners, paired in their order, move further than they need to."""
    least = (np.subtract(*corresponding_corners(start, end)) ** 2).sum((1, 2))
    twisted: np.ndarray = ((start - end) ** 2).sum((1, 2)) > least + 1e-3
    return twisted


def _paired_by_arc_length(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Whether CVAT's rule, the nearest fraction of the perimeter, pairs each corner correctly."""

    def perimeter_fractions(quads: np.ndarray) -> np.ndarray:
        walked = np.linalg.norm(np.roll(quads, -1, axis=1) - quads, axis=2).cumsum(1)
        return np.pad(walked / (walked[:, -1:] + 1e-9), [(0, 0), (1, 0)])

    nearest = np.abs(
        perimeter_fractions(start)[:, :, None] - perimeter_fractions(end)[:, None]
    ).argmin(2)
    paired: np.ndarray = (nearest == np.arange(5)).all(1)
    return paired


def with_paper_labelling(exact: TextTable) -> TextTable:
    """Imitate the way in which MMVText was labelled.

    Args:
        exact: One video's exact ground truth.

    Returns:
        Labels in whole pixels, with keyframes on every seventh frame and at the ends of each track,
        and linear interpolation between them.
    """
    paths = _Trajectories(exact.replace(quad=exact.quad.round()))
    keys = paths.on_grid(0)
    return exact.replace(
        quad=paths.unsorted(paths.interpolated(keys).round()).reshape(-1, 4, 2),
        text=exact.text[paths.unsorted(paths.order[paths.enclosing(keys)[0]])],
        keyframe=paths.unsorted(keys),
    )


def distance_and_motion(table: TextTable) -> tuple[np.ndarray, np.ndarray]:
    """Measure how far each box is from a keyframe, and how fast it moves.

    Args:
        table: One video's boxes, with its keyframes marked.

    Returns:
        For each row, the number of frames to the nearest keyframe of its track, and the speed
        between its two keyframes in line heights per frame. Both are 0 on a keyframe.
    """
    paths = _Trajectories(table)
    before, after = paths.enclosing(paths.ends | table.keyframe[paths.order])
    rows = np.arange(len(table))
    speed = np.abs(paths.corners[after] - paths.corners[before]).max(1, initial=0) / np.maximum(
        after - before, 1
    )
    return paths.unsorted(np.minimum(rows - before, after - rows)), paths.unsorted(
        speed
    ) / Shapes.of(table.quad).short


def keyframe_grid(table: TextTable) -> np.ndarray:
    """Return the indices of the frames that serve as keyframes for a whole video.

    These are the frames on which every box of ``table`` is a keyframe, and every seventh frame
    where there is no box.
    """
    frames = table.labelled_frames
    whole = np.setdiff1d(table.frame, table.frame[~table.keyframe])
    phase = np.bincount(whole % KEYFRAME_INTERVAL, minlength=1).argmax()
    empty = np.setdiff1d(frames, table.frame)
    grid = np.union1d(whole, empty[empty % KEYFRAME_INTERVAL == phase])
    # Where each track has keyframes of its own, as in CVAT, take the frames that have any.
    return (
        grid
        if len(grid) * 2 * KEYFRAME_INTERVAL >= len(frames)
        else np.union1d(grid, table.frame[table.keyframe])
    )

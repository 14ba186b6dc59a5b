"""Linear interpolation of a track's boxes between its labelled frames."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import reading_order
from mmvtext_plugins.core.groups import expand_ranges
from mmvtext_plugins.core.limits import MAX_INTERPOLATED_PER_VIDEO
from mmvtext_plugins.core.table import NO_TRACK, TextTable

_CORNER_ROTATIONS = (np.arange(4)[:, None] + np.arange(4)) % 4


def consecutive_rows(table: TextTable) -> tuple[np.ndarray, np.ndarray]:
    """Return two index arrays: each row that has a next row in its track, and that next row."""
    order = np.argsort(table.track, kind="stable")
    before, after = order[:-1], order[1:]
    same = (table.track[before] == table.track[after]) & (table.track[after] != NO_TRACK)
    return before[same], after[same]


def corresponding_corners(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair the corners of two quads so that they move as little as possible.

    Args:
        start: The earlier quads, of shape (n, 4, 2).
        end: The later quads, of the same shape.

    Returns:
        ``start`` in reading order, and ``end`` clockwise from the corresponding corner.
    """
    start, turned = reading_order(start), reading_order(end)[:, _CORNER_ROTATIONS]
    movement = ((turned - start[:, None]) ** 2).sum((2, 3))
    return start, turned[np.arange(len(start)), movement.argmin(1)]


def interpolate_between(table: TextTable, before: np.ndarray, after: np.ndarray) -> TextTable:
    """Interpolate a box on each frame between pairs of rows.

    Args:
        table: One video's boxes.
        before: The index of the earlier row of each pair.
        after: The index of the later row of each pair.

    Returns:
        Only the new boxes, in frame order. Each has the text and tags of its earlier row.
    """
    span = table.frame[after] - table.frame[before]
    if span.sum() - len(span) > MAX_INTERPOLATED_PER_VIDEO:
        raise InputError(
            f"frame {table.frame[before[span.argmax()]] + 1}: interpolating from here is past the "
            f"limit of {MAX_INTERPOLATED_PER_VIDEO:,} boxes for a video"
        )
    gap, step = expand_ranges(np.ones_like(span), np.maximum(span - 1, 0))
    start, end = corresponding_corners(table.quad[before], table.quad[after])
    quad = start[gap] + (end - start)[gap] * (step / span[gap])[:, None, None]
    frame = table.frame[before][gap] + step
    rows = table[before[gap]].replace(
        frame=frame,
        quad=quad.round(2),
        score=np.minimum(table.score[before], table.score[after])[gap],
        keyframe=np.zeros(len(gap), bool),
        labelled_frames=np.unique(frame),
    )
    return rows[np.argsort(frame, kind="stable")]


def interpolate(table: TextTable) -> TextTable:
    """Interpolate boxes on the frames that are not labelled.

    A track that is missing from a labelled frame is absent there, so that gap is not filled.

    Args:
        table: One video's boxes.

    Returns:
        The table with every frame labelled, from its first labelled frame to its last.
    """
    if not len(table.labelled_frames):
        return table
    before, after = consecutive_rows(table)
    place = np.searchsorted(table.labelled_frames, table.frame)
    neighbours = place[after] - place[before] == 1
    filled = TextTable.concatenate(
        [table, interpolate_between(table, before[neighbours], after[neighbours])]
    )
    first, last = table.labelled_frames[[0, -1]]
    return filled.replace(labelled_frames=np.arange(first, last + 1))

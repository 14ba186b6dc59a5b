"""Matching predictions to the truth by py-motmetrics' rules: by frame, and by whole track."""

from __future__ import annotations

import lap
import numpy as np

from mmvtext_plugins.core.assignment import max_weight_matching, uncontested
from mmvtext_plugins.core.geometry import Overlaps
from mmvtext_plugins.evaluation.scene import Side, Task


def match_frames(task: Task) -> Overlaps:
    """Match boxes frame by frame, as CLEAR MOT does.

    A true track keeps its latest partner if it can, and the rest get the best assignment. History
    matters only in a frame where two pairs share a box, so only those frames are visited.
    """
    pairs = task.pairs
    frame = task.truth.frame[pairs.a]
    contested = np.unique(frame[~uncontested(pairs.a, pairs.b)])
    if not len(contested):
        return pairs
    matched = ~np.isin(frame, contested)
    true_ids = task.truth.track[pairs.a].tolist()
    predicted_ids = task.result.track[pairs.b].tolist()
    rows, height = _place_in_frame(task.truth, pairs.a, contested)
    columns, width = _place_in_frame(task.result, pairs.b, contested)
    cost = task.cost.tolist()
    starts = np.searchsorted(frame, contested, "left").tolist()
    stops = np.searchsorted(frame, contested, "right").tolist()

    partner: dict[int, int] = {}
    chosen: list[int] = []
    done = 0
    for start, stop, shape in zip(starts, stops, zip(height, width)):
        partner.update(zip(true_ids[done:start], predicted_ids[done:start]))
        done = stop
        kept_rows, kept_columns = set(), set()
        for pair in range(start, stop):
            if (
                partner.get(true_ids[pair]) == predicted_ids[pair]
                and columns[pair] not in kept_columns
            ):
                kept_rows.add(rows[pair])
                kept_columns.add(columns[pair])
                chosen.append(pair)
        free = {
            (rows[pair], columns[pair]): pair
            for pair in range(start, stop)
            if rows[pair] not in kept_rows and columns[pair] not in kept_columns
        }
        for pair in _assign(free, cost, shape) if free else ():
            partner[true_ids[pair]] = predicted_ids[pair]
            chosen.append(pair)
    matched[chosen] = True
    return pairs.take(np.flatnonzero(matched))


def _place_in_frame(
    side: Side, rows: np.ndarray, frames: np.ndarray
) -> tuple[list[int], list[int]]:
    """Each row's rank among its frame's scored boxes, and how many of those ``frames`` have."""
    scored = side.frame[side.scored]
    rank = np.cumsum(side.scored)[rows] - 1 - np.searchsorted(scored, side.frame[rows])
    count = np.searchsorted(scored, frames, "right") - np.searchsorted(scored, frames)
    return rank.tolist(), count.tolist()


def _assign(
    free: dict[tuple[int, int], int], cost: list[float], shape: tuple[int, int]
) -> list[int]:
    """Assign the most matches at the least cost. A full-size matrix breaks ties as scripts do."""
    rows, columns = zip(*free)
    if len(set(rows)) == len(set(columns)) == len(free):
        return list(free.values())
    costs = [cost[pair] for pair in free.values()]
    matrix = np.full(shape, 2 * min(shape) * (max(costs) + 1) + 1)
    matrix[rows, columns] = costs
    column_of, _ = lap.lapjv(matrix, extend_cost=True, return_cost=False)
    return [free[cell] for cell in enumerate(column_of.tolist()) if cell in free]


def track_pairs(task: Task, pairs: Overlaps) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct (true track, predicted track) among ``pairs``, and which one each pair is."""
    span = max(len(task.result.track), 1)
    keys = task.truth.track[pairs.a] * span + task.result.track[pairs.b]
    distinct, which = np.unique(keys, return_inverse=True)
    return distinct // span, distinct % span, which


def match_tracks(task: Task) -> Overlaps:
    """Pair whole tracks one to one, and return their pairs of boxes: IDF1's true positives."""
    true_tracks, predicted_tracks, which = track_pairs(task, task.pairs)
    paired = max_weight_matching(true_tracks, predicted_tracks, np.bincount(which))
    return task.pairs.take(np.flatnonzero(paired[which]))

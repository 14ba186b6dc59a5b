"""A protocol's events for py-motmetrics, for people who already use its tools."""

from __future__ import annotations

from typing import Any

import numpy as np

from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.evaluation.evaluate import Labels, load, pair_videos
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.evaluation.scene import Scene, Side
from mmvtext_plugins.runtime.extras import needs_extra


def to_motmetrics(
    truth: Labels,
    result: Labels,
    protocol: str = "paper",
    *,
    with_text: bool = False,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Fill py-motmetrics accumulators with the boxes and distances that a protocol allows.

    Args:
        truth: As for :func:`evaluate`.
        result: The results, as for ``evaluate``.
        protocol: The protocol's name.
        with_text: A match also needs the right text.
        encoding: As for :func:`evaluate`.

    Returns:
        Each video's ``MOTAccumulator``. Its ``mot_events`` is a data frame, with frames from 1.
    """
    rules = get_protocol(protocol)
    return {
        true.name: _accumulate(Scene(load(true), load(predicted), rules), with_text)
        for true, predicted in pair_videos(truth, result, encoding).scored_under(rules)
    }


def _accumulate(scene: Scene, with_text: bool) -> Any:
    with needs_extra("motmetrics"):
        import motmetrics

    task = scene.task(with_text)
    true_ids, predicted_ids = _ids(scene.truth), _ids(scene.result)
    pair_frame, cost = task.truth.frame[task.pairs.a], task.cost
    accumulator = motmetrics.MOTAccumulator()
    for frame in np.union1d(scene.truth.labelled_frames, scene.result.frame).tolist():
        rows, columns = _scored_rows(task.truth, frame), _scored_rows(task.result, frame)
        pairs = slice(*np.searchsorted(pair_frame, [frame, frame + 1]))
        matrix = np.full((len(rows), len(columns)), np.nan)
        cells = rows.searchsorted(task.pairs.a[pairs]), columns.searchsorted(task.pairs.b[pairs])
        matrix[cells] = cost[pairs]
        accumulator.update(true_ids[rows], predicted_ids[columns], matrix, frame + 1)
    return accumulator


def _ids(table: TextTable) -> np.ndarray:
    spare = table.track.max(initial=0) + 1 + np.arange(len(table))
    return np.where(table.track == NO_TRACK, spare, table.track)


def _scored_rows(side: Side, frame: int) -> np.ndarray:
    rows = np.arange(*np.searchsorted(side.frame, [frame, frame + 1]))
    return rows[side.scored[rows]]

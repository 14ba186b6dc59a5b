"""Error analysis: every box that TID_F1 does not credit gets exactly one cause."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mmvtext_plugins.core.assignment import max_weight_matching
from mmvtext_plugins.core.geometry import Overlaps
from mmvtext_plugins.evaluation.counts import ratio
from mmvtext_plugins.evaluation.scene import Scene

# Below this a box is elsewhere, rather than loose.
_LOOSE_IOU = 0.1


class ErrorCounts(NamedTuple):
    """The true and predicted boxes of each cause. The fields sum to TID_F1's denominator."""

    credited: int
    missed_text: int
    false_text: int
    loose_boxes: int
    broken_tracks: int
    wrong_readings: int


CREDITED, MISSED, FALSE, LOOSE, BROKEN, MISREAD = range(len(ErrorCounts._fields))
UNSCORED = NO_PARTNER = -1


class Causes(NamedTuple):
    """What became of each box.

    Attributes:
        truth, result: Each row's cause, as its place in :class:`ErrorCounts`, or ``UNSCORED``.
        partner: For each true row, the predicted row that explains it, or ``NO_PARTNER``.
    """

    truth: np.ndarray
    result: np.ndarray
    partner: np.ndarray


def find_causes(scene: Scene, with_text: bool, credited: Overlaps) -> Causes:
    """Give every box its cause, given the pairs that IDF1, or with text TID_F1, credits."""
    task = scene.task(with_text)
    truth = np.where(task.truth.scored, MISSED, UNSCORED)
    result = np.where(task.result.scored, FALSE, UNSCORED)
    truth[credited.a] = result[credited.b] = CREDITED
    pairs = scene.overlaps
    both_lost = (truth[pairs.a] == MISSED) & (result[pairs.b] == FALSE)
    pairs = pairs.take(both_lost & (pairs.iou >= _LOOSE_IOU))
    in_place = scene.in_place(pairs)
    well_read = scene.same_text(pairs) if with_text else np.ones(len(in_place), bool)
    # Each box is explained by the partner that comes closest to being right.
    chosen = max_weight_matching(pairs.a, pairs.b, pairs.iou + in_place * (2 + 2 * well_read))
    cause = np.where(in_place, np.where(well_read, BROKEN, MISREAD), LOOSE)[chosen]
    pairs = pairs.take(chosen)
    truth[pairs.a] = result[pairs.b] = cause
    partner = np.full(len(truth), NO_PARTNER)
    partner[credited.a], partner[pairs.a] = credited.b, pairs.b
    return Causes(truth, result, partner)


def count_errors(found: Causes) -> ErrorCounts:
    """Count the true and predicted boxes of each cause."""
    causes = np.concatenate([found.truth, found.result])
    counts = np.bincount(causes[causes != UNSCORED], minlength=len(ErrorCounts._fields))
    return ErrorCounts(*counts.tolist())


def error_scores(counts: ErrorCounts) -> dict[str, Any]:
    """The share of the score that each cause costs, under the ``LOST_`` keys."""
    boxes = sum(counts)
    scores = {f"LOST_{cause}": ratio(lost, boxes) for cause, lost in counts._asdict().items()}
    del scores["LOST_credited"]
    scores["LOST_missed_text"] += boxes == 0  # a video with no boxes at all scores 0
    return scores

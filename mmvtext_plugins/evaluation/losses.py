"""Why TID_F1 is not 1: every box that it does not credit gets exactly one cause."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mmvtext_plugins.core.assignment import heaviest_matching
from mmvtext_plugins.core.geometry import Overlaps
from mmvtext_plugins.evaluation.counts import ratio
from mmvtext_plugins.evaluation.scene import Scene

# Below this a box is elsewhere, rather than loose.
_LOOSE_IOU = 0.1


class LossCounts(NamedTuple):
    """True and predicted boxes together, so the fields sum to TID_F1's denominator."""

    credited: int
    missed_text: int
    false_text: int
    loose_boxes: int
    broken_tracks: int
    wrong_readings: int


CREDITED, MISSED, FALSE, LOOSE, BROKEN, MISREAD = range(len(LossCounts._fields))
UNSCORED = NO_PARTNER = -1


class Causes(NamedTuple):
    """Each row's place in :class:`LossCounts`, and the predicted row that explains a true one."""

    truth: np.ndarray
    result: np.ndarray
    partner: np.ndarray


def find_causes(scene: Scene, with_text: bool, credited: Overlaps) -> Causes:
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
    chosen = heaviest_matching(pairs.a, pairs.b, pairs.iou + in_place * (2 + 2 * well_read))
    cause = np.where(in_place, np.where(well_read, BROKEN, MISREAD), LOOSE)[chosen]
    pairs = pairs.take(chosen)
    truth[pairs.a] = result[pairs.b] = cause
    partner = np.full(len(truth), NO_PARTNER)
    partner[credited.a], partner[pairs.a] = credited.b, pairs.b
    return Causes(truth, result, partner)


def count_losses(scene: Scene, with_text: bool, credited: Overlaps) -> LossCounts:
    causes = np.concatenate(find_causes(scene, with_text, credited)[:2])
    counts = np.bincount(causes[causes != UNSCORED], minlength=len(LossCounts._fields))
    return LossCounts(*counts.tolist())


def loss_scores(counts: LossCounts) -> dict[str, Any]:
    boxes = sum(counts)
    scores = {f"LOST_{cause}": ratio(lost, boxes) for cause, lost in counts._asdict().items()}
    del scores["LOST_credited"]
    scores["LOST_missed_text"] += boxes == 0  # a video with no boxes at all scores 0
    return scores

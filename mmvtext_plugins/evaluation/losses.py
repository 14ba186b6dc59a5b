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


def count_losses(scene: Scene, with_text: bool, credited: Overlaps) -> LossCounts:
    task = scene.task(with_text)
    lost_truth, lost_result = task.truth.scored.copy(), task.result.scored.copy()
    lost_truth[credited.a] = lost_result[credited.b] = False
    pairs = scene.overlaps
    pairs = pairs.take(lost_truth[pairs.a] & lost_result[pairs.b] & (pairs.iou >= _LOOSE_IOU))
    in_place = scene.in_place(pairs)
    well_read = scene.same_text(pairs) if with_text else np.ones(len(in_place), bool)
    # Each box is explained by the partner that comes closest to being right.
    chosen = heaviest_matching(pairs.a, pairs.b, pairs.iou + in_place * (2 + 2 * well_read))
    in_place, well_read = in_place[chosen], well_read[chosen]
    return LossCounts(
        credited=2 * len(credited.a),
        missed_text=int(lost_truth.sum()) - len(in_place),
        false_text=int(lost_result.sum()) - len(in_place),
        loose_boxes=2 * int((~in_place).sum()),
        broken_tracks=2 * int((in_place & well_read).sum()),
        wrong_readings=2 * int((in_place & ~well_read).sum()),
    )


def loss_scores(counts: LossCounts) -> dict[str, Any]:
    boxes = sum(counts)
    scores = {f"LOST_{cause}": ratio(lost, boxes) for cause, lost in counts._asdict().items()}
    del scores["LOST_credited"]
    scores["LOST_missed_text"] += boxes == 0  # a video with no boxes at all scores 0
    return scores

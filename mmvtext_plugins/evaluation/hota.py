"""HOTA (Luiten et al., 2021), equal to TrackEval's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mmvtext_plugins.core.assignment import heaviest_matching
from mmvtext_plugins.evaluation.counts import ratio
from mmvtext_plugins.evaluation.matching import track_pairs
from mmvtext_plugins.evaluation.scene import Scene

_THRESHOLDS = np.arange(1, 20) / 20


class HotaCounts(NamedTuple):
    """One value for each IoU threshold."""

    matches: np.ndarray
    boxes: np.ndarray
    association: np.ndarray


def count_hota(scene: Scene, with_text: bool) -> HotaCounts:
    """With text, boxes whose texts do not match have no overlap."""
    task = scene.task(with_text)
    pairs = task.among_scored(scene.overlaps)
    if with_text:
        pairs = pairs.take(scene.same_text(pairs))
    true_tracks, predicted_tracks, which = track_pairs(task, pairs)
    lengths = task.truth.track_lengths[true_tracks] + task.result.track_lengths[predicted_tracks]

    rivals = np.bincount(pairs.a, pairs.iou)[pairs.a] + np.bincount(pairs.b, pairs.iou)[pairs.b]
    together = np.bincount(which, pairs.iou / (rivals - pairs.iou))
    alignment = together / (lengths - together)
    matched = heaviest_matching(pairs.a, pairs.b, alignment[which] * pairs.iou)

    which, iou = which[matched], pairs.iou[matched]
    shared = np.array(
        [np.bincount(which[iou >= least], minlength=len(lengths)) for least in _THRESHOLDS]
    )
    matches = shared.sum(1)
    boxes = task.truth.scored.sum() + task.result.scored.sum() - matches
    return HotaCounts(matches, boxes, (shared * shared / (lengths - shared)).sum(1))


def hota_scores(counts: HotaCounts, with_text: bool) -> dict[str, Any]:
    detection = ratio(counts.matches, counts.boxes)
    association = ratio(counts.association, counts.matches)
    scores = {"HOTA": np.sqrt(detection * association), "DetA": detection, "AssA": association}
    return {key + "_T" * with_text: value.mean(-1) for key, value in scores.items()}

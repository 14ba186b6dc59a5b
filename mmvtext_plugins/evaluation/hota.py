"""HOTA (Luiten et al., 2021), equal to TrackEval's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mmvtext_plugins.core.assignment import max_weight_matching
from mmvtext_plugins.evaluation.counts import ratio
from mmvtext_plugins.evaluation.matching import track_pairs
from mmvtext_plugins.evaluation.scene import Scene

_THRESHOLDS = np.arange(1, 20) / 20


class HotaCounts(NamedTuple):
    """What HOTA counts in one video. Each field has a value for each IoU threshold.

    Attributes:
        matches: The true positives.
        boxes: True positives, false negatives and false positives together.
        association: The sum, over the true positives, of their two tracks' Jaccard index.
    """

    matches: np.ndarray
    boxes: np.ndarray
    association: np.ndarray


def count_hota(scene: Scene, with_text: bool) -> HotaCounts:
    """Count one video for HOTA. With text, boxes whose texts do not match have no overlap."""
    task = scene.task(with_text)
    pairs = task.among_scored(scene.overlaps)
    if with_text:
        pairs = pairs.take(scene.same_text(pairs))
    true_tracks, predicted_tracks, track_pair = track_pairs(task, pairs)
    lengths = task.truth.track_lengths[true_tracks] + task.result.track_lengths[predicted_tracks]

    # 1. A pair of boxes counts as a soft match: its IoU as a share of all IoUs of its two boxes.
    all_ious = np.bincount(pairs.a, pairs.iou)[pairs.a] + np.bincount(pairs.b, pairs.iou)[pairs.b]
    soft_matches = np.bincount(track_pair, pairs.iou / (all_ious - pairs.iou))
    # 2. Two tracks' global alignment is the Jaccard index of their soft matches.
    alignment = soft_matches / (lengths - soft_matches)
    # 3. Boxes are matched once, for the greatest sum of alignment times IoU.
    matched = max_weight_matching(pairs.a, pairs.b, alignment[track_pair] * pairs.iou)
    # 4. At each threshold, the matches that reach it are the true positives of their two tracks.
    track_pair, iou = track_pair[matched], pairs.iou[matched]
    shared = np.array(
        [np.bincount(track_pair[iou >= least], minlength=len(lengths)) for least in _THRESHOLDS]
    )
    matches = shared.sum(1)
    boxes = task.truth.scored.sum() + task.result.scored.sum() - matches
    # 5. Each true positive scores the Jaccard index of its two tracks.
    return HotaCounts(matches, boxes, (shared * shared / (lengths - shared)).sum(1))


def hota_scores(counts: HotaCounts, with_text: bool) -> dict[str, Any]:
    """Turn counts into DetA, AssA and their geometric mean HOTA, averaged over the thresholds."""
    detection = ratio(counts.matches, counts.boxes)
    association = ratio(counts.association, counts.matches)
    scores = {"HOTA": np.sqrt(detection * association), "DetA": detection, "AssA": association}
    return {key + "_T" * with_text: value.mean(-1) for key, value in scores.items()}

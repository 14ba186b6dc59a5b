"""CLEAR MOT and the identity metrics: Tables 3 and 4 of the paper."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mmvtext_plugins.core.geometry import Overlaps
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.evaluation.counts import ratio
from mmvtext_plugins.evaluation.protocols import Protocol
from mmvtext_plugins.evaluation.scene import Task

_NAME_WITH_TEXT = {"IDF1": "TID_F1", "IDP": "TID_P", "IDR": "TID_R"}


class ClearCounts(NamedTuple):
    """What the CLEAR MOT and identity metrics count in one video.

    Attributes:
        true_boxes, predicted_boxes: The scored boxes.
        matches, overlap: The frame-by-frame matches, and the sum of their IoUs.
        switches: How often a true track's partner changes.
        fragmentations: How often a true track is matched again after a miss.
        identity_matches: The boxes on the best pairing of whole tracks, known as IDTP.
        tracks: The true tracks.
        mostly_tracked, mostly_lost: Those matched on at least 80% of their boxes, or under 20%.
    """

    true_boxes: int
    predicted_boxes: int
    matches: int
    overlap: float
    switches: int
    fragmentations: int
    identity_matches: int
    tracks: int
    mostly_tracked: int
    mostly_lost: int


def find_switches(task: Task, matches: Overlaps) -> tuple[Overlaps, np.ndarray]:
    """The matches in order of true track, and a mask of those where its partner changes."""
    by_track = matches.take(np.argsort(task.truth.track[matches.a], kind="stable"))
    continues = ~run_starts(task.truth.track[by_track.a])
    return by_track, continues & run_starts(task.result.track[by_track.b])


def count_clear(task: Task, matches: Overlaps, identity_matches: Overlaps) -> ClearCounts:
    """Count one video from its frame-by-frame matches and its matches of whole tracks."""
    truth = task.truth
    by_track, switches = find_switches(task, matches)
    continues = ~run_starts(truth.track[by_track.a])

    along_tracks = np.flatnonzero(truth.scored)[
        np.argsort(truth.track[truth.scored], kind="stable")
    ]
    position = np.empty(len(truth.track), np.int64)
    position[along_tracks] = np.arange(len(along_tracks))
    resumes = continues[1:] & (np.diff(position[by_track.a]) > 1)

    lengths = truth.track_lengths
    found = np.bincount(truth.track[matches.a], minlength=len(lengths))[lengths > 0]
    share = found / lengths[lengths > 0]
    return ClearCounts(
        true_boxes=len(along_tracks),
        predicted_boxes=int(task.result.scored.sum()),
        matches=len(matches.a),
        overlap=float(matches.iou.sum()),
        switches=int(switches.sum()),
        fragmentations=int(resumes.sum()),
        identity_matches=len(identity_matches.a),
        tracks=len(share),
        mostly_tracked=int((share >= 0.8).sum()),
        mostly_lost=int((share < 0.2).sum()),
    )


def clear_scores(counts: ClearCounts, protocol: Protocol, with_text: bool) -> dict[str, Any]:
    """Turn counts into MOTA, IDF1 and the rest. The counts may be numbers or arrays."""
    false, missed = counts.predicted_boxes - counts.matches, counts.true_boxes - counts.matches
    overlap = ratio(counts.overlap, counts.matches)
    unmatched_motp = protocol.unmatched_motp_with_text if with_text else 0.0
    motp = overlap if protocol.motp_is_overlap else 1 - overlap
    scores = {
        "MOTA": (counts.matches - false - counts.switches) / np.maximum(counts.true_boxes, 1),
        "MOTP": np.where(counts.matches, motp, unmatched_motp),
        "IDF1": ratio(2 * counts.identity_matches, counts.true_boxes + counts.predicted_boxes),
        "IDP": ratio(counts.identity_matches, counts.predicted_boxes),
        "IDR": ratio(counts.identity_matches, counts.true_boxes),
        "GT": counts.tracks,
        "MT": counts.mostly_tracked,
        "PT": counts.tracks - counts.mostly_tracked - counts.mostly_lost,
        "ML": counts.mostly_lost,
        "FP": false,
        "FN": missed,
        "IDSW": counts.switches,
        "Frag": counts.fragmentations,
    }
    if protocol.averages_videos:
        wrong = ratio(false + counts.switches, counts.predicted_boxes)
        scores["MOTAN"] = (wrong + ratio(missed, counts.true_boxes)) / 2
    if with_text:
        return {_NAME_WITH_TEXT.get(key, f"{key}_T"): value for key, value in scores.items()}
    return scores

"""Everything that is counted in one video, and the scores of any set of videos."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Callable, Dict, NamedTuple, Sequence, Tuple

import numpy as np

from mmvtext_plugins.core.geometry import Overlaps
from mmvtext_plugins.core.labels import frame_text, subsets
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.core.text import category_of
from mmvtext_plugins.evaluation import frame_level
from mmvtext_plugins.evaluation.clear import clear_scores, count_clear
from mmvtext_plugins.evaluation.conventions import FrameFit
from mmvtext_plugins.evaluation.counts import ratio, stack
from mmvtext_plugins.evaluation.error_analysis import (
    Causes,
    count_errors,
    error_scores,
    find_causes,
)
from mmvtext_plugins.evaluation.hota import count_hota, hota_scores
from mmvtext_plugins.evaluation.matching import match_frames, match_tracks
from mmvtext_plugins.evaluation.protocols import PAPER, Protocol, get_protocol
from mmvtext_plugins.evaluation.scene import Scene

# The counts of each family of metrics, under the names that ``_scorers`` gives them.
Families = Dict[str, Tuple[Any, ...]]
# Is given a scene, its frame-by-frame matches without text, and the cause of each box.
Tracer = Callable[[Scene, Overlaps, Causes], Any]


@dataclass(frozen=True)
class Options:
    """What to compute beyond Tables 3 and 4.

    Attributes:
        protocol: The protocol's name.
        hota: HOTA, DetA and AssA, without and with text.
        frame_level: Detection and recognition, frame by frame.
        breakdown: Scores by scenario, language and category, and the categories' accuracy.
        explain: How much of TID_F1 each kind of mistake costs.
        min_score: Frame-level detection leaves out boxes scored below this.
    """

    protocol: str = "paper"
    hota: bool = False
    frame_level: bool = False
    breakdown: bool = False
    explain: bool = False
    min_score: float = 0.0


class CategoryCounts(NamedTuple):
    """The matches that have a category on both sides, and those where it is the same."""

    compared: int
    correct: int


@dataclass
class VideoTally:
    """The counts of one video, from which every score of it follows.

    Attributes:
        oddities: How many boxes were unusual in each way that gets a note.
        families: The counts of each family of metrics.
        slices: The same, within each language and category.
        frame_fit: How well the result would fit one frame earlier or later.
        traces: What a :data:`Tracer` returned, for the scores with text (True) and without.
    """

    name: str
    scenario: str
    predicted_boxes: int
    truth_has_text: bool
    result_has_text: bool
    oddities: dict[str, int]
    families: Families = field(default_factory=dict)
    slices: dict[tuple[str, str], Families] = field(default_factory=dict)
    frame_fit: FrameFit = field(default_factory=FrameFit)
    traces: dict[bool, Any] = field(default_factory=dict)


def tally_video(
    truth: TextTable,
    result: TextTable,
    options: Options,
    detections: TextTable | None = None,
    trace: Tracer | None = None,
) -> VideoTally:
    """Match one video's result with its truth, and count what the metrics need.

    Args:
        truth: The true boxes.
        result: The predicted tracks.
        options: The protocol, and which metrics to count for.
        detections: If given, they stand in for the tracks in the frame-level metrics.
        trace: Looks at the matches while they are at hand. It needs ``options.explain``.

    Returns:
        The counts.
    """
    truth_has_text, result_has_text = _has_text(truth), _has_text(result)
    traces = {}
    scene = Scene(truth, result, get_protocol(options.protocol))
    families: Families = {}
    slices: dict[tuple[str, str], Families] = {}
    parts = subsets(truth) if options.breakdown else {}
    for with_text, suffix in ((False, ""), (True, "_T")):
        task = scene.task(with_text)
        matches, credited = match_frames(task), match_tracks(task)
        families["clear" + suffix] = count_clear(task, matches, credited)
        if not with_text:
            placed = matches
        if options.hota:
            families["hota" + suffix] = count_hota(scene, with_text)
        if options.explain:
            causes = find_causes(scene, with_text, credited)
            families["errors" + suffix] = count_errors(causes)
            # Unless this video has text on both sides, the others decide whether text is scored.
            if trace and (with_text or not (truth_has_text and result_has_text)):
                traces[with_text] = trace(scene, placed, causes)
        for subset, rows in parts.items():
            elsewhere = np.zeros(len(scene.result), bool)
            elsewhere[placed.b] = ~rows[placed.a]
            elsewhere[matches.b] = ~rows[matches.a]
            part = task.narrowed(rows, ~elsewhere)
            counts = count_clear(part, match_frames(part), match_tracks(part))
            slices.setdefault(subset, {})["clear" + suffix] = counts
    if options.breakdown:
        families["category"] = _count_categories(scene, placed)
    if options.frame_level:
        frames = scene
        if detections is not None or scene.protocol is not PAPER:
            frames = Scene(truth, result if detections is None else detections, PAPER)
        found = frame_level.match_detections(frames, options.min_score)
        families["detection"] = found.counts()
        read = found.matches.take(frame_text(truth).present[found.matches.a])
        families["reading_T"] = frame_level.count_readings(
            frame_text(truth)[read.a], frame_text(frames.result)[read.b]
        )
        for subset, rows in parts.items():
            slices[subset]["detection"] = found.counts(rows)
    oddities = {
        "repeated_truths": scene.repeated_truths,
        "repeated_predictions": scene.repeated_predictions,
        "boxes_on_unlabelled_frames": scene.boxes_on_unlabelled_frames,
        "predictions_without_id": int((result.track == NO_TRACK).sum()),
    }
    return VideoTally(
        truth.name,
        truth.scenario,
        len(result),
        truth_has_text,
        result_has_text,
        oddities,
        families,
        slices,
        traces=traces,
    )


def _has_text(table: TextTable) -> bool:
    return bool(table.text.present.any() or table.track_text.present.any())


def _count_categories(scene: Scene, matches: Overlaps) -> CategoryCounts:
    sides = scene.truth.category[matches.a], scene.result.category[matches.b]
    true, predicted = np.split(Strings.concatenate(sides).map(category_of).codes, 2)
    both_known = (true >= 0) & (predicted >= 0)
    return CategoryCounts(int(both_known.sum()), int((both_known & (true == predicted)).sum()))


def _category_scores(counts: CategoryCounts) -> dict[str, Any]:
    return {
        "CATEGORY_ACC": ratio(counts.correct, counts.compared),
        "CATEGORY_BOXES": counts.compared,
    }


def _scorers(protocol: Protocol, with_text: bool) -> dict[str, Callable[[Any], dict[str, Any]]]:
    scorers: dict[str, Callable[[Any], dict[str, Any]]] = {
        "clear": partial(clear_scores, protocol=protocol, with_text=False),
        "clear_T": partial(clear_scores, protocol=protocol, with_text=True),
        "hota": partial(hota_scores, with_text=False),
        "hota_T": partial(hota_scores, with_text=True),
        "detection": frame_level.detection_scores,
        "reading_T": frame_level.reading_scores,
        "category": _category_scores,
        "errors_T" if with_text else "errors": error_scores,
    }
    return {name: scorer for name, scorer in scorers.items() if with_text or name[-2:] != "_T"}


def score_videos(
    videos: Sequence[Families],
    protocol: Protocol,
    with_text: bool,
    weights: np.ndarray | None = None,
) -> dict[str, Any]:
    """The scores of these videos together.

    Each row of ``weights`` says how often to count each video, and gives one value of each score.
    """

    def weigh(per_video: np.ndarray) -> np.ndarray:
        return per_video.sum(0) if weights is None else np.tensordot(weights, per_video, 1)

    scores, counted = {}, weigh(np.ones(len(videos)))
    for family, scorer in _scorers(protocol, with_text).items():
        if family not in videos[0]:
            continue
        counts = stack([video[family] for video in videos])
        if protocol.averages_videos and family.startswith(("clear", "hota", "errors")):
            for key, values in scorer(counts).items():
                is_count = values.dtype.kind == "i"
                scores[key] = weigh(values) if is_count else weigh(values) / counted
        else:
            scores.update(scorer(type(counts)(*map(weigh, counts))))
    if weights is None:
        return {key: np.asarray(value).item() for key, value in scores.items()}
    return scores

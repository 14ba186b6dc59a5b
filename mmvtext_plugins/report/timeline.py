"""One video's tracks through time, with what the evaluator made of each box."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mmvtext_plugins.core.geometry import Overlaps
from mmvtext_plugins.core.groups import commonest, run_starts
from mmvtext_plugins.evaluation.clear import find_switches
from mmvtext_plugins.evaluation.error_analysis import (
    CREDITED,
    FALSE,
    NO_PARTNER,
    UNSCORED,
    Causes,
    ErrorCounts,
)
from mmvtext_plugins.evaluation.scene import Scene
from mmvtext_plugins.report.style import box_label, distinct_labels

_MOST_COLUMNS = 1000
_MOST_LANES = 400
# What a lane's own label adds to the file, counted in stretches.
_LANE_COST = 3


class _Boxes(NamedTuple):
    """A timeline's boxes, by lane and then frame. ``row`` is a predicted one in a false lane."""

    lane: np.ndarray
    row: np.ndarray
    frame: np.ndarray
    column: np.ndarray
    cause: np.ndarray
    partner: np.ndarray


def make_timeline(scene: Scene, matches: Overlaps, causes: Causes, budget: int) -> dict[str, Any]:
    """Lay out a lane for each true track, and for each predicted one with false boxes.

    Args:
        scene: The video.
        matches: Its frame-by-frame matches without text, whose switches IDSW counts.
        causes: What became of each box.
        budget: About the most stretches and switches to keep. The lanes that lose least go first.

    Returns:
        The timeline as JSON data, with the worst lane first. A lane has ``stretches`` of (first
        frame, last frame, cause, place in ``labels`` of the prediction), and ``switches`` of
        (frame, old id, new id).
    """
    boxes = _lay_out(scene, causes, min(budget, _MOST_COLUMNS))
    true_text, predicted_text = scene.written_texts
    labels, label_of_row = distinct_labels(scene.result.track, predicted_text)
    stretches = _stretches(boxes, np.append(label_of_row, -1)[boxes.partner])
    switches = _switches(scene, matches)

    starts = np.flatnonzero(run_starts(boxes.lane))
    lanes = boxes.lane[starts]
    lost = np.bincount(boxes.lane, boxes.cause != CREDITED)[lanes]
    worst_first = np.argsort(-lost, kind="stable")[:_MOST_LANES]
    sizes = np.bincount(np.concatenate([stretches[:, 0], switches[:, 0]]))[lanes] + _LANE_COST
    kept = worst_first[: max(np.searchsorted(np.cumsum(sizes[worst_first]), budget, "right"), 1)]

    used: dict[str, int] = {}
    shown = []
    for start in starts[kept].tolist():
        lane, row, is_false = boxes.lane[start], boxes.row[start], boxes.cause[start] == FALSE
        table, text = (scene.result, predicted_text) if is_false else (scene.truth, true_text)
        shown.append(
            {
                "lane": int(lane),
                "false": bool(is_false),
                "label": box_label(int(table.track[row]), text[row]),
                "stretches": [
                    [*span, used.setdefault(box_label(*labels[at]) if at >= 0 else "", len(used))]
                    for *span, at in _of_lane(stretches, lane)
                ],
                "switches": [
                    [frame, box_label(old, ""), box_label(new, "")]
                    for frame, old, new in _of_lane(switches, lane)[:budget]
                ],
            }
        )
    last = max(table.labelled_frames.max(initial=0) for table in (scene.truth, scene.result))
    false_tracks = int((boxes.cause[starts] == FALSE).sum())
    return {
        "video": scene.truth.name,
        "frames": int(last) + 1,
        "true_tracks": len(lanes) - false_tracks,
        "false_tracks": false_tracks,
        "lanes": shown,
        "labels": list(used),
    }


def _lay_out(scene: Scene, causes: Causes, columns: int) -> _Boxes:
    truth, result = scene.truth, scene.result
    true, false = np.flatnonzero(causes.truth != UNSCORED), np.flatnonzero(causes.result == FALSE)

    def column(frames: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        """Count labelled frames only, so that a track labelled on every third has no gaps."""
        return np.searchsorted(labelled, frames) // max(-(-len(labelled) // columns), 1)

    true_side = (
        truth.track_index()[true],
        true,
        truth.frame[true],
        column(truth.frame[true], truth.labelled_frames),
        causes.truth[true],
        causes.partner[true],
    )
    false_side = (
        result.track_index()[false] + len(truth),
        false,
        result.frame[false],
        column(result.frame[false], np.union1d(truth.labelled_frames, result.labelled_frames)),
        causes.result[false],
        np.full(len(false), NO_PARTNER),
    )
    fields = [np.concatenate(sides) for sides in zip(true_side, false_side)]
    order = np.argsort(fields[0], kind="stable")
    return _Boxes(*(field[order] for field in fields))


def _stretches(boxes: _Boxes, label: np.ndarray) -> np.ndarray:
    """Rows of (lane, first, last, cause, label). A column of several frames shows its commonest."""
    kinds = len(ErrorCounts._fields)
    opens_cell = run_starts(boxes.lane) | run_starts(boxes.column)
    state = (label + 1) * kinds + boxes.cause
    state = commonest(np.cumsum(opens_cell) - 1, state, np.ones(len(state)))
    cells = np.flatnonzero(opens_cell)
    after_gap = run_starts(boxes.column[cells] - np.arange(len(cells)))
    opens = run_starts(boxes.lane[cells]) | after_gap | run_starts(state)
    first, state = cells[opens], state[opens]
    last = np.append(first, len(label))[1:] - 1
    spans = boxes.lane[first], boxes.frame[first], boxes.frame[last]
    return np.stack([*spans, state % kinds, state // kinds - 1], axis=1)


def _switches(scene: Scene, matches: Overlaps) -> np.ndarray:
    """Rows of (lane, frame, old id, new id): the ones that IDSW counts."""
    task = scene.task(with_text=False)
    matches, switched = find_switches(task, matches)
    at = np.flatnonzero(switched)
    rows, ids = matches.a[at], scene.result.track[matches.b]
    return np.stack([task.truth.track[rows], task.truth.frame[rows], ids[at - 1], ids[at]], axis=1)


def _of_lane(rows: np.ndarray, lane: int) -> list[list[int]]:
    found: list[list[int]] = rows[slice(*rows[:, 0].searchsorted([lane, lane + 1])), 1:].tolist()
    return found

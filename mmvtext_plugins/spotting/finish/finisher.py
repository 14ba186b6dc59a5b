"""Making tracks from a line that has ended."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from mmvtext_plugins.core.geometry import (
    Shapes,
    grown,
    levelled,
    reading_order,
    upright_bounds,
)
from mmvtext_plugins.core.text import has_chinese
from mmvtext_plugins.spotting.changes import Moment
from mmvtext_plugins.spotting.finish.evidence import evidence_of
from mmvtext_plugins.spotting.finish.plausibility import Measures
from mmvtext_plugins.spotting.finish.rivals import settle_rivals, visible_intervals
from mmvtext_plugins.spotting.finish.transcript import parts_of, voted_text
from mmvtext_plugins.spotting.finish.unreadable import is_unread, lacks_letters
from mmvtext_plugins.spotting.line import Line
from mmvtext_plugins.spotting.motion import moved
from mmvtext_plugins.spotting.settings import FinishSettings
from mmvtext_plugins.spotting.tracks import Track

# An implausible line cannot be a subtitle either, if its ``crowding`` measure reaches this.
_MOST_CROWDING = 0.7
# In line heights. The detector leaves this room above and below a sign, for Latin letters.
_ROOM_FOR_TAILS = 0.1
_FRAMES_AT_ONCE = 1024


def finish(
    line: Line, size: tuple[int, int], settings: FinishSettings
) -> Iterator[tuple[Track, np.ndarray]]:
    """Turn an ended line into tracks: usually one, and none if rivals won all its frames.

    Args:
        line: The line that has ended.
        size: The picture's width and height.
        settings: The thresholds of the finish stage.

    Yields:
        Each track with its quads: one per frame, NaN where it is hidden, or a single one if the
        line never moved.
    """
    settle_rivals(line)
    shown = visible_intervals(line)
    for stretches in [shown] if line.has_moved else [[stretch] for stretch in shown]:
        if any(a <= one.moment < b for one in line.detections for a, b in stretches):
            track, quads = _track(line, stretches, np.array(size), settings)
            if _choose_parts(track, settings):
                yield track, quads


def _choose_parts(track: Track, settings: FinishSettings) -> bool:
    """Keep the parts of a track that are to be reported, and return whether to keep the track."""
    evidence = track.evidence
    if track.unread:
        track.tentative, track.parts = True, []
        return bool(evidence.still and evidence.level)
    plausible = [part for part in track.parts if part.plausibility >= settings.least_plausibility]
    # A lone "5" or "好" is often a false detection, so it is kept only if it proves a subtitle.
    track.tentative = not plausible
    fills_its_box = any(Measures(*part.measures).crowding < _MOST_CROWDING for part in track.parts)
    fills_its_box |= track.text == "I" and track.weakest == 1  # a narrow box, but its ink proved it
    if track.tentative and not (
        evidence.still and evidence.level and evidence.sudden and fills_its_box
    ):
        return False
    if not (evidence.level and (evidence.still or evidence.scrolls)):
        track.parts = plausible
    elif not settings.words:
        track.parts = []
    return True


def _track(
    line: Line, stretches: list[tuple[Moment, Moment]], size: np.ndarray, settings: FinishSettings
) -> tuple[Track, np.ndarray]:
    first, stop = stretches[0][0], stretches[-1][1]
    numbers = np.arange(first.number, stop.number if line.has_moved else first.number + 1)
    quads = _quads(line, numbers, settings.shape_smoothing)
    shapes = Shapes.of(quads)
    median = np.median(shapes.centre.real) + 1j * np.median(shapes.centre.imag)
    usual = int(np.abs(shapes.centre - median).argmin())
    evidence = evidence_of(line, quads, usual, (first, stop), size, settings)
    if evidence.still and evidence.level and len(quads) == 1:
        quads = levelled(quads)
    text, closest = voted_text(line)
    travel = (quads[-1].mean(0) - quads[0].mean(0)) / size
    bounds = np.clip(upright_bounds(quads)[usual] / np.tile(size, 2), 0, 1)
    track = Track(
        first.number,
        stop.number - 1,
        first.time,
        stop.time,
        text,
        round(closest.reading.confidence, 4),
        tuple(bounds.tolist()),
        closest.reading.weakest,
        tuple(travel.tolist()),
        color=line.color,
        evidence=evidence,
        parts=parts_of(line, text, closest, settings.words),
    )
    score = max(one.score for one in line.detections)
    length = shapes.long[usual] / shapes.short[usual]
    track.unread = is_unread(closest.reading, length, score)
    track.lacks_letters = lacks_letters(closest.reading)
    if line.has_moved:
        if has_chinese(text):
            quads = grown(quads, 0, -_ROOM_FOR_TAILS)
        centres = quads.mean(1)
        shown = np.any([(a.number <= numbers) & (numbers < b.number) for a, b in stretches], axis=0)
        far_out = (np.abs(centres - size / 2) > (size + np.ptp(quads, axis=1)) / 2).any(1)
        quads[~shown | far_out] = np.nan
    return track, quads


def _quads(line: Line, numbers: np.ndarray, smoothing: float) -> np.ndarray:
    """The line's quad on each frame, shaped by a weighted mean of the detections near in time."""
    shapes = np.array([detection.quad.ravel() for detection in line.detections])
    weights = np.array([detection.weight for detection in line.detections])
    seen = np.array([detection.moment.number for detection in line.detections])
    rate = (line.stop.number - line.first.number) / max(line.stop.time - line.first.time, 1e-6)
    spread = smoothing * rate if line.has_moved else np.inf
    means = []
    for start in range(0, len(numbers), _FRAMES_AT_ONCE):
        apart = (numbers[start : start + _FRAMES_AT_ONCE, None] - seen) / spread
        nearness = weights / (1 + apart**2) ** 2
        means.append(nearness @ shapes / nearness.sum(1, keepdims=True))
    return reading_order(moved(np.concatenate(means).reshape(-1, 4, 2), line.poses_at(numbers)))

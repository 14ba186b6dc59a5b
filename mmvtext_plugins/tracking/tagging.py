"""Classifying tracks as captions or scene text, from their boxes alone or from pixels too."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mmvtext_plugins.core.geometry import Shapes
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import CAPTION, SCENE, category_of, language_of
from mmvtext_plugins.tracking.stillness import Motion

# A level line's end may lie this many heights above its start, and also this share of its length.
_TILT_IN_HEIGHTS, _TILT_IN_LENGTHS = 0.1, 0.01


class Evidence(NamedTuple):
    """The observations that decide a track's category. Each field may be an array, for many.

    Attributes:
        level: It runs along a row or a column of the picture.
        still: It keeps its place.
        scrolls: It slides along its own row, and the camera does not explain that.
        from_pixels: Whether the next five are known. Saved detections have only boxes.
        sudden: It came or went from one frame to the next, within a shot.
        outlasts_cut: It stayed while the shot behind it changed.
        stands_apart: It stayed while the picture around it kept changing.
        at_edge: It lies near the top or the bottom, where logos are.
        in_run: It is one of a run of lines that replace each other.
        detector_votes: Above 0 if the detector mostly took it for a caption, and below 0 if it did
            not. A detector with no such output gives 0.
    """

    level: Any = False
    still: Any = False
    scrolls: Any = False
    from_pixels: Any = False
    sudden: Any = False
    outlasts_cut: Any = False
    stands_apart: Any = False
    at_edge: Any = False
    in_run: Any = False
    detector_votes: Any = 0.0


def is_caption(evidence: Evidence) -> Any:
    """Decide whether a track, or each of many, is a caption that is laid over the picture.

    A caption is level, and stands still or scrolls. So does a sign in front of a fixed camera, so
    where pixels were seen, a standing line needs one more piece of evidence. A detector's own votes
    take precedence, except against evidence that only a sequence of frames can give.

    Args:
        evidence: The observations of one track, or arrays of them.

    Returns:
        True for each caption, and False for each track of scene text.
    """
    signs = evidence.sudden | evidence.outlasts_cut | evidence.stands_apart | evidence.at_edge
    stands = evidence.still & (signs | np.logical_not(evidence.from_pixels))
    by_motion = (evidence.level & (stands | evidence.scrolls)) | evidence.in_run
    proven = by_motion & (
        evidence.outlasts_cut | evidence.in_run | evidence.scrolls & evidence.from_pixels
    )
    return np.where(evidence.detector_votes == 0, by_motion, (evidence.detector_votes > 0) | proven)


def with_tags(table: TextTable) -> TextTable:
    """Return a table of tracks with each track's category and language filled in."""
    if not len(table):
        return table
    predicted = table.commonest_in_track(table.category.map(category_of))
    votes = np.where(predicted.present, np.where(predicted.test(CAPTION.__eq__), 1, -1), 0)
    captions = is_caption(_evidence_of_boxes(table)._replace(detector_votes=votes))
    category = Strings(captions.astype(np.int32), (SCENE, CAPTION))
    return table.replace(category=category, language=table.text.map(language_of))


def is_level(shapes: Shapes, motion: Motion, leeway: float = 1) -> np.ndarray:
    """Decide for each group of boxes whether it is horizontal or vertical in the picture.

    Args:
        shapes: The shapes of the boxes.
        motion: The statistics of their groups.
        leeway: How many times the usual tilt is allowed.

    Returns:
        One bool per group.
    """
    rise = np.sin(2 * np.angle(shapes.lean)) / 4 * (shapes.long - shapes.short)
    most = leeway * _TILT_IN_HEIGHTS * motion.height + _TILT_IN_LENGTHS * motion.length
    level: np.ndarray = np.abs(motion.mean(rise)) < most
    return level


def _evidence_of_boxes(table: TextTable) -> Evidence:
    """Collect, for each row, the evidence that the boxes of its track give."""
    track, shapes = table.track_index(), Shapes.of(table.quad)
    motion = Motion(track, table.frame, shapes)
    level = is_level(shapes, motion)
    scrolls = (motion.fixed[1] & ~motion.fixed[0] & level)[track]

    # When the camera pans, text slides on other rows too.
    sliding = np.flatnonzero(~motion.fixed[0][track])
    panning = np.zeros(len(table), bool)
    if scrolls.any():
        speed, y = motion.velocity[0][track], shapes.centre.imag
        order = sliding[np.lexsort((speed[sliding], table.frame[sliding]))]
        apart = np.abs(np.diff(speed[order], prepend=np.inf)) > 0.1 * np.abs(speed[order])
        starts = run_starts(table.frame[order]) | apart
        firsts = np.flatnonzero(starts)
        spread = np.maximum.reduceat(y[order], firsts) - np.minimum.reduceat(y[order], firsts)
        panning[order] = spread[np.cumsum(starts) - 1] > shapes.short[order]
    scrolls &= (motion.mean(panning) < 0.5)[track]
    return Evidence(level[track], motion.still[track], scrolls)

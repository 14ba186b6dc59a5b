"""Re-identification: finds the ended line that a new line continues, and its duplicates."""

from __future__ import annotations

from itertools import compress
from typing import Sequence

import numpy as np
from rapidfuzz.fuzz import partial_ratio

from mmvtext_plugins.core.geometry import Shapes, overlap_matrices
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.ocr.models import Reading
from mmvtext_plugins.spotting.line import Line, quads_of
from mmvtext_plugins.spotting.motion import moved, shifted
from mmvtext_plugins.spotting.propagate.propagator import Propagator
from mmvtext_plugins.spotting.settings import AssociationSettings
from mmvtext_plugins.tracking.association import UNASSIGNED, associate, text_affinity, text_likeness
from mmvtext_plugins.video.picture import Picture

# A box may hold a line that has scrolled if their lengths differ by about this share or less.
_SAME_LENGTH = 0.05
# The line's template must then have this correlation with the box.
_SAME_PIXELS = 0.85
# Each of its characters must have this correlation.
_SAME_CHARACTERS = 0.75
# At most this many lines are tried for each box.
_MOST_TRIED = 6
# In line heights. The template is searched for this far around the box.
_REACH = 0.6
# In line heights. A standing line that has grown by more is a later stage of an animated line.
_MOST_GROWTH = 2
# Two texts may be the same line if their partial match, out of 100, is at least this.
_SHARED_TEXT = 50


def text_similarities(lines: Sequence[Line], readings: Sequence[Reading]) -> np.ndarray:
    """Return the similarity, from 0 to 1, of each of ``lines`` to each of ``readings``."""
    texts = [normalize(line.best.text) for line in lines]
    return text_likeness(texts, [normalize(reading.text) for reading in readings])


def match_scrolled_lines(
    ended: Sequence[Line], quads: np.ndarray, picture: Picture
) -> dict[int, Line]:
    """Match boxes to ended lines by their pixels alone, as is needed after a page scrolls.

    Args:
        ended: The lines that have recently ended.
        quads: The new boxes.
        picture: The picture that the boxes are in.

    Returns:
        The matching line of each box that has one, by the box's index.
    """
    ended = [line for line in ended if line.legible and line.votes[0].whole]
    lines, boxes = Shapes.of(quads_of(ended)), Shapes.of(quads)
    slack = _SAME_LENGTH * boxes.long + boxes.short / 2
    found: dict[int, Line] = {}
    for index, centre in enumerate(boxes.centre):
        misfit = np.abs(lines.long - boxes.long[index])
        misfit += np.abs(lines.centre.real - centre.real) / 100  # a page scrolls up or down
        for row in np.argsort(misfit)[: min(np.count_nonzero(misfit < slack[index]), _MOST_TRIED)]:
            follower, shift = ended[row].follower, centre - lines.centre[row]
            expected = shifted(follower.pose, np.array([shift.real, shift.imag]))
            pose, fit = follower.template.find(picture, expected, _REACH)
            if fit > _SAME_PIXELS and follower.template.worst_fit(picture, pose) > _SAME_CHARACTERS:
                found[index] = ended[row]
                break
    return found


def match_ended_lines(
    lines: list[Line], propagator: Propagator, settings: AssociationSettings
) -> dict[Line, Line]:
    """Match new lines to recently ended ones by their position and text.

    Args:
        lines: The new lines.
        propagator: Holds the live lines and those that have ended.
        settings: The thresholds of association.

    Returns:
        For each new line that continues an ended line, that ended line.
    """
    ended, history = propagator.ended, propagator.history
    likeness = text_similarities(ended, [line.best for line in lines])
    allowed = likeness >= settings.same_text
    for row, column in np.argwhere(allowed):
        allowed[row, column] = _may_continue(ended[row], lines[column])
    now, expected = history.frames[-1].picture.number, quads_of(ended)
    for row in np.flatnonzero(allowed.any(1)):
        line = ended[row]
        if line.has_moved or any(one.has_moved for one in compress(lines, allowed[row])):
            last = line.stop.number - 1
            expected[row] = moved(line.quad_at(last), history.camera_between(last, now))
    factor = text_affinity(likeness) * allowed
    partners = associate(expected, quads_of(lines), factor, settings.min_affinity)
    return {line: ended[row] for line, row in zip(lines, partners) if row != UNASSIGNED}


def link_rivals(lines: list[Line], propagator: Propagator, settings: AssociationSettings) -> None:
    """Mark as rivals the lines that cover the same text at the same time.

    Args:
        lines: The new lines, which are compared with all the others.
        propagator: Holds the live lines and those that have ended.
        settings: The thresholds of association.
    """
    live = [line for line in propagator.live if line.followed]
    for line, shares in zip(lines, shared_areas(quads_of(live), quads_of(lines)).T):
        others = [other for other in propagator.ended if other.stop > line.first]
        if others:
            lasts = np.array([other.stop.number - 1 for other in others])
            theirs = np.array([other.quad_at(last) for other, last in zip(others, lasts)])
            own = moved(line.follower.shape, line.poses_at(lasts))
            shares = np.append(shares, shared_areas(theirs, own).diagonal())
        for other in compress(live + others, shares > settings.rival_overlap):
            texts = normalize(line.best.text), normalize(other.best.text)
            both_sure = (
                min(line.best.confidence, other.best.confidence) > line.follower.settings.sure
            )
            if not both_sure or partial_ratio(*texts) >= _SHARED_TEXT:
                line.add_rival(other)


def _may_continue(earlier: Line, line: Line) -> bool:
    """Whether ``line`` may continue ``earlier``. A caption that goes and returns is a new one."""
    if not (earlier.legible and line.legible):
        return False
    if earlier.has_moved or line.has_moved:
        return True
    if earlier.sudden_end or line.sudden_start:
        same = any(vote.reading.text == line.best.text for vote in earlier.votes)
        return same and line.first <= earlier.stop
    lengths = Shapes.of(quads_of([earlier, line]))
    has_grown = lengths.long[1] - lengths.long[0] > _MOST_GROWTH * lengths.short[1]
    return earlier.reads_as(line.best) or not (earlier.replaced or has_grown)


def shared_areas(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the intersection over the smaller area for each pair of quads in ``a`` and ``b``."""
    iou, of_b = overlap_matrices(a, b)
    shares: np.ndarray = np.maximum(of_b, iou * of_b / (of_b + iou * (of_b - 1) + 1e-9))
    return shares

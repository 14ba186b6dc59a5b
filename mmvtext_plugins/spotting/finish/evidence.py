"""Measuring how a finished line moved, appeared and disappeared, for the caption classifier."""

from __future__ import annotations

import math

import numpy as np

from mmvtext_plugins.core.geometry import (
    Shapes,
)
from mmvtext_plugins.spotting.changes import Moment
from mmvtext_plugins.spotting.line import Line
from mmvtext_plugins.spotting.settings import FinishSettings
from mmvtext_plugins.tracking.stillness import Motion
from mmvtext_plugins.tracking.tagging import Evidence, is_level

# In line heights. A line that stays this near to one position is standing still.
_STILL_REACH = 0.12
# A line is independent of the scene if its background changed for this many seconds.
_BUSY_FOR = 0.3
# The background must also have changed for this share of the line's duration.
_BUSY_SHARE = 0.3
# In seconds. A briefer line is a glimpse of something that moves too fast to track.
_BRIEFEST_CAPTION = 0.09
# A ticker shows for more than this many seconds.
_TICKER_FOR = 0.4
# It travels more than this many line heights.
_TICKER_TRAVEL = 1.0
# The slope of its path is less than this.
_TICKER_SLOPE = 0.02
# A share of the picture's height. Still text this near the top or the bottom is a logo, not a sign.
_EDGE = 0.15
# A descender tilts the box of a short caption, so an overlay may tilt this many times as much as
# other level text.
_TILT_OF_A_DESCENDER = 4
# A ticker's path is less than this many times as long as the straight line between its ends.
_TICKER_DETOUR = 1.2
# In line heights. A picture that is less tall than this was cropped to the text.
_STRIP_HEIGHT = 3


def evidence_of(
    line: Line,
    quads: np.ndarray,
    usual: int,
    span: tuple[Moment, Moment],
    size: np.ndarray,
    settings: FinishSettings,
) -> Evidence:
    """Measure the features that tell a caption from scene text.

    Args:
        line: A line that has ended.
        quads: Its quad on each frame of ``span``, or a single quad for all of them.
        usual: The index of the quad that is nearest to its median position.
        span: The moments at which its track starts and stops.
        size: The picture's width and height.
        settings: The thresholds of the finish stage.

    Returns:
        The input of the caption classifier.
    """
    shapes, duration = Shapes.of(quads), span[1].time - span[0].time
    height, centre = shapes.short[usual], shapes.centre[usual]
    in_place = np.abs(shapes.centre - centre) < _STILL_REACH * height
    crept = line.with_camera_for > (1 - settings.still_share) * duration
    motion = Motion(np.zeros(len(quads), int), np.arange(len(quads)), shapes)
    travel = shapes.centre[-1] - shapes.centre[0]
    across, down = np.abs([travel.real, travel.imag])
    evenly = np.abs(np.diff(shapes.centre)).sum() < _TICKER_DETOUR * abs(travel)
    at_edge = bool(
        size[1] < _STRIP_HEIGHT * height or not _EDGE < centre.imag / size[1] < 1 - _EDGE
    )
    starts_suddenly = line.sudden_start and span[0] == line.first
    ends_suddenly = line.sudden_end and span[1] == line.stop
    laid_over = (
        line.sudden_start or line.sudden_end or line.outlasts_cut or line.busy_for > _BUSY_FOR
    )
    votes = [one.caption - 0.5 for one in line.detections if not math.isnan(one.caption)]
    return Evidence(
        level=bool(is_level(shapes, motion, _TILT_OF_A_DESCENDER if laid_over else 1)[0]),
        still=bool(in_place.mean() >= settings.still_share and not crept),
        scrolls=bool(
            duration > _TICKER_FOR
            and across > _TICKER_TRAVEL * height
            and down < _TICKER_SLOPE * across
            and evenly
            and (at_edge or not crept)
        ),
        from_pixels=True,
        sudden=duration > _BRIEFEST_CAPTION and (starts_suddenly or ends_suddenly),
        outlasts_cut=line.outlasts_cut,
        stands_apart=line.busy_for > max(_BUSY_FOR, _BUSY_SHARE * duration),
        at_edge=at_edge,
        detector_votes=sum(votes),
    )

"""Box proposals for captions that the detector misses, made from the edges that appeared.

A detector can miss a word or two on a busy background, although the recogniser reads them well.
"""

from __future__ import annotations

from collections import deque
from typing import Sequence

import numpy as np

from mmvtext_plugins.core.geometry import grown, overlap_matrices, upright_quads
from mmvtext_plugins.ocr.maps import Detections
from mmvtext_plugins.spotting.changes import Frame
from mmvtext_plugins.spotting.line import Line, quads_of
from mmvtext_plugins.spotting.schedule.looks import Look

# The look that proposals are attributed to. It covers no rows, so it cannot miss a line, and its
# low scale gives a proposal less weight than a detection.
PROPOSAL_LOOK = Look(0, 0, 0.3)
# The detector score that a proposal is given.
_SCORE = 0.65
# The most proposals in one window.
_MOST_PROPOSALS = 2
# The rows of this many recent captions are remembered.
_REMEMBERED_ROWS = 4
# Outside those rows, a proposal needs this density of new edges.
_LEAST_DENSITY = 0.4
# Outside those rows, its height must be in this range, as shares of the picture's shorter side.
_HEIGHTS = 0.025, 0.12
# The range of a proposal's length, in line heights. A detector does not miss a longer line.
_LENGTHS = 0.5, 6
# A proposal is dropped if known lines cover this share of it.
_KNOWN = 0.3
# In line heights. An onset this near the end of a line belongs to that line, which is growing.
_BESIDE = 3


class BoxProposer:
    """Proposes boxes around onsets that no line covers, above all in the rows of past captions."""

    def __init__(self) -> None:
        self._rows: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_ROWS)

    def expect_captions(self, top: float, bottom: float) -> None:
        """Record that a caption has appeared between the pixel rows ``top`` and ``bottom``."""
        self._rows.appendleft((top, bottom))

    def propose(self, frames: Sequence[Frame], live: Sequence[Line]) -> Detections:
        """Propose boxes around the onsets of a window that no line covers.

        Args:
            frames: The window's frames.
            live: The lines on its last frame.

        Returns:
            The likeliest boxes, as detections on the last frame.
        """
        side, boxes = min(frames[-1].picture.gray.shape), []
        for frame in frames:
            for left, top, right, bottom, density in frame.onset_boxes.tolist():
                middle, height = (top + bottom) / 2, bottom - top
                rows = [(t, b) for t, b in self._rows if t < middle < b and height < 2 * (b - t)]
                plain = density > _LEAST_DENSITY and _HEIGHTS[0] < height / side < _HEIGHTS[1]
                top, bottom = rows[0] if rows else (top, bottom)
                lacking = max(_LENGTHS[0] * (bottom - top) - (right - left), 0)
                is_a_stroke = rows and plain and height > (bottom - top) / 2  # as "I" is
                box = upright_quads(np.array([left - lacking, top, right + lacking, bottom]))
                fits = (is_a_stroke or not lacking) and right - left < _LENGTHS[1] * (bottom - top)
                if (rows or plain) and fits:
                    boxes.append((not rows, -density, box[0].tolist()))
        if not boxes:
            return Detections.of(np.empty((0, 4, 2)), _SCORE)
        quads = np.reshape([box for *_, box in sorted(boxes)], (-1, 4, 2))
        alike = [
            line for line in live if line.legible and line.follower.height < _HEIGHTS[1] * side
        ]
        known = grown(quads_of(alike), _BESIDE, 0)
        quads = quads[overlap_matrices(known, quads)[1].sum(0) < _KNOWN]
        repeated = np.triu(overlap_matrices(quads, quads)[1] > _KNOWN, 1).any(0)
        return Detections.of(quads[~repeated][:_MOST_PROPOSALS], _SCORE)

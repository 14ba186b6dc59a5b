"""Boxes for captions that the detector overlooks, from the pixels that appeared with them.

A detector can be blind to a word or two on a busy picture, where the recogniser reads them well.
"""

from __future__ import annotations

from collections import deque
from typing import Sequence

import numpy as np

from mmvtext_plugins.core.geometry import grown, overlap_matrices, upright_quads
from mmvtext_plugins.ocr.maps import Found
from mmvtext_plugins.spotting.changes import Frame
from mmvtext_plugins.spotting.line import Line, quads_of
from mmvtext_plugins.spotting.schedule.looks import Look

# A guess covers no rows, so it misses no line, and it counts for less than a detection.
GUESSING, _SCORE = Look(0, 0, 0.3), 0.65
_MOST_GUESSES, _REMEMBERED_ROWS = 2, 4
# Away from the rows of earlier captions, a guess needs this density of new edges, and these
# heights as shares of the picture's shorter side.
_LEAST_DENSITY, _HEIGHTS = 0.4, (0.025, 0.12)
# In line heights. A detector does not overlook a longer line.
_LENGTHS = 0.5, 6
# A guess is known already if lines cover this much of it.
_KNOWN = 0.3
# In line heights. What appears this near a line's end is the line growing.
_BESIDE = 3


class Guesser:
    """Remembers the rows where captions appear, and boxes what appears there undetected."""

    def __init__(self) -> None:
        self._rows: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_ROWS)

    def expect_captions(self, top: float, bottom: float) -> None:
        """Note that a caption has appeared between these rows of the picture."""
        self._rows.appendleft((top, bottom))

    def guess(self, frames: Sequence[Frame], live: Sequence[Line]) -> Found:
        """Boxes on the last of ``frames``, around onsets that no line accounts for."""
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
            return Found.of(np.empty((0, 4, 2)), _SCORE)
        quads = np.reshape([box for *_, box in sorted(boxes)], (-1, 4, 2))
        alike = [
            line for line in live if line.legible and line.follower.height < _HEIGHTS[1] * side
        ]
        known = grown(quads_of(alike), _BESIDE, 0)
        quads = quads[overlap_matrices(known, quads)[1].sum(0) < _KNOWN]
        repeated = np.triu(overlap_matrices(quads, quads)[1] > _KNOWN, 1).any(0)
        return Found.of(quads[~repeated][:_MOST_GUESSES], _SCORE)

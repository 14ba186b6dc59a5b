"""Merging the boxes into which a detector has split one line."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.geometry import overlap_matrices, upright_bounds
from mmvtext_plugins.ocr.maps import Detections

# In line heights. A narrower box may be one character that was split from its line.
_WIDEST_STRAY = 1.8
# In line heights. Such a box may be this far from its line.
_SLACK = 0.3
# In line heights: the widest gap between two pieces that appeared together.
_WIDEST_GAP = 1.3


def with_pieces_joined(found: Detections, onsets: np.ndarray) -> Detections:
    """Merge each stray character, or piece of one onset, into the wider box on its row.

    A thin character such as 一 often gets a small box of its own, touching its line's.

    Args:
        found: The detections of one look.
        onsets: Quads around what has just appeared.

    Returns:
        The detections after merging.
    """
    quads = found.quads.copy()
    left, top, right, bottom = upright_bounds(quads).T
    height, kept = bottom - top, np.ones(len(quads), bool)
    level, slack = np.abs(quads[:, 1, 1] - quads[:, 0, 1]) < _SLACK / 2 * height, _SLACK * height
    appeared = overlap_matrices(onsets, quads)[1] > _SLACK
    for piece in np.argsort(right - left):
        width, gap = right - left, np.maximum(left - right[piece], left[piece] - right)
        in_row = (top - slack < top[piece]) & (bottom[piece] < bottom + slack)
        small = (width[piece] < _WIDEST_STRAY * height) & (height[piece] < height - slack)
        together = appeared[appeared[:, piece]].any(0) & (gap < _WIDEST_GAP * height)
        joins = kept & level & in_row & (width > width[piece]) & (together | small & (gap < slack))
        for line in np.flatnonzero(joins)[:1]:
            left[line], right[line] = min(left[[line, piece]]), max(right[[line, piece]])
            quads[line, [0, 3], 0] = np.minimum(quads[line, [0, 3], 0], left[piece])
            quads[line, [1, 2], 0] = np.maximum(quads[line, [1, 2], 0], right[piece])
            kept[piece] = False
    return found._replace(quads=quads).take(kept)

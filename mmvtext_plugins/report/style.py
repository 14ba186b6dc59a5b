"""How a box is coloured and labelled, on frames and in pages alike."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import NO_TRACK

# Light enough to carry black lettering, and ordered so that neighbouring ids differ most.
_TRACK_COLORS = (
    "#4ade80 #38bdf8 #fb923c #e879f9 #fde047 #2dd4bf #fb7185 #a5b4fc #bef264 #f9a8d4 #fbbf24"
).split()
_NO_TRACK_COLOR = "#67e8f9"
_LONGEST_LABEL = 60


def track_color(track: int) -> str:
    return _NO_TRACK_COLOR if track == NO_TRACK else _TRACK_COLORS[track % len(_TRACK_COLORS)]


def box_label(track: int, text: str) -> str:
    """One line, which is empty for a box with neither id nor text."""
    words = text.split() if track == NO_TRACK else [f"#{track}", *text.split()]
    return shortened(" ".join(words), _LONGEST_LABEL)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def distinct_labels(track: np.ndarray, text: Strings) -> tuple[list[tuple[int, str]], np.ndarray]:
    """The distinct pairs of id and text, and which one each row has."""
    keys = np.unique(track, return_inverse=True)[1] * (len(text.values) + 1) + text.codes
    _, rows, which = np.unique(keys, return_index=True, return_inverse=True)
    return list(zip(track[rows].tolist(), text[rows])), which

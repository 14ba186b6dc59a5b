"""How a box is coloured and labelled, on frames and in pages alike."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import NO_TRACK
from mmvtext_plugins.core.text import is_wide

# Light enough to carry black lettering, and ordered so that neighbouring ids differ most.
_TRACK_COLORS = (
    "#4ade80 #38bdf8 #fb923c #e879f9 #fde047 #2dd4bf #fb7185 #a5b4fc #bef264 #f9a8d4 #fbbf24"
).split()
_NO_TRACK_COLOR = "#67e8f9"
_LONGEST_LABEL = 60


def track_color(track: int) -> str:
    """The colour of a track's boxes, as ``#rrggbb``."""
    return _NO_TRACK_COLOR if track == NO_TRACK else _TRACK_COLORS[track % len(_TRACK_COLORS)]


def box_label(track: int, text: str) -> str:
    """A box's id and text on one line, which is empty for a box that has neither."""
    words = text.split() if track == NO_TRACK else [f"#{track}", *text.split()]
    return shortened(" ".join(words), _LONGEST_LABEL)


def shortened(text: str, longest: int) -> str:
    """Cut a text to ``longest`` characters, of which the last is then an ellipsis."""
    return text if len(text) <= longest else text[: longest - 1] + "…"


def fitted(text: str, letters: int) -> str:
    """Cut the middle out of a text that is wider than ``letters``. A Chinese character is two.

    Names of videos often differ only at their ends.
    """
    widths = np.array([1 + is_wide(char) for char in text])
    if widths.sum() <= letters:
        return text
    start, end = (int((side.cumsum() <= letters // 2).sum()) for side in (widths, widths[::-1]))
    return f"{text[:start]}…{text[len(text) - end :]}"


def distinct_labels(track: np.ndarray, text: Strings) -> tuple[list[tuple[int, str]], np.ndarray]:
    """The distinct pairs of id and text, and which one each row has."""
    keys = np.unique(track, return_inverse=True)[1] * (len(text.values) + 1) + text.codes
    _, rows, which = np.unique(keys, return_index=True, return_inverse=True)
    return list(zip(track[rows].tolist(), text[rows])), which

"""Duplicate suppression: chooses between rivals, such as a whole line and a half of it."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.spotting.changes import Moment
from mmvtext_plugins.spotting.line import Line

# Each rival is given this share of its mean detection weight, in case it has few or no detections
# in the shared time.
_BENEFIT_OF_THE_DOUBT = 0.3
# A rival's strength grows with this power of its text's length, which favours a whole line.
_LENGTH_POWER = 0.35
# In seconds. A line that outlasts its rival by this long has not been replaced by it.
_OUTLASTS = 0.2


def settle_rivals(line: Line) -> None:
    """Resolve each rivalry of ``line``: the weaker of the two is hidden while both show."""
    for rival in line.rivals:
        _settle(line, rival)
        rival.rivals.remove(line)
    line.rivals = []


def _settle(line: Line, rival: Line) -> None:
    """Give the time that two rivals share to the one that was detected and read better."""
    first, stop = max(line.first, rival.first), min(line.stop, rival.stop)
    if first >= stop:
        return

    def strength(one: Line) -> float:
        weights = np.array([detection.weight for detection in one.detections])
        during = [first <= detection.moment < stop for detection in one.detections]
        outlasts = not one.has_moved and one.stop.time > stop.time + _OUTLASTS
        seen = (weights if outlasts else weights[during]).sum()
        seen += _BENEFIT_OF_THE_DOUBT * weights.mean()
        sureness = one.best.confidence**4 * one.best.weakest
        return float(seen * (sureness * len(one.best.text) ** _LENGTH_POWER + 1e-3))

    piece, whole = sorted((line, rival), key=lambda one: len(one.best.text))
    weaker = piece if _is_piece_of_caption(piece, whole) else min(line, rival, key=strength)
    weaker.holes.append((first, stop))


def _is_piece_of_caption(piece: Line, whole: Line) -> bool:
    """Whether ``piece`` is part of a confidently read caption, however often it was detected."""
    part, text = normalize(piece.best.text), normalize(whole.best.text)
    go_together = whole.sudden_end and abs(whole.stop.time - piece.stop.time) < _OUTLASTS
    go_together &= whole.first.time < (piece.first.time + piece.stop.time) / 2
    sure = whole.best.weakest > whole.follower.settings.sure
    return go_together and sure and not whole.has_moved and part in text and part != text


def visible_intervals(line: Line) -> list[tuple[Moment, Moment]]:
    """Return the start and stop of each interval in which ``line`` is reported."""
    stretches, first = [], line.first
    for start, stop in [*sorted(line.holes), (line.stop, line.stop)]:
        if first < min(start, line.stop):
            stretches.append((first, min(start, line.stop)))
        first = max(first, stop)
    return stretches

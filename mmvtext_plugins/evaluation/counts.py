"""Arithmetic on counts, which are taken for each video and summed before any ratio."""

from __future__ import annotations

from typing import Any, Sequence, TypeVar

import numpy as np

Counts = TypeVar("Counts", bound=tuple)


def ratio(part: Any, whole: Any) -> Any:
    """``part / whole`` of numbers or arrays, and 0 where there is no whole."""
    return np.where(whole, part / np.where(whole, whole, 1), 0.0)


def stack(counts: Sequence[Counts]) -> Counts:
    """Join each video's counts into one named tuple, whose fields have a first axis of videos."""
    return type(counts[0])(*map(np.array, zip(*counts)))

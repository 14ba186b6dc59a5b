"""Counts are taken for each video and summed; ratios come last."""

from __future__ import annotations

from typing import Any, Sequence, TypeVar

import numpy as np

Counts = TypeVar("Counts", bound=tuple)


def ratio(part: Any, whole: Any) -> Any:
    """``part / whole`` of numbers or arrays, and 0 where there is no whole."""
    return np.where(whole, part / np.where(whole, whole, 1), 0.0)


def stack(counts: Sequence[Counts]) -> Counts:
    """A named tuple of the same kind whose fields have a first axis of videos."""
    return type(counts[0])(*map(np.array, zip(*counts)))

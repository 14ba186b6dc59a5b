"""What a table's rows say, whichever dataset's conventions they follow."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.geometry import Hulls
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import CAPTION, SCENE, category_of, has_chinese, is_unreadable

_SMALLEST_LINE_AREA = 9


def frame_text(table: TextTable) -> Strings:
    return table.text.filled(table.track_text) if table.track_text.values else table.text


def unreadable_rows(truth: TextTable) -> np.ndarray:
    """The boxes that training ignores, and that the ``paper`` protocol does not score."""
    return (
        frame_text(truth).test(is_unreadable)
        | truth.quality.test(lambda quality: quality.strip().lower() == "low")
        | truth.category.test(lambda category: category.strip().lower() == "illegible")
    )


def readable_lines(truth: TextTable) -> np.ndarray:
    """The boxes that a recogniser can learn from."""
    written = truth.text.test(lambda text: bool(text.strip()))
    lines: np.ndarray = (
        written & (Hulls.of(truth.quad).area >= _SMALLEST_LINE_AREA) & ~unreadable_rows(truth)
    )
    return lines


def subsets(truth: TextTable) -> dict[tuple[str, str], np.ndarray]:
    """The rows of each language and each category."""
    chinese = truth.track_text.test(has_chinese) | truth.text.test(has_chinese)
    categories = truth.category.map(category_of)
    return {
        ("language", "CH"): chinese,
        ("language", "AN"): ~chinese,
        **{("category", name): categories.test(name.__eq__) for name in (CAPTION, SCENE)},
    }

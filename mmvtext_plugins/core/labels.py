"""Interpreting a table's text and tags in the same way for every dataset."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.geometry import Hulls
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import CAPTION, SCENE, category_of, has_chinese, is_unreadable

_SMALLEST_LINE_AREA = 9


def frame_text(table: TextTable) -> Strings:
    """Return the transcription of each box, or its track's transcription where it has none."""
    return table.text.filled(table.track_text) if table.track_text.values else table.text


def unreadable_rows(truth: TextTable) -> np.ndarray:
    """Return a mask of the boxes that are marked as unreadable, illegible or of low quality.

    Training ignores these boxes, and the ``paper`` protocol does not score them.
    """
    return (
        frame_text(truth).test(is_unreadable)
        | truth.quality.test(lambda quality: quality.strip().lower() == "low")
        | truth.category.test(lambda category: category.strip().lower() == "illegible")
    )


def readable_lines(truth: TextTable) -> np.ndarray:
    """Return a mask of the boxes that can train a recogniser: readable, with text, and not tiny."""
    written = truth.text.test(lambda text: bool(text.strip()))
    lines: np.ndarray = (
        written & (Hulls.of(truth.quad).area >= _SMALLEST_LINE_AREA) & ~unreadable_rows(truth)
    )
    return lines


def subsets(truth: TextTable) -> dict[tuple[str, str], np.ndarray]:
    """Divide the rows of ``truth`` by language and by category.

    Returns:
        A mask of rows for each key, such as ``("language", "CH")`` or ``("category", "scene")``.
    """
    chinese = truth.track_text.test(has_chinese) | truth.text.test(has_chinese)
    categories = truth.category.map(category_of)
    return {
        ("language", "CH"): chinese,
        ("language", "AN"): ~chinese,
        **{("category", name): categories.test(name.__eq__) for name in (CAPTION, SCENE)},
    }

"""Each track's category and language."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.geometry import Shapes
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import CAPTION, SCENE, category_of, language_of
from mmvtext_plugins.tracking.stillness import Motion


def with_tags(table: TextTable) -> TextTable:
    """A detector's own categories decide where it gives them; else how the track moves."""
    if not len(table):
        return table
    guessed = Strings(_is_laid_over(table).astype(np.int32), (SCENE, CAPTION))
    category = table.commonest_in_track(table.category.map(category_of)).filled(guessed)
    return table.replace(category=category, language=table.text.map(language_of))


def is_level(shapes: Shapes, motion: Motion) -> np.ndarray:
    """For each of ``motion``'s groups, whether it runs along a row or a column of the picture."""
    rise = np.sin(2 * np.angle(shapes.lean)) / 4 * (shapes.long - shapes.short)
    level: np.ndarray = np.abs(motion.mean(rise)) < 0.1 * motion.height + 0.01 * motion.length
    return level


def _is_laid_over(table: TextTable) -> np.ndarray:
    """Captions are level, and stand still or scroll along one row of the picture."""
    track, shapes = table.track_index(), Shapes.of(table.quad)
    motion = Motion(track, table.frame, shapes)
    level = is_level(shapes, motion)
    scrolls = (motion.fixed[1] & ~motion.fixed[0] & level)[track]

    # When the camera pans, text slides on other rows too.
    sliding = np.flatnonzero(~motion.fixed[0][track])
    panning = np.zeros(len(table), bool)
    if scrolls.any():
        speed, y = motion.velocity[0][track], shapes.centre.imag
        order = sliding[np.lexsort((speed[sliding], table.frame[sliding]))]
        apart = np.abs(np.diff(speed[order], prepend=np.inf)) > 0.1 * np.abs(speed[order])
        starts = run_starts(table.frame[order]) | apart
        firsts = np.flatnonzero(starts)
        spread = np.maximum.reduceat(y[order], firsts) - np.minimum.reduceat(y[order], firsts)
        panning[order] = spread[np.cumsum(starts) - 1] > shapes.short[order]
    laid_over: np.ndarray = (motion.still & level)[track] | (
        scrolls & (motion.mean(panning) < 0.5)[track]
    )
    return laid_over

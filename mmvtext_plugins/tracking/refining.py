"""The tracker's second pass, which corrects the tracks once the whole video has been seen."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.geometry import Hulls, measure, nearby_pairs, reading_order
from mmvtext_plugins.core.interpolation import consecutive_rows, interpolate_between
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.tracking.appearance import with_returns_joined
from mmvtext_plugins.tracking.captions import LASTING_FRAMES, with_lines_apart
from mmvtext_plugins.tracking.contradiction import SURE_SCORE
from mmvtext_plugins.tracking.sampling import Sampling
from mmvtext_plugins.tracking.settings import Settings
from mmvtext_plugins.tracking.voting import Lexicon, confidence, vote_tracks

_LONGEST_FILLED_GAP = 10
_SHORT_TRACK = 8
# Text that comes and goes within a frame or two must be this sure. Lower keeps more false boxes.
_SCORE_OF_A_GLIMPSE = 0.9
_SMOOTHING_FRAMES = 2


def refine(linked: TextTable, lexicon: Lexicon | None, settings: Settings) -> TextTable:
    """Split and join tracks, vote on their texts, drop doubtful ones, and fill their gaps.

    Args:
        linked: One video's boxes, with the ids of the first pass.
        lexicon: Words to correct the texts with, or None.
        settings: The tracker's settings.

    Returns:
        The final tracks, numbered from 1 in order of appearance.
    """
    table = with_returns_joined(with_lines_apart(linked), settings).with_embeds(None)
    text, agreement = vote_tracks(table, lexicon)
    table = table.replace(text=text)
    table = _with_steady_shapes(table[~_doubtful(table, agreement)])
    before, after = consecutive_rows(table)
    start, stop = table.frame[before], table.frame[after]
    short = (stop > start + 1) & (
        stop <= Sampling.of(table).next_look[before] + _LONGEST_FILLED_GAP
    )
    filling = interpolate_between(table, before[short], after[short])
    table = TextTable.concatenate([table[~_flickers(table, filling)], filling])
    first_rows = np.unique(table.track, return_index=True)[1]
    return table.replace(track=np.argsort(np.argsort(first_rows))[table.track_index()] + 1)


def _doubtful(table: TextTable, agreement: np.ndarray) -> np.ndarray:
    """Mark the rows of short, low-scoring tracks with fewer than about two agreeing readings.

    Sparse input and photographs are exempt, since a real line is just as short there.
    """
    track = table.track_index()
    length = np.bincount(track)[track]
    sampling = Sampling.of(table)
    least_score = np.where(sampling.stride < LASTING_FRAMES, _SCORE_OF_A_GLIMPSE, SURE_SCORE)
    unsure = np.bincount(track, confidence(table.score))[track] < least_score * length
    doubtful: np.ndarray = (
        (length < _SHORT_TRACK) & (length * agreement**4 < 2) & unsure & ~sampling.sparse
    )
    return doubtful


def _flickers(table: TextTable, filling: TextTable) -> np.ndarray:
    """Mark tracks of one or two frames in another track's gap. They are its text, misread."""
    track = table.track_index()
    brief = np.flatnonzero(
        (np.bincount(track)[track] < LASTING_FRAMES) & ~Sampling.of(table).sparse
    )
    flicker = np.zeros(len(table), bool)
    hulls = Hulls.of(filling.quad), Hulls.of(table.quad[brief])
    for rows in nearby_pairs(*hulls, filling.frame, table.frame[brief]):
        pairs = measure(*hulls, *rows)
        flicker[brief[pairs.b[pairs.b_covered > 0.5]]] = True
    return flicker


def _with_steady_shapes(table: TextTable) -> TextTable:
    """Average each box's shape with its neighbours'. Centres stay, since cameras do shake."""
    order = np.argsort(table.track, kind="stable")
    track, frame, sure = table.track[order], table.frame[order], confidence(table.score)[order] ** 2
    quad = reading_order(table.quad[order])
    centre = quad.mean(1, keepdims=True)
    shape = (quad - centre).reshape(-1, 8)
    extent = np.einsum("ij,ij->i", shape, shape) + 1e-9
    total, weights = shape * sure[:, None], sure.copy()
    for step in range(1, 2 * _SMOOTHING_FRAMES + 1):
        early, late = slice(None, -step), slice(step, None)
        change = shape[late] - shape[early]
        # A very different shape is no noisy copy: its corners may not even correspond.
        alike = (track[early] == track[late]) & (
            np.einsum("ij,ij->i", change, change) < 0.25 * extent[late]
        )
        nearness = alike * np.exp(((frame[late] - frame[early]) / _SMOOTHING_FRAMES) ** 2 / -2)
        for own, other in ((early, late), (late, early)):
            weight = nearness * sure[other]
            total[own] += shape[other] * weight[:, None]
            weights[own] += weight
    steady = np.empty_like(quad)
    steady[order] = centre + (total / weights[:, None]).reshape(-1, 4, 2)
    return table.replace(quad=steady.round(2))

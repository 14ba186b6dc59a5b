"""Comparing boxes by their embeddings, and joining the tracks of text that left and returned."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.assignment import max_weight_matching
from mmvtext_plugins.core.geometry import Shapes
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.tracking.association import text_likeness, weighted
from mmvtext_plugins.tracking.captions import LASTING_FRAMES, chain_heads
from mmvtext_plugins.tracking.sampling import Sampling
from mmvtext_plugins.tracking.settings import Settings
from mmvtext_plugins.tracking.stillness import Motion

# The likeness rises from 0.27 to 0.73 within this much of the threshold's cosine.
_SOFTNESS = 0.1
# Two tracks are joined from this affinity. Lower joins more unrelated tracks.
_LEAST_AFFINITY_TO_REJOIN = 0.6


def unit_vectors(embeds: np.ndarray) -> np.ndarray:
    """Scale each row of ``embeds`` to length 1. A row of zeros stays as it is."""
    units: np.ndarray = embeds / np.maximum(np.linalg.norm(embeds, axis=-1, keepdims=True), 1e-12)
    return units


def embed_likeness(first: np.ndarray, second: np.ndarray, threshold: float) -> np.ndarray:
    """Compute the similarity of every pair of embeddings from two sets.

    Args:
        first, second: Unit vectors, one per row.
        threshold: The cosine at which the similarity is 0.5.

    Returns:
        A matrix of values from 0 to 1, with one row per vector of ``first``. It is NaN where either
        box has no embedding.
    """
    likeness = 1 / (1 + np.exp((threshold - first @ second.T) / _SOFTNESS))
    return np.where(np.outer(first.any(1), second.any(1)), likeness, np.nan)


def with_returns_joined(table: TextTable, settings: Settings) -> TextTable:
    """Re-identify text that left and returned, by joining tracks of similar embedding and text.

    A track that stands still is never joined, since a caption that is shown again is a new one.

    Args:
        table: One video's tracks.
        settings: The tracker's settings.

    Returns:
        The table with one id for each chain of joined tracks.
    """
    if table.embeds is None or not (settings.embed_weight and settings.long_memory):
        return table
    track = table.track_index()
    order = np.argsort(track, kind="stable")
    starts = np.flatnonzero(run_starts(track[order]))
    firsts, lasts = order[starts], order[np.append(starts[1:], len(order)) - 1]
    embeds = unit_vectors(np.add.reduceat(unit_vectors(table.embeds)[order], starts))
    texts = table.commonest_in_track(table.text.map(lambda text: normalize(text) or None))[firsts]
    motion = Motion(track, table.frame, Shapes.of(table.quad))
    is_lasting = (motion.rows >= LASTING_FRAMES) | Sampling.of(table).sparse[firsts]
    moving = np.flatnonzero(~(motion.still & is_lasting))
    by_end = moving[np.argsort(table.frame[lasts[moving]], kind="stable")]
    ends = table.frame[lasts[by_end]]

    pairs = []
    for later, start in zip(moving.tolist(), table.frame[firsts[moving]].tolist()):
        earlier = by_end[slice(*np.searchsorted(ends, [start - settings.long_memory, start]))]
        affinity = embed_likeness(embeds[earlier], embeds[[later]], settings.embed_threshold)[:, 0]
        if texts.present[later] and len(earlier):
            likeness = text_likeness(texts[earlier].tolist(), texts[np.array([later])].tolist())
            known = texts.present[earlier]
            affinity[known] *= weighted(likeness[known, 0], settings.text_weight)
        sure = affinity >= _LEAST_AFFINITY_TO_REJOIN
        pairs.append((earlier[sure], np.full(sure.sum(), later), affinity[sure]))
    if not pairs:
        return table
    before, after, affinity = map(np.concatenate, zip(*pairs))
    chosen = max_weight_matching(before, after, affinity)
    return table.replace(track=chain_heads(len(firsts), before[chosen], after[chosen])[track])

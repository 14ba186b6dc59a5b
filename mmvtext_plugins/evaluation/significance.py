"""Confidence intervals and p-values of scores, with the video as the unit of sampling."""

from __future__ import annotations

from typing import Dict, Sequence

import numpy as np

from mmvtext_plugins.evaluation.protocols import Protocol
from mmvtext_plugins.evaluation.tally import Families, score_videos

# For each metric, its value on each resample.
Samples = Dict[str, np.ndarray]

_RESAMPLES_AT_ONCE = 2_000
# Differences that are equal but for rounding count as equally extreme.
_ROUNDING = 1e-9


def bootstrap(videos: Sequence[Families], protocol: Protocol, resamples: int, seed: int) -> Samples:
    """Score ``resamples`` sets of videos that are drawn with replacement.

    The draws depend only on the seed and the number of videos, so two results are paired.
    """
    random, count = np.random.default_rng(seed), len(videos)
    chances = np.full(count, 1 / count)
    batches = [
        score_videos(videos, protocol, True, random.multinomial(count, chances, size).astype(float))
        for size in _batch_sizes(resamples)
    ]
    return {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}


def interval(samples: np.ndarray) -> tuple[float, float]:
    """The central 95% of the samples."""
    low, high = np.percentile(samples, [2.5, 97.5]).tolist()
    return low, high


def p_values(
    first: Sequence[Families],
    second: Sequence[Families],
    protocol: Protocol,
    resamples: int,
    seed: int,
) -> dict[str, float]:
    """Each metric's two-sided p-value, from a paired permutation test.

    If two results are equally good, it makes no difference which of them a video's counts belong
    to. The p-value is the share of such exchanges that give a difference as large as the real one.
    All exchanges are tried if there are at most ``resamples``; otherwise that many are drawn.
    """
    count, both = len(first), [*first, *second]

    def gaps(exchanged: np.ndarray) -> Samples:
        weights = np.hstack([~exchanged, exchanged]).astype(float)
        one, other = (score_videos(both, protocol, True, side) for side in (weights, 1 - weights))
        return {key: np.abs(one[key] - other[key]) for key in one}

    observed = gaps(np.zeros((1, count), bool))
    is_exact = 2**count <= resamples
    # The real assignment is always one of those counted, so a p-value is never 0.
    others = 2**count - 1 if is_exact else resamples
    as_large, done, random = dict.fromkeys(observed, 1), 0, np.random.default_rng(seed)
    for size in _batch_sizes(others):
        if is_exact:
            exchanged = (np.arange(done + 1, done + 1 + size)[:, None] >> np.arange(count)) % 2 == 1
        else:
            exchanged = random.random((size, count)) < 0.5
        for key, gap in gaps(exchanged).items():
            as_large[key] += int((gap >= observed[key] - _ROUNDING).sum())
        done += size
    return {key: found / (others + 1) for key, found in as_large.items()}


def holm(raw: Sequence[float]) -> list[float]:
    """Adjust p-values for being tested together, by Holm's step-down method."""
    order = np.argsort(raw, kind="stable")
    scaled = np.asarray(raw)[order] * np.arange(len(order), 0, -1)
    adjusted: list[float] = np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()
    return adjusted


def _batch_sizes(total: int) -> list[int]:
    return [min(total - done, _RESAMPLES_AT_ONCE) for done in range(0, total, _RESAMPLES_AT_ONCE)]

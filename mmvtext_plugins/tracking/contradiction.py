"""Deciding whether two readings are of different texts, wherever their boxes are."""

from __future__ import annotations

from functools import lru_cache

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

# A reading with this score is believed on its own. Lower splits more tracks at a misreading;
# higher merges more unrelated texts.
SURE_SCORE = 0.8
# This is enough for a reading that lasts, and on sparse input, where there is no second opinion.
PLAUSIBLE_SCORE = 0.5
# Unrelated sentences match in nearly half their letters by chance.
_CHANCE_MATCH = 0.5
# On sparse input, place is weak evidence and a wrong link loses a whole line, so readings must be
# this alike. Higher makes two tracks of more misreadings.
_LEAST_SPARSE_LIKENESS = 0.6


@lru_cache(maxsize=1 << 14)
def contradict(first: str, second: str, sparse: bool) -> bool:
    """Decide whether two trusted readings are of different texts.

    Args:
        first, second: The normalised readings.
        sparse: Whether they come from sparsely sampled frames, for which the test is stricter.

    Returns:
        True if they cannot belong to one track.
    """
    if sparse:
        return Levenshtein.normalized_similarity(first, second) < _LEAST_SPARSE_LIKENESS
    # By the best-matching part, since text slides into view and behind things.
    return fuzz.partial_ratio(first, second) < 100 * _CHANCE_MATCH

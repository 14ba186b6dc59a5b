"""Choosing one text for each track, by a vote of its readings."""

from __future__ import annotations

from collections import Counter
from typing import Iterable, Sequence

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cdist

from mmvtext_plugins.core.groups import runs
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import normalize

_MOST_READINGS = 64
# A loose box cuts letters off a word's ends more often than it adds some.
_WEIGHT_OF_A_MISSING_END = 0.5
_LEAST_LIKENESS_TO_A_WORD = 0.5


def confidence(score: np.ndarray) -> np.ndarray:
    """Convert scores to positive weights. A box with no score gets the weight 1."""
    return np.where(score == score, np.maximum(score, 1e-3), 1.0)


class Lexicon:
    """A word list with which the texts of tracks are corrected.

    Args:
        words: The words. Blank ones are left out.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._word_of = {normalize(word.strip()): word.strip() for word in words if word.strip()}
        self._forms = list(self._word_of)

    def closest(self, readings: Sequence[str], weights: np.ndarray) -> str | None:
        """Find the word that is most similar to a track's readings.

        Args:
            readings: The track's different readings.
            weights: The weight of each reading.

        Returns:
            The word, or None if no word is similar enough.
        """
        if not self._forms:
            return None
        forms = list(map(normalize, readings))
        likeness = cdist(self._forms, forms, scorer=Indel.normalized_similarity)
        best = int((likeness**2 @ weights).argmax())
        near = likeness[best] @ weights >= _LEAST_LIKENESS_TO_A_WORD * weights.sum()
        return self._word_of[self._forms[best]] if near else None

    def correct(self, text: str, readings: Sequence[str], weights: np.ndarray) -> str:
        """Replace a track's text by the closest word, if one is close enough.

        A line of several words is corrected word by word, so that it is never cut to one word.

        Args:
            text: The track's voted text.
            readings: The track's different readings.
            weights: The weight of each reading.

        Returns:
            The corrected text.
        """
        whole = self.closest(readings, weights)
        words = text.split()
        if len(words) < 2 or (whole and " " in whole):
            return whole or text
        return " ".join(self.closest([word], np.ones(1)) or word for word in words)


def with_commonest_text(table: TextTable) -> TextTable:
    """Return the table with each box's text replaced by the commonest reading of its track."""
    if not table.text.present.any():
        return table
    voted = table.commonest_in_track(table.text.map(lambda text: text or None))
    return table.replace(text=voted.filled(table.text))


def vote_tracks(table: TextTable, lexicon: Lexicon | None) -> tuple[Strings, np.ndarray]:
    """Choose the text of every track by :func:`vote`.

    Args:
        table: One video's tracks.
        lexicon: Words to correct the texts with, or None.

    Returns:
        For each row, its track's text, and how well that track's readings agree, from 0 to 1.
    """
    track = table.track_index()
    texts: list[str | None] = [None] * (track.max(initial=-1) + 1)
    agreement = np.ones(len(texts))
    read = table.text.test(lambda text: bool(text.strip()))
    span = len(table.text.values)
    keys, which = np.unique(track[read] * span + table.text.codes[read], return_inverse=True)
    weights = np.bincount(which, confidence(table.score)[read])
    for part in runs(keys // max(span, 1)):
        heaviest = part.start + np.argsort(-weights[part], kind="stable")[:_MOST_READINGS]
        readings = [table.text.values[code] for code in (keys[heaviest] % span).tolist()]
        number = keys[part.start] // span
        text, agreement[number] = vote(readings, weights[heaviest])
        texts[number] = lexicon.correct(text, readings, weights[heaviest]) if lexicon else text
    return Strings.of(texts)[track].filled(table.text), agreement[track]


def vote(readings: Sequence[str], weights: np.ndarray) -> tuple[str, float]:
    """Align a track's readings with the most central one, and vote on each character.

    Args:
        readings: The track's different readings.
        weights: The weight of each reading.

    Returns:
        The voted text, and how well the readings agree, from 0 to 1.
    """
    heaviest = int(weights.argmax())
    if weights[heaviest] > 0.75 * weights.sum():  # it wins in every place
        likes = [Levenshtein.normalized_similarity(readings[heaviest], other) for other in readings]
        return readings[heaviest], float(weights @ likes / weights.sum())
    likeness = cdist(readings, readings, scorer=Levenshtein.normalized_similarity)
    central = int((likeness**2 @ (weights * list(map(len, readings)))).argmax())
    text = readings[central]
    # Odd places are the central reading's characters, and even ones the gaps around them.
    unchanged = [piece for char in text for piece in ("", char)] + [""]
    ends = {0, 1, len(unchanged) - 2, len(unchanged) - 1}
    vote_weights = (weights * likeness[central]).tolist()
    dissent: dict[int, Counter[str]] = {}
    for reading, weight in zip(readings, vote_weights):
        changed: dict[int, str] = {}
        for edit in Levenshtein.editops(text, reading):
            operation, here, there = edit.tag, edit.src_pos, edit.dest_pos
            if operation == "insert":
                changed[2 * here] = changed.get(2 * here, "") + reading[there]
            else:
                changed[2 * here + 1] = reading[there] if operation == "replace" else ""
        for place, piece in changed.items():
            dissent.setdefault(place, Counter())[piece] += weight
    for place, votes in dissent.items():
        votes = Counter({unchanged[place]: sum(vote_weights) - sum(votes.values()), **votes})
        if place in ends:
            votes[""] *= _WEIGHT_OF_A_MISSING_END  # type: ignore[assignment]
        unchanged[place] = votes.most_common(1)[0][0]
    return "".join(unchanged) or text, sum(vote_weights) / weights.sum()

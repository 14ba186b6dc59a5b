"""Voting on a finished line's text, and splitting it into words or phrases."""

from __future__ import annotations

import math

import numpy as np
from rapidfuzz.distance import Indel

from mmvtext_plugins.core.geometry import (
    Shapes,
    is_vertical,
    reading_order,
)
from mmvtext_plugins.core.text import has_chinese, normalize
from mmvtext_plugins.core.words import Word, estimated_length, phrases_of, split_line
from mmvtext_plugins.spotting.finish.plausibility import Measures, plausibility
from mmvtext_plugins.spotting.finish.spelling import fix_spelling
from mmvtext_plugins.spotting.line import Line, Vote
from mmvtext_plugins.spotting.tracks import Part
from mmvtext_plugins.tracking.voting import vote


def voted_text(line: Line) -> tuple[str, Vote]:
    """Decide a line's text by a weighted vote of its readings.

    Args:
        line: A line that has ended.

    Returns:
        The text, and the reading that is most like it. Weight breaks a tie between readings.
    """
    weight_of: dict[str, float] = {}
    for one in line.votes:
        if one.reading.text:
            weight_of[one.reading.text] = weight_of.get(one.reading.text, 0) + one.weight
    voted = vote(list(weight_of), np.array(list(weight_of.values())))[0] if weight_of else ""
    text = " ".join(voted.split())
    if line.has_moved and has_chinese(text):  # a space splits a sign, so all must agree on it
        alike = [one for one in weight_of if one.replace(" ", "") == text.replace(" ", "")]
        text = min([text, *alike], key=len)
    closest = max(line.votes, key=lambda one: Indel.normalized_similarity(one.reading.text, text))
    return fix_spelling(text, closest.reading.scores), closest


def parts_of(line: Line, text: str, closest: Vote, by_word: bool) -> list[Part]:
    """Split a line into words or phrases, and estimate the plausibility of each.

    Args:
        line: A line that has ended.
        text: Its voted text.
        closest: The reading whose character positions are used.
        by_word: Whether to split it into words, and not into phrases.

    Returns:
        The parts, in reading order.
    """
    weights = np.array([one.weight for one in line.detections])
    shape = reading_order(np.average([[one.quad] for one in line.detections], 0, weights))[0]
    read = reading_order(closest.quad[None])[0]
    (start, along), (read_start, read_along) = _axis(shape), _axis(read)
    places = read_start + np.outer(closest.reading.centres, read_along) - start
    centres = (places @ along / (along @ along + 1e-9)).tolist()
    words = split_line(text, centres) if by_word else phrases_of(text, centres)
    return [_part(line, word, text, closest, Shapes.of(shape[None])) for word in words]


def _axis(quad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The midpoint of a line's starting edge, and the vector to the midpoint of its end."""
    quad = np.roll(quad, -1, axis=0) if is_vertical(quad) else quad
    return (quad[0] + quad[3]) / 2, (quad[1] + quad[2] - quad[0] - quad[3]) / 2


def _part(line: Line, word: Word, text: str, closest: Vote, shape: Shapes) -> Part:
    reading, form = closest.reading, normalize(word.text)
    aligned = len(reading.scores) == len(text.replace(" ", ""))
    scores = reading.scores[word.characters] if aligned else (reading.confidence, reading.weakest)
    votes = [one for one in line.votes if one.whole] or line.votes
    letters = sum(map(str.isalnum, form))
    length = shape.long[0] * (word.stop - word.start) / shape.short[0]
    measures = Measures(
        detector_score=float(np.mean([one.score for one in line.detections])),
        confidence=float(np.mean(scores)),
        weakest=min(scores),
        agreement=sum(form in normalize(fix_spelling(one.reading.text)) for one in votes)
        / (len(votes) + 0.5),
        readings=math.log(min(len(votes), 6)),
        characters=math.log(min(letters, 8) + 0.5),
        lone=float(letters <= (1 if has_chinese(form) else 2)),
        whole=float(votes[0].whole),
        crowding=abs(math.log((length + 0.5) / (estimated_length(word.text) + 0.5))),
    )
    score = round(measures.confidence, 4)
    return Part(word.text, (word.start, word.stop), score, plausibility(measures), tuple(measures))

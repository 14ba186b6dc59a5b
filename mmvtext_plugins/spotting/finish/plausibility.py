"""A logistic model of the probability that a line's box and reading are both right."""

from __future__ import annotations

import math
from typing import NamedTuple


class Measures(NamedTuple):
    """The model's features, for a line or for one word of it.

    Attributes:
        detector_score: The mean score of its detections.
        confidence: The recogniser's mean confidence in its characters.
        weakest: The recogniser's confidence in the least certain character.
        agreement: The share of its readings that contain exactly this text.
        readings: The logarithm of the number of its readings.
        characters: The logarithm of the number of its letters and digits.
        lone: 1 if it has only one or two letters or digits, as most false detections do.
        whole: 1 if it was ever seen clear of the picture's edges.
        crowding: The absolute log ratio of its box's length to the usual length of its text.
    """

    detector_score: float
    confidence: float
    weakest: float
    agreement: float
    readings: float
    characters: float
    lone: float
    whole: float
    crowding: float


# A logistic regression, fitted by tools/fit_plausibility.py.
BIAS = -12.55
WEIGHTS = Measures(
    detector_score=3.43,
    confidence=6.27,
    weakest=3.06,
    agreement=1.65,
    readings=-0.40,
    characters=-0.30,
    lone=-1.61,
    whole=1.00,
    crowding=-1.15,
)


def plausibility(measures: Measures) -> float:
    """Return the probability that text with these ``measures`` has the right box and reading."""
    odds = BIAS + sum(weight * value for weight, value in zip(WEIGHTS, measures))
    return 1 / (1 + math.exp(-odds))

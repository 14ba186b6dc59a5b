"""Reading lines whichever way up they are."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from mmvtext_plugins.core.geometry import (
    TALLEST_CHARACTER,
    grown,
    is_vertical,
    side_lengths,
    upright_quads,
)
from mmvtext_plugins.core.words import usual_length
from mmvtext_plugins.ocr.models import Models, Reading
from mmvtext_plugins.video.crops import cut_out

# A reading less sure than the first is tried another way up. That reading wins if it is surer
# than the second, and by the third: scenery reads as something whichever way it is turned.
_UNSURE, _CONVINCING, _LEAST_GAIN = 0.8, 0.85, 0.1
# A reading that fills less of its box than the first is unsure up to the second.
_FILLED, _SURE = 0.75, 0.95
# A shorter box holds too little to tell which way up it is.
_SHORTEST_TO_TURN = 2.0
# In line heights: what a turned crop takes in around its line, for the recogniser's own margins.
_SURROUNDINGS = 0.4
UPSIDE_DOWN, UPRIGHT_CHARACTER = 2, 3
# A detection with this score is worth reading upside down, if it reads badly.
SCORE_TO_TURN = 0.8


def read_turned(models: Models, image: np.ndarray, quad: np.ndarray, turns: int) -> Reading:
    """Read a line whose crop needs ``turns`` more quarter turns, counter-clockwise, than usual."""
    if not turns:
        return models.read(image, quad[None])[0]
    steps = (turns + bool(is_vertical(quad))) % 4
    crop = cut_out(image, np.roll(grown(quad, _SURROUNDINGS, _SURROUNDINGS), -steps, axis=0))
    margin, size = _SURROUNDINGS * min(side_lengths(quad)), np.array(crop.shape[1::-1])
    margins = (0, margin) if turns == UPRIGHT_CHARACTER else (margin, margin)
    inside = upright_quads(np.array([*margins, *(size - margins)]))
    (reading,) = models.read(crop, inside)
    centres = 1 - np.array(reading.centres) if turns == UPSIDE_DOWN else ()
    return reading._replace(centres=tuple(centres))


def read_any_way_up(
    models: Models, image: np.ndarray, quads: np.ndarray, worth_turning: Sequence[bool]
) -> list[tuple[Reading, int]]:
    """Each line's best reading, with the turns that :func:`read_turned` needs to repeat it.

    Args:
        worth_turning: For each line, whether it is likely enough to be text to get a second try.
    """
    results = []
    for quad, reading, worth in zip(quads, models.read(image, quads), worth_turning):
        best, (width, height) = (reading, 0), side_lengths(quad)
        if is_vertical(quad) and height < TALLEST_CHARACTER * width:
            upright = read_turned(models, image, quad, UPRIGHT_CHARACTER)
            if upright.confidence > reading.confidence - _LEAST_GAIN * (len(reading.text) < 2):
                best = upright, UPRIGHT_CHARACTER
        long = max(width, height) > _SHORTEST_TO_TURN * min(width, height)
        # Upside down, some letters still read surely, and the others are skipped.
        filled = usual_length(best[0].text) * min(width, height) / max(width, height, 1)
        if worth and long and best[0].confidence < (_UNSURE if filled > _FILLED else _SURE):
            turned = read_turned(models, image, quad, UPSIDE_DOWN)
            gain = _LEAST_GAIN * (len(turned.text) <= len(reading.text) + 1)
            convinces = turned.confidence > max(_CONVINCING, best[0].confidence + gain)
            if convinces and len(turned.text) > max(len(reading.text) - 2, 1):
                best = turned, UPSIDE_DOWN
        results.append(best)
    return results

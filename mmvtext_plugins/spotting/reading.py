"""Recognising lines of text that may be upside down, or tall single characters."""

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
from mmvtext_plugins.core.words import estimated_length
from mmvtext_plugins.ocr.models import Models, Reading
from mmvtext_plugins.video.crops import cut_out

# A line that is read with less confidence than this is also read upside down.
_UNSURE = 0.8
# The upside-down reading wins only above this confidence, because background reads as something
# whichever way it is turned.
_CONVINCING = 0.85
# It must also be this much more confident than the first reading, unless it is clearly longer.
_LEAST_GAIN = 0.1
# A reading whose characters fill less than this share of the box may have skipped some.
_FILLED = 0.75
# The line of such a reading is also read upside down, up to this confidence.
_SURE = 0.95
# In line heights. A shorter box holds too little text to tell which way up it is.
_SHORTEST_TO_TURN = 2.0
# In line heights. A rotated crop includes this much around its line, for the recogniser's margins.
_SURROUNDINGS = 0.4
# The quarter turns for a line that is upside down.
UPSIDE_DOWN = 2
# The quarter turns for one tall character, which would otherwise be read as a vertical line.
UPRIGHT_CHARACTER = 3
# A detection above this score is read upside down too, if its first reading is poor.
SCORE_TO_TURN = 0.8


def read_turned(models: Models, image: np.ndarray, quad: np.ndarray, turns: int) -> Reading:
    """Read one line after rotating its crop.

    Args:
        models: The detector and the recogniser.
        image: A BGR image.
        quad: The line's corners in the image.
        turns: The counter-clockwise quarter turns to add to the crop's usual orientation.

    Returns:
        The reading.
    """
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
    """Read lines, and try other orientations for those that read poorly.

    Args:
        models: The detector and the recogniser.
        image: A BGR image.
        quads: The lines' corners, of shape (lines, 4, 2).
        worth_turning: For each line, whether it is likely enough to be text to be tried upside
            down.

    Returns:
        Each line's best reading, with the ``turns`` that :func:`read_turned` needs to repeat it.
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
        filled = estimated_length(best[0].text) * min(width, height) / max(width, height, 1)
        if worth and long and best[0].confidence < (_UNSURE if filled > _FILLED else _SURE):
            turned = read_turned(models, image, quad, UPSIDE_DOWN)
            gain = _LEAST_GAIN * (len(turned.text) <= len(reading.text) + 1)
            convinces = turned.confidence > max(_CONVINCING, best[0].confidence + gain)
            if convinces and len(turned.text) > max(len(reading.text) - 2, 1):
                best = turned, UPSIDE_DOWN
        results.append(best)
    return results

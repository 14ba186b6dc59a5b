"""Noticing text that the recogniser cannot read, such as a script that it was not trained on."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.text import is_wide
from mmvtext_plugins.core.words import estimated_length
from mmvtext_plugins.ocr.models import Reading
from mmvtext_plugins.spotting.finish.marks import characters_of

# A box is clearly text if it has at least this detector score.
_PLAIN_SCORE = 0.82
# It must also be at least this many line heights long.
_PLAIN_LENGTH = 2.5
# Such a box is unread if its reading has a lower confidence than this.
_LEAST_CONFIDENCE = 0.68
# It is also unread if its reading would fill less than this share of it.
_LEAST_FILLED = 0.35
# A letter is missing between two that are this many times as far apart as usual.
_HOLE = 1.55
# A line lacks letters if it has at least this many such gaps.
_LEAST_HOLES = 2


def is_unread(reading: Reading, length: float, detector_score: float) -> bool:
    """Decide whether a box is clearly text although almost nothing was read in it.

    Args:
        reading: What the recogniser read.
        length: The box's length in line heights.
        detector_score: The box's best detection score.

    Returns:
        True if it is such a box.
    """
    unread = (
        reading.confidence < _LEAST_CONFIDENCE
        or estimated_length(reading.text) < _LEAST_FILLED * length
    )
    return bool(unread and detector_score >= _PLAIN_SCORE and length >= _PLAIN_LENGTH)


def lacks_letters(reading: Reading) -> bool:
    """Return whether the words of ``reading`` have gaps where letters were skipped.

    A recogniser skips the letters that it does not have, such as Vietnamese ones.
    """
    characters = characters_of(reading.text, reading.centres, reading.scores)
    pairs = [
        (abs(second.centre - first.centre), estimated_length(first.text + second.text))
        for first, second in zip(characters, characters[1:])
        if (first.text + second.text).isalpha() and not (first.spaced or is_wide(first.text))
    ]
    if len(pairs) <= 2 * _LEAST_HOLES:
        return False
    steps, widths = np.array(pairs).T
    # A gap must be too wide both for a proportional font and for a monospaced one.
    holes = (steps / widths > _HOLE * np.percentile(steps / widths, 35)) & (
        steps > _HOLE * np.percentile(steps, 35)
    )
    return bool(holes.sum() >= max(_LEAST_HOLES, len(pairs) / 8))

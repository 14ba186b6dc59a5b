"""Separating a subtitle on an opaque box from an older one, in another script, behind it."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.groups import runs
from mmvtext_plugins.core.text import is_wide
from mmvtext_plugins.spotting.finish.ink import HEIGHT, Strip
from mmvtext_plugins.spotting.finish.marks import Character

# In grey levels. The pixels of a box are within this of their median.
_EVEN = 6
# In grey levels. The picture beside a box differs from it by more than this.
_UNLIKE = 12
# In line heights. The box starts this far before the centre of a full-width first character.
_REACH_IF_WIDE = 0.55
# The same distance, for any other first character.
_REACH = 0.33
# In line heights. The box's centre may be this far from the centre of the whole line.
_OFF_CENTRE = 1.0
# In line heights. The box may end this much further right than symmetry predicts.
_UNCERTAIN_END = 0.3
# The share of the columns above the new line that must have the box's grey level.
_MOSTLY_EVEN = 0.95
# The share of the columns above the old line that must differ from it.
_PARTLY_UNLIKE = 0.4


def boxed_columns(strip: Strip, box: list[float], characters: list[Character]) -> slice | None:
    """Find a boxed subtitle that hides the middle of an older one, whose two ends still show.

    The box is recognised by a row of pixels just above the letters, which is uniform over the new
    line and is not uniform beyond it.

    Args:
        strip: The fused image of the line.
        box: The line's left, top, right and bottom in the strip.
        characters: The reading of the whole line.

    Returns:
        The strip's columns that hold the new subtitle, or None if there is no such box.
    """
    letters = [one for one in characters if one.text.isalpha()]
    scripts = runs(np.array([is_wide(one.text) for one in letters]))
    if len(scripts) != 3:
        return None
    first, last, middle = (
        letters[scripts[1].start],
        letters[scripts[1].stop - 1],
        (box[0] + box[2]) / 2,
    )
    left = round(first.centre - HEIGHT * (_REACH_IF_WIDE if is_wide(first.text) else _REACH))
    right = round(min(max(2 * middle - left, last.centre), letters[scripts[2].start].centre))
    if (
        abs((left + last.centre) / 2 - middle) > _OFF_CENTRE * HEIGHT
        or not 0 < left < right - 2 * HEIGHT
    ):
        return None
    if letters[scripts[1].start - 1].spaced and last.spaced:  # a foreign word in a sentence
        return None
    start, stop = max(round(box[0]), 0), round(box[2])
    for row in strip.image[: max(round(box[1] + HEIGHT / 10), 0)].astype(int):
        apart = np.abs(row - np.median(row[left:right]))
        beyond = np.concatenate([apart[start:left], apart[right:stop], [0]])
        if (
            np.mean(apart[left:right] <= _EVEN) > _MOSTLY_EVEN
            and np.mean(beyond > _UNLIKE) > _PARTLY_UNLIKE
        ):
            even = np.append(apart[right : right + round(_UNCERTAIN_END * HEIGHT)] <= _EVEN, False)
            return slice(left, right + int(even.argmin()))
    return None

"""Pre- and post-processing for PP-OCR's recogniser, shared by ``spot`` and the MMOCR model."""

from __future__ import annotations

import re
from typing import Callable, Sequence

import cv2
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import grown, is_vertical, reading_order, side_lengths
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.core.text import has_chinese, is_right_to_left
from mmvtext_plugins.ocr.models import Reading

MEAN = STD = 127.5
LINE_HEIGHT = 48
# Each new input shape costs a runtime some preparation, so lines are padded to a few widths.
LINE_WIDTHS = (96, 192, 320, 480, 720, 1088, 1600, 2400, 3600)

# In pixels. A wider line is read in overlapping windows.
_WIDEST_AT_ONCE = 1600
# The width of each window.
_WINDOW = 1088
# The width that neighbouring windows share.
_OVERLAP = 128
_NARROWEST_LINE = 8
_PADDING_SHADE = 128
# A CTC blank becomes a space if the space has a higher probability than this.
_LEAST_SPACE = 0.1
# The network gives one output column, or CTC step, for this many pixels of width.
_PIXELS_IN_A_COLUMN = 8
_LEFT_TO_RIGHT = re.compile(r"[A-Za-z][A-Za-z\d .'/:-]*[A-Za-z\d]|\d+(?:[.,:/]\d+)*")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
# In line heights. The margin at a line's ends, where a tight box cuts into punctuation.
_MARGIN_ALONG = 0.25
# In line heights. The margin above and below, where a tight box cuts into accents and descenders.
_MARGIN_ACROSS = 0.1


def with_margins(quads: np.ndarray) -> np.ndarray:
    """Return tight ``quads`` in reading order, with the margins that the recogniser needs."""
    return grown(reading_order(np.reshape(quads, (-1, 4, 2))), _MARGIN_ALONG, _MARGIN_ACROSS)


def with_relative_centres(reading: Reading, cut: np.ndarray) -> Reading:
    """Convert a reading's character positions from output columns to shares of the tight quad.

    Args:
        reading: A reading from :class:`LineDecoder`.
        cut: The quad that was cut out, from :func:`with_margins`.

    Returns:
        The reading with its ``centres`` converted.
    """
    sides = side_lengths(cut)
    length, height = np.maximum(sides[::-1] if is_vertical(cut) else sides, 2)
    width = np.clip(length * LINE_HEIGHT / height, _NARROWEST_LINE, LINE_WIDTHS[-1])
    margin = _MARGIN_ALONG * min(length, height) / (1 + 2 * _MARGIN_ACROSS) / length
    shares = (np.add(reading.centres, 0.5) * _PIXELS_IN_A_COLUMN / width - margin) / (
        1 - 2 * margin
    )
    return reading._replace(centres=tuple(shares.tolist()))


def resized(line: np.ndarray, widths: Sequence[int] = LINE_WIDTHS) -> np.ndarray:
    """Scale a line to the network's height, and pad it to a standard width.

    Args:
        line: A rectified BGR crop.
        widths: The standard widths, in rising order. A longer line is squeezed into the last.

    Returns:
        The line, padded to the first width that holds it.
    """
    width = min(max(round(line.shape[1] * LINE_HEIGHT / len(line)), _NARROWEST_LINE), widths[-1])
    padded_width = next(step for step in widths if step >= width)
    padded = np.full((LINE_HEIGHT, padded_width, 3), _PADDING_SHADE, np.uint8)
    padded[:, :width] = cv2.resize(line, (width, LINE_HEIGHT))
    return padded


def as_batch(lines: list[np.ndarray]) -> np.ndarray:
    """Return resized ``lines`` of one width as a normalised NCHW batch."""
    batch: np.ndarray = cv2.dnn.blobFromImages(lines, 1 / STD, mean=(MEAN,) * 3)
    return batch


def in_windows(network: Callable[[np.ndarray], np.ndarray], batch: np.ndarray) -> np.ndarray:
    """Run the recogniser on a batch, in overlapping windows if the lines are very long.

    That limits its memory, and skips the padding at the lines' ends.

    Args:
        network: Maps a batch to probabilities.
        batch: Lines from :func:`as_batch`.

    Returns:
        The probabilities, of shape (lines, columns, classes).
    """
    if batch.shape[3] <= _WIDEST_AT_ONCE:
        return network(batch)
    width = np.flatnonzero((batch != batch[..., -1:]).any((0, 1, 2))).max(initial=0) + 1
    parts, step, trim = [], _WINDOW - _OVERLAP, _OVERLAP // 2 // _PIXELS_IN_A_COLUMN
    for start in range(0, max(width - _OVERLAP, 1), step):
        window = batch[..., start : start + _WINDOW]
        padding = [(0, 0)] * 3 + [(0, _WINDOW - window.shape[3])]
        columns = network(np.pad(window, padding))
        is_last = start + _WINDOW >= width
        parts.append(columns[:, trim * (start > 0) : None if is_last else -trim])
    return np.concatenate(parts, axis=1)


class LineDecoder:
    """Greedy CTC decoding that also restores the spaces which the network tends to skip.

    Args:
        listed: The characters that come with the model.
        source: What to call the model in a message.

    Attributes:
        characters: The character of each output class: CTC's blank, those listed, and then the
            space.
    """

    def __init__(self, listed: Sequence[str], source: object) -> None:
        self.characters, self._source = ["", *listed, " "], source

    def __call__(self, probabilities: np.ndarray) -> Reading:
        """Decode ``probabilities`` of shape (columns, classes). The centres are in columns."""
        space = len(self.characters) - 1
        if probabilities.shape[1] not in (space, space + 1):  # some models have no space
            raise InputError(f"{self._source}: its outputs do not fit its list of characters")
        best = probabilities.argmax(1)
        if probabilities.shape[1] > space:
            # In small or tight lettering a space scores below the blank, but far above noise.
            unsure = (best == 0) & (probabilities[:, space] > _LEAST_SPACE)
            chinese = all(has_chinese(self.characters[code]) for code in best[best > 0])
            best[unsure & (not chinese)] = space  # in Chinese, the pitch is a better guide
        firsts = np.flatnonzero(run_starts(best))
        scores = np.maximum.reduceat(probabilities[np.arange(len(best)), best], firsts)
        characters = [self.characters[code] for code in best[firsts]]
        inked = [bool(character.strip()) for character in characters]
        written = np.flatnonzero(best[firsts])
        text = _with_chinese_spaces([characters[index] for index in written], firsts[written])
        reading = Reading.of(" ".join(text.split()), scores[inked].tolist(), firsts[inked].tolist())
        return in_logical_order(reading) if is_right_to_left(text) else reading


def in_logical_order(reading: Reading) -> Reading:
    """Reorder a right-to-left line from visual order, as the network reads it, to typing order.

    Numbers and Latin words inside it run from the left, and so keep their order.

    Args:
        reading: A reading in visual order.

    Returns:
        The reading with its text, scores and centres in logical order.
    """
    text, order = reading.text, list(range(len(reading.text)))
    for run in _LEFT_TO_RIGHT.finditer(text):
        order[run.start() : run.end()] = reversed(order[run.start() : run.end()])
    order.reverse()
    counted = np.cumsum([not character.isspace() for character in text]) - 1
    inked = [counted[index] for index in order if not text[index].isspace()]
    scores, centres = (tuple(np.take(values, inked).tolist()) for values in reading[3:])
    typed = "".join(text[index] for index in order).translate(_MIRRORED)
    return reading._replace(text=typed, scores=scores, centres=centres)


def _with_chinese_spaces(characters: list[str], columns: np.ndarray) -> str:
    """Join characters, and restore skipped spaces where the even pitch of Chinese has a gap."""
    chinese = np.array([has_chinese(character) for character in characters], bool)
    between = np.flatnonzero(chinese[1:] & chinese[:-1])
    pitch = np.diff(columns)[between]
    if len(pitch) > 2:
        usual = np.median(pitch)
        for index in between[(pitch >= 1.45 * usual) & (pitch >= usual + 2)]:
            characters[index] += " "
    return "".join(characters)

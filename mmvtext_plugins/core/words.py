"""Splitting a line of text, and its quad, into words."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.core.geometry import is_vertical, reading_order
from mmvtext_plugins.core.groups import expand_ranges
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.core.text import has_chinese, is_right_to_left, is_wide

# Typical widths in ems, for a line whose recogniser does not say where each character is.
_WIDTH_OF = {**dict.fromkeys(" ijlI.,:;'!|", 0.3), **dict.fromkeys("mwMW", 0.85)}
_WIDE, _CAPITAL, _OTHER = 1.0, 0.68, 0.55
# In ems. A word's box reaches this far beyond its outer characters.
_MARGIN = 0.08
# In ems. Boxes of words this far apart belong to separate texts.
_WIDE_GAP = 0.8


class Word(NamedTuple):
    """A word or phrase of a text line.

    Attributes:
        text: Its transcription.
        start: Where it starts, as a fraction of the line's length from the left or the top.
        stop: Where it ends, measured in the same way.
        characters: Which of the line's characters it has, not counting spaces.
    """

    text: str
    start: float
    stop: float
    characters: slice


def split_line(text: str, centres: Sequence[float] = ()) -> list[Word]:
    """Split a text line into words at its spaces, and estimate where each word lies.

    Args:
        text: The line's transcription.
        centres: The centre of each character other than a space, as a fraction of the line's
            length. Without them, the characters are assumed to have typical widths.

    Returns:
        The words, in reading order.
    """
    counted = np.cumsum([0, *(not character.isspace() for character in text)]).tolist()
    places = np.array(centres if len(centres) == counted[-1] else _usual_centres(text))
    parts = [
        (match[0], slice(counted[match.start()], counted[match.end()]))
        for match in re.finditer(r"\S+", text)
    ]
    if not parts:
        return []
    widths = np.array([_usual_width(character) for character in text if not character.isspace()])
    half_widths = (widths / 2 + _MARGIN) / estimated_length(text)
    inner = np.array([(places[part].min(), places[part].max()) for _, part in parts])
    lows = np.array([(places - half_widths)[part].min() for _, part in parts])
    highs = np.array([(places + half_widths)[part].max() for _, part in parts])
    order = np.argsort(inner[:, 0], kind="stable")
    before, after = order[:-1], order[1:]
    # Where two words would overlap, the boundary lies between their characters' centres.
    boundaries = np.clip((highs[before] + lows[after]) / 2, inner[before, 1], inner[after, 0])
    highs[before], lows[after] = (
        np.minimum(highs[before], boundaries),
        np.maximum(lows[after], boundaries),
    )
    lows[order[0]], highs[order[-1]] = 0, 1
    spans = np.clip([lows, highs], 0, 1).T.tolist()
    return [Word(word, low, high, part) for (word, part), (low, high) in zip(parts, spans)]


def phrases_of(text: str, centres: Sequence[float] = ()) -> list[Word]:
    """Split a line of scene text into the separate phrases that it holds.

    A space separates two phrases if a Chinese character is next to it, or if it is much wider than
    usual.

    Args:
        text: The line's transcription.
        centres: The centres of its characters, as for :func:`split_line`.

    Returns:
        The phrases, in reading order.
    """
    phrases: list[Word] = []
    for word in split_line(text, centres):
        last = phrases[-1] if phrases else word
        gap = max(word.start - last.stop, last.start - word.stop) * estimated_length(text)
        if phrases and gap < _WIDE_GAP and not has_chinese(last.text[-1] + word.text[0]):
            span = min(last.start, word.start), max(last.stop, word.stop)
            characters = slice(last.characters.start, word.characters.stop)
            phrases[-1] = Word(f"{last.text} {word.text}", *span, characters)
        else:
            phrases.append(word)
    return phrases


def estimated_length(text: str) -> float:
    """Estimate the length of ``text`` in ems, when it is set in a common font."""
    return sum(map(_usual_width, text))


def _usual_centres(text: str) -> list[float]:
    widths = np.array([_usual_width(character) for character in text])
    centres = (np.cumsum(widths) - widths / 2) / widths.sum()
    centres = 1 - centres if is_right_to_left(text) else centres
    return [centre for centre, character in zip(centres.tolist(), text) if not character.isspace()]


def _usual_width(character: str) -> float:
    if is_wide(character):
        return _WIDE
    return _WIDTH_OF.get(character, _CAPITAL if character.isupper() else _OTHER)


def parts_of_quads(quads: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Cut a part out of each quad, along the direction of its text.

    Args:
        quads: Shape (n, 4, 2), with the corners in reading order.
        spans: The start and stop of each part, as fractions of the quad's length. One pair may
            serve for all the quads.

    Returns:
        The quads of the parts, of shape (n, 4, 2).
    """
    vertical = is_vertical(quads)[:, None, None]
    turned = np.where(vertical, np.roll(quads, -1, axis=1), quads)
    along = np.reshape(spans, (-1, 2))[:, [0, 1, 1, 0], None]
    parts = turned[:, [0, 0, 3, 3]] * (1 - along) + turned[:, [1, 1, 2, 2]] * along
    return np.where(vertical, np.roll(parts, 1, axis=1), parts)


def as_words(table: TextTable, centres: Sequence[Sequence[float]] | None = None) -> TextTable:
    """Split every line of a table into words. A box with no text stays whole.

    Args:
        table: One video's lines.
        centres: For each row, the centres of its characters, as for :func:`split_line`.

    Returns:
        A table with one row per word, and no track ids.
    """
    texts = [text or "" for text in table.text.values] if centres is None else table.text.tolist()
    known = [()] * len(texts) if centres is None else centres
    lines = [split_line(text or "", places) for text, places in zip(texts, known)]
    whole = Word("", 0.0, 1.0, slice(0))
    lines = [line or [whole] for line in [*lines, []]]  # the last serves rows with no text
    line_of = table.text.codes if centres is None else np.arange(len(table))
    counts = np.array(list(map(len, lines)))
    rows, index = expand_ranges((np.cumsum(counts) - counts)[line_of], counts[line_of])
    words, split = [word for line in lines for word in line], table[rows]
    spans = np.array([(word.start, word.stop) for word in words])[index]
    return split.replace(
        quad=parts_of_quads(reading_order(split.quad), spans),
        text=Strings.of([word.text or None for word in words])[index].filled(split.text),
        track_text=Strings.absent(len(rows)),
        track=np.full(len(rows), NO_TRACK),
    )

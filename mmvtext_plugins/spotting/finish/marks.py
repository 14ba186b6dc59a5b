"""Correcting a caption's reading from the shapes of its connected components of ink.

A recogniser skips music notes and dashes at a line's ends, miscounts dots, and misses spaces in
Chinese. Lengths in this module are in line heights.
"""

from __future__ import annotations

import re
from typing import Callable, NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.core.text import is_wide
from mmvtext_plugins.spotting.finish.ink import HEIGHT, Mark

# A mark belongs to a full-width character whose centre is within this distance.
_OWN_IF_WIDE = 0.5
# The same distance, for any other character.
_OWN = 0.22
# A dot is smaller than this, and a horizontal bar is thinner.
_DOT = 0.22
# A horizontal bar is longer than this.
_BAR = 0.18
# A Chinese dash is longer than this.
_CHINESE_DASH = 1.4
# A mark this small is often background, enclosed by the outlines of two characters.
_SPECK = 0.09
# A full stop lies within this distance of the baseline.
_ON_THE_BASELINE = 0.06
# A wider gap is a space between Latin letters, or beside a Chinese character.
_SPACE = 0.24
# For a space between two Chinese characters, their centres must also be this many times as far
# apart as usual.
_SPACED_PITCH = 1.12
# The narrower gap that is a space after a speaker's dash, which has no side bearing.
_SPACE_AFTER_A_DASH = 0.2
# The still narrower gap, if the letter after the dash reaches out to its left.
_SPACE_BEFORE_AN_ARM = 0.14
# The letters that do so.
_ARMED = "AJTVWXY"
# A space between two capitals is also this many times the usual gap.
_SPACED_GAP_OF_CAPITALS = 2.0
# The same ratio, between other letters.
_SPACED_GAP = 2.8
# The least and greatest height of a music note.
_NOTE_HEIGHTS = 0.42, 1.3
# A note's head lies to the left of its stem by this share of the note's width.
_HEAD_OFFSET = 0.12
# The least gap between a note and the words.
_BESIDE_A_NOTE = 0.18
# A note consists of at most this many marks.
_PIECES_OF_A_NOTE = 3
# A character that is read with this confidence is not replaced by a note, whatever its shape.
_SURE = 0.95
# The most confidence that an "l" without serifs keeps, since it may be an "I".
_SURE_OF_A_PLAIN_STROKE = 0.99
# Words such as "I'll" and "you'll" that were read without their apostrophe.
# An apostrophe ends at least this far above the line on which the letters rest.
_RAISED = 0.3
# Unlike the dot of an "i", it is higher than this, and this many times as high as it is wide.
_TICK_HEIGHT, _TICK_RATIO = 0.17, 1.7
_UNMARKED = re.compile(r"(?<![\w'])([Il]|(?i:you|we|he|she|it))ll?\b")


class Character(NamedTuple):
    """One character of a reading.

    Attributes:
        text: The character.
        centre: The column of its centre in the strip.
        score: The recogniser's confidence in it.
        spaced: Whether a space follows it.
    """

    text: str
    centre: float
    score: float
    spaced: bool = False


def characters_of(text: str, centres: Sequence[float], scores: Sequence[float]) -> list[Character]:
    """Split a reading into characters.

    Args:
        text: The text that was read.
        centres: The centre of each character other than a space.
        scores: The confidence in each of those characters.

    Returns:
        The characters other than spaces.
    """
    pieces = re.findall(r"(\S)(\s?)", text)
    return [
        Character(one, centre, score, bool(space))
        for (one, space), centre, score in zip(pieces, centres, scores)
    ]


def text_of(characters: Sequence[Character]) -> str:
    """Join ``characters`` into a text, with their spaces."""
    return "".join(one.text + " " * one.spaced for one in characters).strip()


def accounts_for(marks: Sequence[Mark], characters: Sequence[Character]) -> bool:
    """Return whether every letter and digit in ``characters`` is near one of the ``marks``.

    If not, the marks are incomplete, as in a partly coloured line, and must not be used.
    """
    letters = [one for one in characters if one.text.isalnum()]
    strokes = [mark for mark in marks if not _is_dot(mark)]
    return bool(marks) and all(any(_owns(one, mark) for mark in strokes) for one in letters)


def ends_unread(marks: Sequence[Mark], characters: Sequence[Character]) -> bool:
    """Return whether the first or last stroke in ``marks`` is far from all ``characters``."""
    strokes = [mark for mark in marks if not _is_dot(mark)]
    ends = strokes[:1] + strokes[-1:]
    return not all(any(_owns(one, mark) for one in characters) for mark in ends)


def glyph_count(marks: Sequence[Mark]) -> int:
    """Count the groups of ``marks`` that blank columns separate. They are from left to right."""
    reach = np.maximum.accumulate([-1, *(mark.right for mark in marks)])
    return sum(mark.left >= right for mark, right in zip(marks, reach.tolist()))


def corrected(characters: list[Character], marks: list[Mark], sharp: bool) -> list[Character]:
    """Correct a reading's end punctuation, single strokes, apostrophes and spaces.

    Args:
        characters: The reading.
        marks: The line's marks, from left to right.
        sharp: Whether the marks are clear enough to show the spaces.

    Returns:
        The corrected reading.
    """
    for side in (0, -1):
        characters = _with_end(characters, marks, side) if characters else characters
    characters = _with_apostrophes(_with_plain_strokes(characters, marks), marks)
    characters = [_doubted_if_plain(_apostrophe_for_i(one, marks), marks) for one in characters]
    return _with_spaces(characters, marks) if sharp else characters


def _owns(character: Character, mark: Mark) -> bool:
    reach = (_OWN_IF_WIDE if is_wide(character.text) else _OWN) * HEIGHT
    return mark.left - reach < character.centre < mark.right + reach


def _baseline(marks: Sequence[Mark]) -> float:
    """The row on which most of the marks rest."""
    return float(np.median([mark.bottom for mark in marks]))


def _is_dot(mark: Mark) -> bool:
    return max(mark.width, mark.height) < _DOT and mark.width < 1.8 * mark.height


def _is_bar(mark: Mark) -> bool:
    return mark.height < _DOT and mark.width > max(_BAR, 2.2 * mark.height)


def _is_plain(mark: Mark) -> bool:
    """Whether a mark is one upright stroke."""
    return mark.height > 2.2 * mark.width and mark.mask.mean() > 0.75


def _is_note(mark: Mark) -> bool:
    """Whether a mark is a music note: a stem with a head at its bottom left."""
    if not (
        _NOTE_HEIGHTS[0] < mark.height < _NOTE_HEIGHTS[1] and 0.3 < mark.width / mark.height < 1
    ):
        return False
    split = len(mark.mask) * 7 // 10
    stem, head = mark.mask[: len(mark.mask) // 2], mark.mask[split:]
    offset = (stem.nonzero()[1].mean() - head.nonzero()[1].mean()) / mark.mask.shape[1]
    return bool(offset > _HEAD_OFFSET and head.sum(1).max() > 1.2 * np.median(stem.sum(1)))


def _with_end(characters: list[Character], marks: list[Mark], side: int) -> list[Character]:
    """Correct the punctuation at a line's start (``side`` 0) or its end (``side`` -1)."""
    inwards = sorted(marks, key=lambda mark: -mark.right if side else mark.left)
    rest = characters[::-1] if side else list(characters)
    chinese = any(is_wide(one.text) and one.text.isalpha() for one in characters)
    found = _end_marks(inwards, rest[0], chinese)
    if not found:
        return characters
    text, used = found
    left, right = min(mark.left for mark in used), max(mark.right for mark in used)
    inner = inwards[len(used) :]
    while rest and _is_replaced(rest[0], text, left, right):
        rest.pop(0)
    if not rest or not inner:
        return characters
    gap = (left - inner[0].right if side else inner[0].left - right) / HEIGHT
    least_space = _SPACE if side else _space_after_a_dash(rest[0])
    spaced = text == "♪" or (text == "-" and gap > least_space)
    centres = np.linspace(left, right, 2 * len(text) + 1)[1::2].tolist()
    added = [Character(one, centre, 1.0) for one, centre in zip(text, centres)]
    if side:
        return [*rest[:0:-1], rest[0]._replace(spaced=spaced), *added]
    return [*added[:-1], added[-1]._replace(spaced=spaced), *rest]


def _space_after_a_dash(following: Character) -> float:
    return _SPACE_BEFORE_AN_ARM if following.text in _ARMED else _SPACE_AFTER_A_DASH


def _end_marks(
    inwards: list[Mark], outermost: Character, chinese: bool
) -> tuple[str, list[Mark]] | None:
    """Recognise the outermost marks by shape as dots, dashes or a note: their text and marks."""
    first = inwards[0]
    unread = not _owns(outermost, first)

    def alike(test: Callable[[Mark], bool]) -> list[Mark]:
        run = []
        for mark, following in zip(inwards, [*inwards[1:], None]):
            apart = not following or _gap(mark, following) >= 0
            if not (test(mark) and apart and abs(mark.bottom - first.bottom) < HEIGHT / 10):
                break
            run.append(mark)
        return run

    dots, bars = alike(_is_dot), alike(_is_bar)
    if len(dots) >= 3:
        return ("…" * round(len(dots) / 3) if chinese else "." * len(dots)), dots
    low = len(inwards) > 1 and first.top > (inwards[1].top + inwards[1].bottom) / 2
    baseline = _baseline(inwards)
    after_a_letter = (
        outermost.text.isalnum() and abs(first.bottom - baseline) < _ON_THE_BASELINE * HEIGHT
    )
    is_stop = len(dots) == 1 and low and (unread or after_a_letter)
    if is_stop and not chinese and first.left > outermost.centre:
        return ".", dots
    length = (
        max((bar.width for bar in bars), default=0)
        if outermost.text == "一"
        else sum(bar.width for bar in bars)
    )
    if chinese and length > _CHINESE_DASH:
        return "——", bars
    if bars and unread and not chinese:
        return "-" * len(bars), bars
    count = 1  # a note's thin flag may come apart from its stem
    while (
        count < len(inwards) and _gap(Mark.union(inwards[:count]), inwards[count]) < _BESIDE_A_NOTE
    ):
        count += 1
        if count > _PIECES_OF_A_NOTE:
            return None
    glyph = Mark.union(inwards[:count])
    doubtful = not _owns(outermost, glyph) or (
        outermost.score < _SURE and not is_wide(outermost.text)
    )
    return ("♪", inwards[:count]) if count < len(inwards) and doubtful and _is_note(glyph) else None


def _gap(mark: Mark, other: Mark) -> float:
    """The blank columns between two marks, in line heights; below 0 if one is above the other."""
    return max(other.left - mark.right, mark.left - other.right) / HEIGHT


def _is_replaced(character: Character, text: str, left: int, right: int) -> bool:
    """Whether a character is the recogniser's reading of the marks between these columns."""
    if text == "♪":
        return left - _OWN * HEIGHT < character.centre < right + _OWN * HEIGHT
    over_it = left < character.centre < right
    return character.text in (".…·。,:" if text[0] in ".…" else "-—–_" + "一" * over_it)


def _with_plain_strokes(characters: list[Character], marks: list[Mark]) -> list[Character]:
    """Correct a final stroke over a dot to "!", and a lone stroke to "I" or "一"."""
    if len(characters) == len(marks) == 1:
        if _is_bar(marks[0]) and marks[0].width > 2 * _DOT:
            return [characters[0]._replace(text="一", score=1.0)]
        if _is_plain(marks[0]) and marks[0].height > 2 * _DOT:
            return [characters[0]._replace(text="I", score=1.0)]
    if not characters or characters[-1].text not in "l1I|i":
        return characters
    last = characters[-1]
    own = sorted(sorted(marks, key=lambda mark: mark.right)[-2:], key=lambda mark: mark.top)
    stacked = len(own) == 2 and own[0].bottom <= own[1].top and own[0].right > own[1].left
    if stacked and _is_dot(own[1]) and own[0].height > 2 * own[1].height:
        return [*characters[:-1], last._replace(text="!", score=1.0)]
    return characters


def _doubted_if_plain(character: Character, marks: list[Mark]) -> Character:
    """Limit the confidence of an "l" without serifs, which may equally be an "I"."""
    if character.text != "l" or not any(_owns(character, one) and _is_plain(one) for one in marks):
        return character
    return character._replace(score=min(character.score, _SURE_OF_A_PLAIN_STROKE))


def _apostrophe_for_i(character: Character, marks: list[Mark]) -> Character:
    """Change an "i" to an apostrophe if it has a tall tick in place of a dot.

    The background that is caught below an outlined apostrophe can look like the stem of an "i".
    """
    if character.text != "i":
        return character
    baseline = _baseline(marks)
    raised = [
        mark
        for mark in marks
        if _owns(character, mark) and baseline - mark.bottom > _RAISED * HEIGHT
    ]
    is_tick = [mark.height > max(_TICK_HEIGHT, _TICK_RATIO * mark.width) for mark in raised]
    return character._replace(text="'") if is_tick == [True] else character


def _with_apostrophes(characters: list[Character], marks: list[Mark]) -> list[Character]:
    """Restore the apostrophe of "I'll" or "you'll", which is lost among the strokes near it."""
    text = text_of(characters)
    for match in reversed(list(_UNMARKED.finditer(text))):
        at = len(text[: match.end(1)].replace(" ", ""))
        low, high = characters[at - 1].centre - HEIGHT / 8, characters[at].centre + HEIGHT / 8
        for mark, after in zip(marks, marks[1:]):
            raised = mark.bottom < (after.top + after.bottom) / 2 and _gap(mark, after) >= 0
            if low < mark.left < high and raised and mark.width < _DOT:
                characters = [*characters[:at], Character("'", mark.left, 1.0), *characters[at:]]
                break
    return characters


def _with_spaces(characters: list[Character], marks: list[Mark]) -> list[Character]:
    """Insert a space at each wide gap in the ink, and remove those where the ink has no gap."""
    wide = np.array([is_wide(one.text) and one.text.isalpha() for one in characters], bool)
    if len(characters) < 2:
        return characters
    centres = np.array([one.centre for one in characters])
    # Chinese characters are wider than the recogniser's steps, so it places them only roughly.
    inked = np.zeros(max(mark.right for mark in marks) + 1, bool)
    for mark in marks:
        inked[mark.left : mark.right] |= max(mark.width, mark.height) > _SPECK
    gaps = [_widest_gap(inked, low, high) for low, high in zip(centres, centres[1:])]
    starts = np.array([marks[0].left, *(stop for _, stop in gaps)])
    stops = np.array([*(start for start, _ in gaps), len(inked) - 1])
    widths, pitch = (starts[1:] - stops[:-1]) / HEIGHT, np.diff(starts + stops) / 2
    both = wide[1:] & wide[:-1]
    usual = max(
        np.percentile(pitch[both], 30) if both.any() else 0, (stops - starts)[wide].max(initial=0)
    )
    latin = np.array([one.text.isascii() and one.text.isalnum() for one in characters])
    mixed = (wide[1:] & latin[:-1]) | (latin[1:] & wide[:-1])
    spaced = (widths > _SPACE) & (mixed | (both & (pitch > _SPACED_PITCH * usual)))
    capital = np.array([one.text.isupper() for one in characters])
    # A thin letter's position is so rough that the gap found beside it may be its neighbour's.
    letter = np.array([one.text.isalpha() and one.text not in "il" for one in characters]) & ~wide
    narrow, middling = np.percentile(widths, (30, 50))
    least = np.where(
        capital[1:] & capital[:-1], _SPACED_GAP_OF_CAPITALS * middling, _SPACED_GAP * narrow
    )
    spaced |= letter[1:] & letter[:-1] & (widths > np.maximum(_SPACE, least))
    spaced[0] |= characters[0].text == "-" and widths[0] > _space_after_a_dash(characters[1])
    touching = (both | mixed) & (widths < _SPACE / 2)
    return [
        one._replace(spaced=bool(add or (one.spaced and not drop)))
        for one, add, drop in zip(characters, [*spaced, False], [*touching, False])
    ]


def _widest_gap(inked: np.ndarray, low: float, high: float) -> tuple[int, int]:
    """The start and stop of the widest gap between two centres. A central gap is preferred."""
    start, stop = np.clip([round(low), round(high)], 0, len(inked) - 1).tolist()
    edges = np.flatnonzero(np.diff(np.concatenate([[True], inked[start:stop], [True]]))) + start
    middle = (start + stop) // 2
    blanks = list(zip(edges[::2].tolist(), edges[1::2].tolist())) or [(middle, middle)]
    return max(blanks, key=lambda blank: blank[1] - blank[0] - abs(sum(blank) / 2 - middle) / 3)

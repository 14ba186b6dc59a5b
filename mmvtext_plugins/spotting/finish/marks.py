"""Putting right, from the shapes of its ink, what a recogniser gets wrong in a caption.

It skips notes and dashes at a line's ends, loses count of dots, and overlooks Chinese spaces.
"""

from __future__ import annotations

import re
from typing import Callable, NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.core.text import is_wide
from mmvtext_plugins.spotting.finish.ink import HEIGHT, Mark

# All lengths are in line heights. Ink belongs to a character whose centre is this near, if that
# is a wide character or another.
_OWN_IF_WIDE, _OWN = 0.5, 0.22
# A dot is no larger than the first. A bar is thinner than that, and longer than the second. A
# Chinese dash is longer than the third.
_DOT, _BAR, _CHINESE_DASH = 0.22, 0.18, 1.4
# A speck this small is often ground, caught between the outlines of two characters.
_SPECK = 0.09
# A full stop rests this near to the line on which the letters do.
_ON_THE_BASELINE = 0.06
# A gap of the first is a space between Latin letters, or beside a Chinese character. Between two
# Chinese characters their centres must also be the second times as far apart as is usual.
_SPACE, _SPACED_PITCH = 0.24, 1.12
# After a speaker's dash, which has no blank of its own, a narrower gap is a space. It is narrower
# still before a letter that reaches out to its left.
_SPACE_AFTER_A_DASH, _SPACE_BEFORE_AN_ARM, _ARMED = 0.2, 0.14, "AJTVWXY"
# Between letters, a space is also this many times the usual gap: between capitals, and otherwise.
_SPACED_GAP_OF_CAPITALS, _SPACED_GAP = 2.0, 2.8
# A note's height, how far left of its stem its head lies as a share of its width, and the least
# gap between it and the words.
_NOTE_HEIGHTS, _HEAD_OFFSET, _BESIDE_A_NOTE = (0.42, 1.3), 0.12, 0.18
_PIECES_OF_A_NOTE = 3
# A recogniser that is this sure of a lone character is believed over its shape.
_SURE, _SURE_OF_A_PLAIN_STROKE = 0.95, 0.99
_UNMARKED = re.compile(r"(?<![\w'])([Il]|(?i:you|we|he|she|it))ll?\b")


class Character(NamedTuple):
    """One character of a reading, with its centre in the strip and whether a space follows."""

    text: str
    centre: float
    score: float
    spaced: bool = False


def characters_of(text: str, centres: Sequence[float], scores: Sequence[float]) -> list[Character]:
    """A reading's characters but the spaces."""
    pieces = re.findall(r"(\S)(\s?)", text)
    return [
        Character(one, centre, score, bool(space))
        for (one, space), centre, score in zip(pieces, centres, scores)
    ]


def text_of(characters: Sequence[Character]) -> str:
    return "".join(one.text + " " * one.spaced for one in characters).strip()


def accounts_for(marks: Sequence[Mark], characters: Sequence[Character]) -> bool:
    """Whether each letter has ink near it. Otherwise the ink is no guide, as in a coloured line."""
    letters = [one for one in characters if one.text.isalnum()]
    strokes = [mark for mark in marks if not _is_dot(mark)]
    return bool(marks) and all(any(_owns(one, mark) for mark in strokes) for one in letters)


def ends_unread(marks: Sequence[Mark], characters: Sequence[Character]) -> bool:
    """Whether the first or the last stroke of ink is far from every character."""
    strokes = [mark for mark in marks if not _is_dot(mark)]
    ends = strokes[:1] + strokes[-1:]
    return not all(any(_owns(one, mark) for one in characters) for mark in ends)


def corrected(characters: list[Character], marks: list[Mark], sharp: bool) -> list[Character]:
    """The characters with the ends that the marks show and, if those are ``sharp``, the spaces."""
    for side in (0, -1):
        characters = _with_end(characters, marks, side) if characters else characters
    characters = _with_apostrophes(_with_plain_strokes(characters, marks), marks)
    characters = [_doubted_if_plain(one, marks) for one in characters]
    return _with_spaces(characters, marks) if sharp else characters


def _owns(character: Character, mark: Mark) -> bool:
    reach = (_OWN_IF_WIDE if is_wide(character.text) else _OWN) * HEIGHT
    return mark.left - reach < character.centre < mark.right + reach


def _is_dot(mark: Mark) -> bool:
    return max(mark.width, mark.height) < _DOT and mark.width < 1.8 * mark.height


def _is_bar(mark: Mark) -> bool:
    return mark.height < _DOT and mark.width > max(_BAR, 2.2 * mark.height)


def _is_plain(mark: Mark) -> bool:
    """Whether a mark is one upright stroke."""
    return mark.height > 2.2 * mark.width and mark.mask.mean() > 0.75


def _is_note(mark: Mark) -> bool:
    """Whether a mark is a stem with its head at the bottom left."""
    if not (
        _NOTE_HEIGHTS[0] < mark.height < _NOTE_HEIGHTS[1] and 0.3 < mark.width / mark.height < 1
    ):
        return False
    split = len(mark.mask) * 7 // 10
    stem, head = mark.mask[: len(mark.mask) // 2], mark.mask[split:]
    offset = (stem.nonzero()[1].mean() - head.nonzero()[1].mean()) / mark.mask.shape[1]
    return bool(offset > _HEAD_OFFSET and head.sum(1).max() > 1.2 * np.median(stem.sum(1)))


def _with_end(characters: list[Character], marks: list[Mark], side: int) -> list[Character]:
    """The characters with what stands at their start (side 0) or their end (side -1)."""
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
    """What the outermost marks are, if that is plainer from their shapes than from the reading."""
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
    baseline = np.median([mark.bottom for mark in inwards])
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
    """Whether a character is the recogniser's own attempt at the marks between these columns."""
    if text == "♪":
        return left - _OWN * HEIGHT < character.centre < right + _OWN * HEIGHT
    over_it = left < character.centre < right
    return character.text in (".…·。,:" if text[0] in ".…" else "-—–_" + "一" * over_it)


def _with_plain_strokes(characters: list[Character], marks: list[Mark]) -> list[Character]:
    """A last stroke over a dot is "!". A lone stroke is "I" if upright, and "一" if level."""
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
    """An "l" without serifs may as well be "I", however sure the recogniser is of it."""
    if character.text != "l" or not any(_owns(character, one) and _is_plain(one) for one in marks):
        return character
    return character._replace(score=min(character.score, _SURE_OF_A_PLAIN_STROKE))


def _with_apostrophes(characters: list[Character], marks: list[Mark]) -> list[Character]:
    """With the apostrophe of "I'll" or "you'll", which is lost among the strokes beside it."""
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
    """With a space wherever the ink leaves room for one."""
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
    # The recogniser places a thin letter so roughly that the gap beside it may be another's.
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
    """The start and stop of the widest blank stretch between two centres, leaning to the middle."""
    start, stop = np.clip([round(low), round(high)], 0, len(inked) - 1).tolist()
    edges = np.flatnonzero(np.diff(np.concatenate([[True], inked[start:stop], [True]]))) + start
    middle = (start + stop) // 2
    blanks = list(zip(edges[::2].tolist(), edges[1::2].tolist())) or [(middle, middle)]
    return max(blanks, key=lambda blank: blank[1] - blank[0] - abs(sum(blank) / 2 - middle) / 3)

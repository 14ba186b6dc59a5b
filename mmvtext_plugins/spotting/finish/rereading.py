"""Rereading a caption when it ends, from an image that is fused from several of its frames."""

from __future__ import annotations

import re

import cv2
import numpy as np

from mmvtext_plugins.core.geometry import (
    VERTICAL_RATIO,
    levelled,
    side_lengths,
    upright_bounds,
    upright_quads,
)
from mmvtext_plugins.core.text import is_right_to_left, normalize
from mmvtext_plugins.core.words import estimated_length
from mmvtext_plugins.ocr.models import Models, Reading
from mmvtext_plugins.spotting.changes import Moment
from mmvtext_plugins.spotting.finish.boxed import boxed_columns
from mmvtext_plugins.spotting.finish.ink import HEIGHT, Mark, Strip
from mmvtext_plugins.spotting.finish.marks import (
    Character,
    accounts_for,
    characters_of,
    corrected,
    ends_unread,
    glyph_count,
    text_of,
)
from mmvtext_plugins.spotting.line import Line
from mmvtext_plugins.spotting.motion import moved
from mmvtext_plugins.spotting.propagate.history import History
from mmvtext_plugins.spotting.reading import UPRIGHT_CHARACTER

# The most frames that are fused.
_MOST_FRAMES = 7
# They are taken from between these shares of the line's duration, since it may fade in and out.
_STEADY_PART = 0.15, 0.85
# A confidently read line gains no more than this many letters at its ends.
_MOST_ADDED = 2
# A line with a lower confidence is reread only if it appeared suddenly, as a subtitle does.
_WORTH_REREADING = 0.9
# A reading with this confidence in every character needs no second reading.
_SURE = 0.97
# In line heights. Ink this far beyond a box's end was not read.
_OVERHANG = 0.3
# The narrow letters that a recogniser may read once where there are two.
_NARROW = "lr"
# Such a letter may be double if it has this many times its usual room.
_ROOM_FOR_TWO = 1.15
# Its line is then read again, stretched by this factor.
_STRETCH = 1.3
# In pixels. The least side of a caption's box.
_LEAST_SIDE = 4
# The greatest height of a caption, as a share of the picture.
_TALLEST = 0.25
# A new reading that adds characters needs only this share of the old one's lowest confidence.
_LEEWAY_FOR_MORE = 0.6
# A new reading must keep at least this share of the characters.
_LEAST_KEPT = 0.6
# Doubt is the sum of 1 - confidence over the characters. A new reading must lower it by this much.
_DOUBT_THAT_COUNTS = 0.01
# It must lower it by this much if it only drops characters from the ends.
_DOUBT_OF_AN_END = 0.3
# In a line with fewer characters than this, agreement with the ink counts more than confidence.
_FEW = 5
# A text that was read at most this many times may include other text that was passing by.
_FEW_READINGS = 2
# The recogniser can skip these letters in small text. One is restored from this confidence on.
_THIN, _SURE_OF_A_THIN_LETTER = "fijlrt", 0.7
# In pixels. The ink of a smaller line is too broken to show its spaces.
_SHARP_HEIGHT = 16


def is_caption_like(line: Line, fine_print: float) -> bool:
    """Decide whether a line is enough like a caption to be reread.

    Args:
        line: A line that has ended.
        fine_print: The height in pixels up to which a line is fine print, and not worth rereading.

    Returns:
        True if the line stood still, is horizontal, and appeared or disappeared as captions do.
    """
    (width, height), rise = side_lengths(line.quad), abs(line.quad[1, 1] - line.quad[0, 1])
    level = rise < height / 2 + width / 50 and (
        height < VERTICAL_RATIO * width or len(line.best.text) < 2
    )
    laid_over = line.sudden_start or line.sudden_end or (line.legible and line.busy_for > 0)
    laid_over &= line.best.confidence > _WORTH_REREADING or line.sudden_start
    readable = bool(line.best.centres) or not line.best.text or line.turns == UPRIGHT_CHARACTER
    return bool(line.follower.strokes and level and laid_over and readable and height > fine_print)


def reread_caption(line: Line, others: list[Line], history: History, models: Models) -> None:
    """Read a caption from its fused frames, and add the result as its final reading.

    Args:
        line: A horizontal caption that has just ended. It is changed in place.
        others: The lines of about the same time, whose ink must be left out.
        history: The recent frames.
        models: The detector and the recogniser.
    """
    strip = _strip_of(line, history)
    if strip is None:
        return
    marks = strip.marks()
    for other in others:
        shares_time = other.first < line.stop and line.first < other.stop
        if other is not line and other.legible and shares_time and other not in line.rivals:
            marks = _without_those_of(marks, strip.in_strip(_level_bounds(other.quad)), strip.box)
    box, characters = _best_reading(line, strip, marks, models)
    # A line that is being coloured lacks ink at one end too, but has read the same many times.
    if marks and sum(vote.reading.text == line.best.text for vote in line.votes) <= _FEW_READINGS:
        box, characters = _without_passing_text(strip, box, characters, marks, models)
    if columns := boxed_columns(strip, box, characters):
        box = [columns.start, box[1], columns.stop, box[3]]
        marks = [
            mark for mark in marks if columns.start <= mark.left and mark.right <= columns.stop
        ]
        characters = _read(strip.only(columns), box, models)
    if not characters:
        return
    if accounts_for(marks, characters) and not is_right_to_left(text_of(characters)):
        characters = corrected(characters, marks, sharp=line.follower.height >= _SHARP_HEIGHT)
        left, _, right, _ = _around(marks, box)
        if max(left - box[0], box[2] - right) > HEIGHT:  # the box included text that has gone
            box = [max(left, box[0]), box[1], min(right, box[2]), box[3]]
    centres = np.array([one.centre for one in characters])
    box = _covering(
        box, [mark for mark in marks if mark.left < centres.max() and mark.right > centres.min()]
    )
    shares = (centres - box[0]) / (box[2] - box[0])
    reading = Reading.of(text_of(characters), [one.score for one in characters], shares.tolist())
    line.add_fused_reading(reading, upright_quads(strip.in_picture(np.array(box)))[0])


def _level_bounds(quad: np.ndarray) -> np.ndarray:
    bounds: np.ndarray = upright_bounds(levelled(quad[None]))[0]
    return bounds


def _strip_of(line: Line, history: History) -> Strip | None:
    """Fuse the frames in which a line stood. None if they are too few or it is no caption."""
    stood_from = max(line.first, Moment(line.poses[-1][0] * line.has_moved, 0))
    # After a later rival has started, the frames show the rival's text.
    stop = min([line.stop, *(rival.first for rival in line.rivals if rival.first > line.first)])
    shown = [frame.picture for frame in history.frames if stood_from <= frame.moment < stop]
    bounds, size = _level_bounds(line.quad), np.array(history.frames[-1].picture.gray.shape[::-1])
    middle, extent = (bounds[:2] + bounds[2:]) / 2, bounds[2:] - bounds[:2]
    fits = extent.min() >= _LEAST_SIDE and extent[1] < _TALLEST * max(size.min(), size[0] / 2)
    if len(shown) < 2 or not (fits and (middle > 0).all() and (middle < size).all()):
        return None
    if line.follower.strokes and not any(line.color):  # it slid in
        line.color = line.follower.strokes.color(shown[-1])
    places = np.linspace(*_STEADY_PART, min(len(shown), _MOST_FRAMES)) * len(shown)
    before = [frame.picture for frame in history.frames if frame.moment < line.first][-1:]
    after = [frame.picture for frame in history.frames if frame.moment >= line.stop][:1]
    without = before * line.sudden_start + after * line.sudden_end
    return Strip([shown[int(place)] for place in places], without, bounds)


def _without_those_of(marks: list[Mark], other: np.ndarray, own: np.ndarray) -> list[Mark]:
    """Drop the marks that lie in or beyond another line on the same row."""
    if not other[1] < (own[1] + own[3]) / 2 < other[3]:
        return marks
    if other[0] > own[2] - HEIGHT / 2:
        return [mark for mark in marks if mark.left < max(other[0], own[2]) - HEIGHT / 8]
    if other[2] < own[0] + HEIGHT / 2:
        return [mark for mark in marks if mark.right > min(other[2], own[0]) + HEIGHT / 8]
    return marks


def _covering(box: list[float], marks: list[Mark]) -> list[float]:
    left, right = (
        [box[0], *(mark.left for mark in marks)],
        [box[2], *(mark.right for mark in marks)],
    )
    return [min(left), box[1], max(right), box[3]]


def _around(marks: list[Mark], box: list[float]) -> list[float]:
    """``box`` with its ends just outside the marks."""
    return [
        marks[0].left - HEIGHT / 8,
        box[1],
        max(mark.right for mark in marks) + HEIGHT / 8,
        box[3],
    ]


def _best_reading(
    line: Line, strip: Strip, marks: list[Mark], models: Models
) -> tuple[list[float], list[Character]]:
    """Choose among the line's reading and readings of the strip. Return its box and text."""
    vote, own = line.votes[0], strip.box.tolist()
    start, _, stop, _ = strip.in_strip(_level_bounds(moved(vote.quad, line.follower.pose)))
    centres = start + np.array(vote.reading.centres or [0.5]) * (stop - start)
    best = own, characters_of(vote.reading.text, centres.tolist(), vote.reading.scores)
    longer = _covering(own, marks)
    overhangs = max(own[0] - longer[0], longer[2] - own[2]) > _OVERHANG * HEIGHT
    box, text = longer if overhangs else own, vote.reading.text
    glyphs = glyph_count(marks)
    skipped = text.isascii() and glyphs > len(best[1])
    narrow = skipped or _may_lack_a_letter(best[1])
    unread = ends_unread(marks, best[1])
    agreed = all(other.reading.text == text for other in line.votes)
    if _weakest(best[1]) > _SURE and agreed and not (overhangs or narrow or unread):
        return best
    tries = [(strip.image, box, _STRETCH if narrow else 1.0)]
    if marks:
        tries.append((strip.ink_alone(), _around(marks, own), 1.0))
    for image, place, stretch in tries:
        characters = _read(image, place, models, stretch)
        fits_better = accounts_for(marks, characters) and not accounts_for(marks, best[1])
        few = len(characters) < _FEW and len(best[1]) < 1.5 * _FEW
        if glyphs > len(characters) and _extra_thin_letter(best[1], characters):
            continue  # however sure it is, it has skipped a letter that the ink shows
        restores = skipped and _extra_thin_letter(characters, best[1]) > _SURE_OF_A_THIN_LETTER
        if _is_better(characters, best[1], overhangs) or (fits_better and few) or restores:
            best = place, characters
        if _weakest(best[1]) > _SURE:
            break
    return best


def _without_passing_text(
    strip: Strip, box: list[float], characters: list[Character], marks: list[Mark], models: Models
) -> tuple[list[float], list[Character]]:
    """Remove an end of the reading that was other text, passing by when the line was read.

    The fused frames have no ink there, and the recogniser finds nothing there either.
    """
    left, _, right, _ = inked = _around(marks, box)
    kept = [one for one in characters if left - HEIGHT / 4 < one.centre < right + HEIGHT / 4]
    letters = normalize(text_of(kept))
    if len(letters) < len(normalize(text_of(characters))) < 2 * len(letters):
        fused = _read(strip.image, box, models)
        if normalize(text_of(fused)) == letters:
            return inked, fused
    return box, characters


def _read(
    image: np.ndarray, box: list[float], models: Models, stretch: float = 1
) -> list[Character]:
    wide = cv2.cvtColor(cv2.resize(image, None, fx=stretch, fy=1), cv2.COLOR_GRAY2BGR)
    quad = upright_quads(np.multiply(box, (stretch, 1, stretch, 1)))
    if box[2] - box[0] < HEIGHT:  # a narrow character is not a vertical line
        quad[0, :, 0] += np.array([-1, 1, 1, -1]) * (HEIGHT - box[2] + box[0]) / 2
    (reading,) = models.read(wide, quad)
    left, right = quad[0, :2, 0] / stretch
    centres = left + np.array(reading.centres) * (right - left)
    return characters_of(reading.text, centres.tolist(), reading.scores)


def _may_lack_a_letter(characters: list[Character]) -> bool:
    text = text_of(characters)
    for before, one, after in zip(characters, characters[1:], characters[2:]):
        if one.text in _NARROW and one.text not in (before.text, after.text):
            em = (characters[-1].centre - characters[0].centre) / estimated_length(text[1:])
            usual = (
                estimated_length(text_of([before, one, after]))
                - estimated_length(before.text + after.text) / 2
            )
            if after.centre - before.centre > _ROOM_FOR_TWO * usual * em:
                return True
    return False


def _extra_thin_letter(longer: list[Character], shorter: list[Character]) -> float:
    """The confidence of the one thin letter by which two readings differ, or 0 if there is none."""
    texts, wanted = ([one.text for one in side] for side in (longer, shorter))
    extras = (one for at, one in enumerate(longer) if texts[:at] + texts[at + 1 :] == wanted)
    return max((one.score for one in extras if one.text in _THIN), default=0.0)


def _weakest(characters: list[Character]) -> float:
    return min((one.score for one in characters), default=0.0)


def _is_better(new: list[Character], old: list[Character], overhangs: bool) -> bool:
    """Whether a new reading is more confident, or adds characters and is nearly as confident.

    ``overhangs`` says whether the new reading includes ink beyond the line's box.
    """
    if not (new and old):
        return bool(new)
    new_text, old_text = ("".join(one.text for one in side) for side in (new, old))
    if len(new_text) > len(old_text) and _only_adds(new_text, old_text):
        adds_a_word = len(normalize(new_text)) > len(normalize(old_text)) + _MOST_ADDED
        if adds_a_word and overhangs and _weakest(old) > _SURE:
            return False  # a whole word beside a line that was surely read is other text
        return _weakest(new) > min(_weakest(old), _SURE) * _LEEWAY_FOR_MORE
    if new_text == old_text and sum(one.spaced for one in new) < sum(one.spaced for one in old):
        return False
    if len(new_text) < _LEAST_KEPT * len(old_text):
        return False
    doubt = [sum(1 - one.score for one in side) for side in (new, old)]
    return doubt[0] < doubt[1] - (_DOUBT_OF_AN_END if new_text in old_text else _DOUBT_THAT_COUNTS)


def _only_adds(new: str, old: str) -> bool:
    """Whether ``new`` is ``old`` with more at its ends, or with doubled letters or apostrophes."""
    return re.sub(r"(.)\1|['’]", r"\1", old) in re.sub(r"(.)\1|['’]", r"\1", new)

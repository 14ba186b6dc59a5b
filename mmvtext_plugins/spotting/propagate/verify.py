"""Deciding whether a standing line whose strokes have changed has become another line.

A false alarm is a change of strokes after which the line proves to be the same.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from rapidfuzz.distance import Indel

from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.ocr.models import Models, Reading
from mmvtext_plugins.spotting.line import Line
from mmvtext_plugins.spotting.reading import read_turned
from mmvtext_plugins.video.picture import Picture

# Two readings with a lower similarity are different texts, however gradual the change was.
_UNLIKE = 0.7
# A line that has a character with a lower confidence never reads the same twice.
_EVER_THE_SAME = 0.6
# Each false alarm multiplies the line's change threshold by this.
_THRESHOLD_GROWTH = 1.4
# After more false alarms than this, a line must wait before it is read again.
_FREE_FALSE_ALARMS = 2
# The first such wait, in seconds. It doubles with each further false alarm.
_FIRST_WAIT = 0.25
# The longest such wait, in seconds.
_LONGEST_WAIT = 8.0
# Until this many false alarms, a subtitle that has clearly lost a character does not wait.
_MOST_FOR_A_CUE = 10
# In seconds. Fine print is read only if it stays changed for this long, because most changes in it
# are a passing mouse pointer.
_FINE_PRINT_WAIT = 1.0


class Verdict(NamedTuple):
    """The result of verifying a line.

    Attributes:
        ended: Whether the line has ended.
        successor: The reading of the text that has replaced it, if that is known.
    """

    ended: bool
    successor: Reading | None = None


def verify(line: Line, picture: Picture, abrupt: bool, fine_print: bool, models: Models) -> Verdict:
    """Decide whether a standing line has ended after a change of its strokes.

    The line is read again if that is worth the cost. Otherwise its pixels alone decide.

    Args:
        line: The line. Its readings, change threshold and waiting time are updated.
        picture: The picture in which it changed.
        abrupt: Whether the change came from one frame to the next.
        fine_print: Whether the line is one of many small ones, as on a screen.
        models: The detector and the recogniser.

    Returns:
        Whether it has ended, and what has replaced it.
    """
    follower, settings = line.follower, line.follower.settings
    change, worth_reading = (
        follower.change,
        line.best.confidence >= settings.worth_verifying
        and (line.best.weakest > _EVER_THE_SAME or line.sudden_start),
    )
    if fine_print and not line.suspected:
        line.verify_from = max(line.verify_from, picture.time + _FINE_PRINT_WAIT)
    abrupt = line.suspected = abrupt or line.suspected
    if not (abrupt and worth_reading) and follower.is_alike(picture):
        follower.renew_strokes(picture)
        line.suspected = False
        return Verdict(False)
    # A subtitle that has plainly lost a character does not wait, since its cue would end late.
    plain = line.sudden_start and change.lost_at_worst > settings.gone and not fine_print
    waits = picture.time < line.verify_from and not (plain and line.false_alarms < _MOST_FOR_A_CUE)
    if not worth_reading or waits:
        line.suspected &= worth_reading
        ended = abrupt and change.lost > settings.replaced and not follower.is_alike(picture)
        # A subtitle may only have been coloured, so it does not end unread.
        if not (ended and worth_reading and line.sudden_start and not fine_print):
            return Verdict(ended)
    line.suspected = False
    reading = read_turned(models, picture.color, line.quad, line.turns)
    if _has_changed(line, reading, abrupt):
        return Verdict(True, reading if reading.confidence >= settings.sure else None)
    _note_false_alarm(line, picture.time)
    if line.reads_as(reading):
        line.add_reading(reading, line.quad, line.votes[0].whole)
        follower.anchor(picture)
    else:  # something passes in front of it, or behind
        follower.change_threshold = max(
            follower.change_threshold, _THRESHOLD_GROWTH * change.at_worst
        )
    return Verdict(False)


def _has_changed(line: Line, reading: Reading, abrupt: bool) -> bool:
    """Whether a reading shows another text. The strokes must agree, as it may be a misreading."""
    settings = line.follower.settings
    replaced = line.follower.change.lost_at_worst > settings.replaced
    sure = min(reading.weakest, line.best.weakest) > settings.sure
    if line.reads_as(reading):
        marks = reading.text[-1:], line.best.text[-1:]
        return abrupt and sure and len(set(marks)) > 1 and not any(map(str.isalnum, marks))
    likeness = Indel.normalized_similarity(normalize(reading.text), normalize(line.best.text))
    if line.best.weakest < _EVER_THE_SAME:
        return replaced and likeness < _UNLIKE
    hidden_in_part = normalize(reading.text) in normalize(line.best.text)
    return (abrupt and (sure or replaced)) or (
        replaced and (likeness < _UNLIKE or (sure and not hidden_in_part))
    )


def _note_false_alarm(line: Line, time: float) -> None:
    follower = line.follower
    follower.change_threshold = _THRESHOLD_GROWTH * max(
        follower.change_threshold, follower.change.at_worst / 2
    )
    line.false_alarms += 1
    doublings = line.false_alarms - _FREE_FALSE_ALARMS - 1
    if doublings >= 0:
        most = math.log2(_LONGEST_WAIT / _FIRST_WAIT)
        line.verify_from = time + _FIRST_WAIT * 2 ** min(doublings, most)

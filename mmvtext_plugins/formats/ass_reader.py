"""Reading the dialogue of ASS and SSA files.

pysubs2 parses the events once they are checked. By itself it ignores the ``Format`` line, fills in
missing fields, and passes over a line that it does not know.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Iterator, NamedTuple, Sequence

import pysubs2

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.limits import MAX_LINES_AT_ONCE, MAX_SUBTITLE_BYTES
from mmvtext_plugins.formats.ass import ORIGIN, ORIGIN_KEY, SUBTITLE_STYLE, VERTICAL_NAME
from mmvtext_plugins.formats.subtitle_markup import ass_text
from mmvtext_plugins.formats.subtitles import Subtitle, check_subtitle

_USUAL_FIELDS = "layer start end style name marginl marginr marginv effect text".split()
_UNSHOWN_EVENTS = ("comment", "picture", "sound", "movie", "command")
_SECTION = re.compile(r"\[([\w +]+)\]")
_TIME = re.compile(r"-?\d{1,2}:[0-5]?\d:[0-5]\d(?:\.\d{1,3})?")
_NUMBER = r"(-?\d{1,7}(?:\.\d+)?)"
_PLACE = re.compile(rf"\\(?:pos|move)\({_NUMBER},{_NUMBER}")
_FONT_SIZE = re.compile(rf"\\fs{_NUMBER}")
# The lines of one cue may appear or disappear up to this many seconds apart.
_MAX_SECONDS_APART = 0.15


class _Line(NamedTuple):
    """A positioned line in a file of ours.

    ``across`` is its coordinate from one row of text to the next, and ``along`` within a row.
    """

    start: float
    end: float
    text: str
    across: float
    along: float
    size: float


def read_ass(lines: Sequence[str]) -> list[Subtitle]:
    """Read ASS or SSA, without its comments and drawings.

    In a file that ``to_ass`` wrote, only the ``subtitle`` style counts, and lines that show
    together form one cue. In any other, each event is a cue.

    Args:
        lines: The file's lines.

    Returns:
        The cues.
    """
    rows = dict(_dialogue_rows(lines))
    events = pysubs2.SSAFile.from_string("\n".join(rows.values()), "ass").events
    cues = list(map(_subtitle, events))
    for number, cue in zip(rows, cues):
        with located(f"line {number}"):
            check_subtitle(cue)
    if f"{ORIGIN_KEY}: {ORIGIN}" in map(str.strip, lines):
        ours = [_positioned_line(event) for event in events if event.style == SUBTITLE_STYLE]
        return list(_cues([line for line in ours if line.text and line.start < line.end]))
    # An outline or a glow is made by drawing the same text on several layers.
    return list(dict.fromkeys(cues))


def _dialogue_rows(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield each event's line number, and the event with its fields in the usual order."""
    names, section, has_events = _USUAL_FIELDS, "", False
    for number, line in enumerate(map(str.strip, lines), 1):
        heading = _SECTION.fullmatch(line)
        kind, _, rest = line.partition(":")
        kind = kind.strip().lower()
        if heading:
            section = heading[1].lower()
            has_events |= section == "events"
        elif kind == "dialogue":
            with located(f"line {number}"):
                yield number, _in_usual_order(rest, names)
        elif section != "events" or not line or line[0] in ";!" or kind in _UNSHOWN_EVENTS:
            continue
        elif kind == "format":
            names = [name.strip() for name in rest.lower().split(",")]
            if names[-1] != "text" or not {"start", "end"} <= set(names):
                raise InputError(f"line {number}: the format needs Start, End and, last, Text")
        else:
            raise InputError(f"line {number}: expected Dialogue: or Comment:, not {line!r:.60}")
    if not has_events:
        raise InputError("has no [Events] section")


def _in_usual_order(row: str, names: Sequence[str]) -> str:
    values = [value.strip() for value in row.split(",", len(names) - 1)]
    if len(values) < len(names):
        raise InputError(f"has {len(values)} fields, where the format has {len(names)}")
    fields = dict(zip(names, values))
    for time in fields["start"], fields["end"]:
        if not _TIME.fullmatch(time):
            raise InputError(f"expected a time such as 0:00:01.50, not {time!r:.40}")
    return "Dialogue: 0,{start},{end},{style},{name},0,0,0,,{text}".format_map(
        defaultdict(str, fields)
    )


def _subtitle(event: pysubs2.SSAEvent) -> Subtitle:
    return Subtitle(event.start / 1000, event.end / 1000, ass_text(event.text))


def _positioned_line(event: pysubs2.SSAEvent) -> _Line:
    place, font_size = _PLACE.search(event.text), _FONT_SIZE.search(event.text)
    x, y = map(float, place.groups()) if place else (0.0, 0.0)
    size = float(font_size[1]) if font_size else 0.0
    start, end, text = _subtitle(event)
    if event.name == VERTICAL_NAME:  # columns are read from the right
        return _Line(start, end, ass_text(event.text.replace(r"\N", "")), -x, y, size)
    return _Line(start, end, text, y, x, size)


def _cues(lines: Sequence[_Line]) -> Iterator[Subtitle]:
    """Yield one cue for each interval in which the same lines are shown."""
    changes: dict[float, set[int]] = defaultdict(set)
    for index, line in enumerate(lines):
        changes[line.start].add(index)
        changes[line.end].add(index)
    showing: set[int] = set()
    reported: set[int] = set()
    start, characters = 0.0, 0
    for time, changed in sorted(changes.items()):
        # A brief interval belongs to the next one, unless a line would be lost with it.
        is_cue = showing and (time - start >= _MAX_SECONDS_APART or (showing & changed) - reported)
        if is_cue:
            text = _in_reading_order([lines[index] for index in sorted(showing)])
            # A line is repeated in every cue that it lasts through, so cues can outgrow the file.
            characters += len(text)
            if characters > MAX_SUBTITLE_BYTES:
                raise InputError(
                    f"at {time} s: the cues pass the limit of {MAX_SUBTITLE_BYTES:,} characters"
                )
            yield Subtitle(start, time, text)
            reported |= showing
        if is_cue or showing <= changed:
            start = time
        showing ^= changed
        if len(showing) > MAX_LINES_AT_ONCE:
            raise InputError(f"at {time} s: shows more than the limit of {MAX_LINES_AT_ONCE} lines")


def _in_reading_order(lines: Sequence[_Line]) -> str:
    rows: list[list[_Line]] = []
    for line in sorted(lines, key=lambda line: line.across):
        if rows and line.across - rows[-1][0].across < line.size / 2:
            rows[-1].append(line)
        else:
            rows.append([line])
    ordered = (sorted(row, key=lambda line: line.along) for row in rows)
    return "\n".join(" ".join(line.text for line in row) for row in ordered)

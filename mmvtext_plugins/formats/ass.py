"""Writing Advanced SubStation Alpha (ASS), with each line of text in its place in the picture."""

from __future__ import annotations

import re
import unicodedata
from typing import Iterable, NamedTuple

import pysubs2

from mmvtext_plugins.formats.subtitle_markup import WORD_JOINER
from mmvtext_plugins.formats.subtitles import milliseconds

SUBTITLE_STYLE = "subtitle"
_COLOUR_OF_STYLE = {
    SUBTITLE_STYLE: (255, 255, 255),
    "title": (255, 224, 102),
    "watermark": (192, 192, 192),
    "clock": (153, 255, 153),
    "ticker": (153, 221, 255),
}
STYLES = tuple(_COLOUR_OF_STYLE)
# These mark our files and their vertical text for our reader. Subtitle editors keep both.
ORIGIN_KEY, ORIGIN = "Original Script", "mmvtext"
VERTICAL_NAME = "vertical"

# A font's size includes room for accents and descenders, which a tight box mostly lacks.
_FONT_SIZE_PER_HEIGHT = 1.2
# For events that someone adds in an editor, since ours each have their own size and place.
_LINES_PER_PICTURE = 18


class AssEvent(NamedTuple):
    """One line of text, laid over a video.

    Attributes:
        start: When its first frame appears, in seconds.
        end: When the frame after its last appears.
        text: Plain text.
        style: Its role, one of ``STYLES``.
        x: Its centre at ``start``, in pixels from the left.
        y: The same, from the top.
        height: Of its characters, in pixels. For vertical text, that is the column's width.
        moves_to: Its centre at ``end``, if it moves.
        vertical: Whether it is one column of upright characters.
    """

    start: float
    end: float
    text: str
    style: str
    x: float
    y: float
    height: float
    moves_to: tuple[float, float] | None = None
    vertical: bool = False


def to_ass(events: Iterable[AssEvent], size: tuple[int, int]) -> str:
    """Write lines of text as an ASS file with one style for each role.

    Args:
        events: The lines, in any order.
        size: The video's width and height in pixels.

    Returns:
        The file's text.
    """
    width, height = size
    script = pysubs2.SSAFile()
    script.info = {
        ORIGIN_KEY: ORIGIN,
        "PlayResX": str(width),
        "PlayResY": str(height),
        "WrapStyle": "2",  # a line is never wrapped, even where it runs out of the picture
        "ScaledBorderAndShadow": "yes",
    }
    font_size = max(round(min(size) / _LINES_PER_PICTURE), 1)
    script.styles = {
        name: pysubs2.SSAStyle(
            fontsize=font_size,
            primarycolor=pysubs2.Color(*colour),
            outline=round(font_size / 20, 1),
            shadow=0,
        )
        for name, colour in _COLOUR_OF_STYLE.items()
    }
    script.events = [_dialogue(event) for event in sorted(events, key=lambda event: event.start)]
    return str(script.to_string("ass"))


def _dialogue(event: AssEvent) -> pysubs2.SSAEvent:
    if event.style not in STYLES:
        raise ValueError(f"the style is one of {', '.join(STYLES)}, not {event.style!r}")
    start, end = _just_before(event.start), _just_before(event.end)
    point = ",".join(str(round(value)) for value in (event.x, event.y, *(event.moves_to or ())))
    place = f"\\move({point})" if event.moves_to else f"\\pos({point})"
    # In a column, the font's size is also the step from one character to the next.
    font_size = max(round(event.height * (1 if event.vertical else _FONT_SIZE_PER_HEIGHT)), 1)
    lines = _characters(event.text) if event.vertical else event.text.splitlines()
    return pysubs2.SSAEvent(
        start=start,
        end=max(end, start + 10),
        style=event.style,
        name=VERTICAL_NAME if event.vertical else "",
        text=f"{{\\an5{place}\\fs{font_size}}}" + r"\N".join(map(_escaped, lines)),
    )


def _just_before(seconds: float) -> int:
    """Return a whole centisecond between a frame's time and the previous frame's, in ms.

    It is never the time itself, since FFmpeg may take a frame at 4.100 s for one at 4.099 s.
    """
    return max(milliseconds(seconds) - 1, 0) // 10 * 10


def _characters(text: str) -> list[str]:
    """Split vertical text into one character per row.

    Stacked characters work in every player, which a font that is turned by ``@`` does not.
    """
    rows: list[str] = []
    for char in " ".join(text.splitlines()):
        if rows and unicodedata.category(char).startswith("M"):
            rows[-1] += char
        else:
            rows.append(char)
    return rows


def _escaped(line: str) -> str:
    """Escape braces and backslashes. ASS has no escape for a backslash, so a joiner follows it."""
    if line == " ":
        return r"\h"  # players give a row of plain space half the height
    return re.sub("[{}]", r"\\\g<0>", line.replace("\\", "\\" + WORD_JOINER))

"""Reading SubRip and WebVTT, whose cues are blocks of a line of times and then text.

The blocks are found here, and only their times are left to pysubs2. Its own search takes a damaged
line of times, a WebVTT note or a cue's name for the previous cue's text, and says nothing.
"""

from __future__ import annotations

import re
from typing import Callable, Iterator, NamedTuple, Sequence

from pysubs2.time import timestamp_to_ms

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.formats.subtitle_markup import srt_text, vtt_text
from mmvtext_plugins.formats.subtitles import Subtitle, check_subtitle

_TIME = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,3}))?"
# A position or WebVTT's settings may follow.
TIMES = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s(?!.*-->).*)?")
_MEANT_AS_TIMES = re.compile(r"-?\d+[:：.]\d.*-->|.*-->\s*\d+:\d")
_STARTS_WITH_TIME = re.compile(r"\d+:\d+:\d+[.,]\d")
_NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")


class _Line(NamedTuple):
    """A line that is not blank. ``times`` holds the fields of a line of times."""

    number: int
    text: str
    opens_block: bool
    times: tuple[str, ...] | None


def read_srt(lines: Sequence[str]) -> list[Subtitle]:
    """Read SubRip. As in players, numbers are optional and a cue may hold blank lines.

    Args:
        lines: The file's lines.

    Returns:
        The cues in file order.
    """
    blocks: list[list[_Line]] = []
    for line, following in _with_following(lines):
        is_number = line.text.isdecimal()
        if line.times:
            blocks.append([line])
        elif is_number and following.times and (line.opens_block or not following.opens_block):
            continue
        elif is_number and line.opens_block and (not blocks or len(blocks[-1]) > 1):
            raise _expected_times(following, ",")
        elif not blocks or _is_damaged_times(line):
            raise _expected_times(line, ",")
        else:
            blocks[-1].append(line)
    return [_subtitle(block, srt_text) for block in blocks]


def read_vtt(lines: Sequence[str]) -> list[Subtitle]:
    """Read WebVTT, passing over its header, notes, styles, regions and the names of cues.

    Args:
        lines: The file's lines.

    Returns:
        The cues in file order.
    """
    blocks: list[list[_Line]] = []
    is_passed_over = False
    for line, following in _with_following(lines):
        if line.opens_block:
            is_passed_over = bool(_NOT_A_CUE.match(line.text))
        may_be_name = line.opens_block and not following.opens_block
        if line.times:
            blocks.append([line])
            is_passed_over = False
        elif is_passed_over or (may_be_name and following.times):
            continue
        elif _is_damaged_times(line):
            raise _expected_times(line, ".")
        # YouTube starts a cue's text with a line of one space.
        elif not blocks or (line.opens_block and len(blocks[-1]) > 1):
            is_name = may_be_name and _is_damaged_times(following)
            raise _expected_times(following if is_name else line, ".")
        else:
            blocks[-1].append(line)
    return [_subtitle(block, vtt_text) for block in blocks]


def _with_following(lines: Sequence[str]) -> Iterator[tuple[_Line, _Line]]:
    """Pair each line that is not blank with the next. An empty line stands for the file's end."""
    filled: list[_Line] = []
    for number, text in enumerate(map(str.strip, lines), 1):
        if text:
            times = TIMES.fullmatch(text)
            opens_block = not filled or filled[-1].number < number - 1
            filled.append(_Line(number, text, opens_block, times.groups("0") if times else None))
    return zip(filled, [*filled[1:], _Line(len(lines), "", True, None)])


def _is_damaged_times(line: _Line) -> bool:
    return bool(
        _MEANT_AS_TIMES.match(line.text)
        or (line.opens_block and _STARTS_WITH_TIME.match(line.text))
    )


def _expected_times(line: _Line, decimal_mark: str) -> InputError:
    example = f"00:00:01{decimal_mark}000 --> 00:00:02{decimal_mark}500"
    found = f"{line.text!r:.60}" if line.text else "the end of the file"
    return InputError(f"line {line.number}: expected times such as {example}, not {found}")


def _subtitle(block: list[_Line], plain_text: Callable[[str], str]) -> Subtitle:
    head, *body = block
    assert head.times
    start, end = (timestamp_to_ms(fields) / 1000 for fields in (head.times[:4], head.times[4:]))
    text = "\n".join(line.text for line in body)
    with located(f"line {head.number}"):
        check_subtitle(Subtitle(start, end, text))
    return Subtitle(start, end, plain_text(text))

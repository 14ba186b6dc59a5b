"""The types of subtitle cues, and the writers of SubRip and WebVTT."""

from __future__ import annotations

import html
import re
from typing import Iterable, NamedTuple

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.limits import MAX_TEXT_LENGTH
from mmvtext_plugins.formats.subtitle_markup import WORD_JOINER

# Of several files for one video, the earliest here is read.
SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")

# SubRip has no escapes. An invisible word joiner keeps a tag or an arrow from being taken for one.
SRT_MARKUP = re.compile(
    r"<(?=\s*[/!a-zA-Z]|[^>]*>)|\{(?=[\\{]|\w:)|--(?=>)|\\(?=[Nnh{}])|&(?=#?\w+;)"
)
# FFmpeg and libass hide whatever is in braces, joiner or not, unless a backslash comes first.
OPENING_BRACE = re.compile(r"\{(?=[^}]*\})")


class Cue(NamedTuple):
    """A subtitle that was found in a video.

    Attributes:
        first: The index of its first frame, from 0.
        last: The index of its last frame.
        start: When it appears, in seconds.
        end: When it disappears, in seconds.
        text: Its lines, as plain text.
        doubtful: Whether a person should check it.
    """

    first: int
    last: int
    start: float
    end: float
    text: str
    doubtful: bool = False


class Subtitle(NamedTuple):
    """A cue as a file gives it: times in seconds, and plain text."""

    start: float
    end: float
    text: str


def check_subtitle(cue: Subtitle) -> None:
    """Raise an InputError if a cue that was read runs backwards or is too long."""
    if cue.end < cue.start:
        raise InputError(f"the cue ends at {cue.end} s, before its start at {cue.start} s")
    if len(cue.text) > MAX_TEXT_LENGTH:
        raise InputError(f"the cue is longer than the limit of {MAX_TEXT_LENGTH:,} characters")


def milliseconds(seconds: float) -> int:
    """Convert ``seconds`` to milliseconds, rounded down so that a cue shows on its first frame."""
    return int(seconds * 1000 + 1e-3)


def clock(seconds: float, decimal_mark: str = ",") -> str:
    """Format ``seconds`` as a timestamp such as ``00:01:02,500``, with ``decimal_mark``."""
    whole, fraction = divmod(milliseconds(seconds), 1000)
    hours, minutes = divmod(whole // 60, 60)
    return f"{hours:02}:{minutes:02}:{whole % 60:02}{decimal_mark}{fraction:03}"


def _span(cue: Cue, decimal_mark: str) -> str:
    return f"{clock(cue.start, decimal_mark)} --> {clock(cue.end, decimal_mark)}"


def _lines(cue: Cue) -> str:
    return "\n".join(line for line in cue.text.splitlines() if line.strip())


def _without_srt_markup(text: str) -> str:
    return OPENING_BRACE.sub(r"\\{", SRT_MARKUP.sub(rf"\g<0>{WORD_JOINER}", text))


def _without_vtt_markup(text: str) -> str:
    # Files converted from SubRip keep tags such as {\an8}, so readers drop them here too.
    return html.escape(text, quote=False).replace("{\\", "{" + WORD_JOINER + "\\")


def to_srt(cues: Iterable[Cue]) -> str:
    """Write cues as SubRip.

    Args:
        cues: In order. No part of their text is taken for markup.

    Returns:
        The file's text, which is empty if there are no cues.
    """
    return "".join(
        f"{number}\n{_span(cue, ',')}\n{_without_srt_markup(_lines(cue))}\n\n"
        for number, cue in enumerate(cues, 1)
    )


def to_vtt(cues: Iterable[Cue]) -> str:
    """Write cues as WebVTT.

    Args:
        cues: In order. No part of their text is taken for markup.

    Returns:
        The file's text.
    """
    blocks = (f"{_span(cue, '.')}\n{_without_vtt_markup(_lines(cue))}\n\n" for cue in cues)
    return "WEBVTT\n\n" + "".join(blocks)

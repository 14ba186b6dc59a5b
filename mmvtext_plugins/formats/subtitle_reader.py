"""Reading a subtitle file in whichever format and encoding it has."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.limits import MAX_SUBTITLE_BYTES, MAX_SUBTITLE_LINES, MAX_TEXT_LENGTH
from mmvtext_plugins.formats.ass_reader import read_ass
from mmvtext_plugins.formats.sources import Source, decode
from mmvtext_plugins.formats.subtitle_blocks import TIMES, read_srt, read_vtt
from mmvtext_plugins.formats.subtitle_markup import tidy
from mmvtext_plugins.formats.subtitles import Subtitle
from mmvtext_plugins.runtime.files import PathLike

# UTF-32's marks come first, since one of them starts with UTF-16's.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
_ASS_HEADINGS = ("[script info]", "[v4+ styles]", "[v4 styles]", "[events]")


def read_subtitles(file: PathLike | Source, encoding: str | None = None) -> list[Subtitle]:
    """Read SubRip, WebVTT, ASS or SSA. The content says which, whatever the file's suffix.

    Args:
        file: The file.
        encoding: For a file that is not UTF-8 and has no byte order mark.

    Returns:
        The cues that show some text for some time, in order of their starts.

    Raises:
        InputError: The file is damaged or too large.
    """
    source = file if isinstance(file, Source) else Source.of(Path(file))
    with located(source):
        lines = _lines(source, encoding)
        first = next((line.strip() for line in lines if line.strip()[:1] not in ("", ";")), "")
        if first.lower() in _ASS_HEADINGS:
            cues = read_ass(lines)
        else:
            is_vtt = first.startswith("WEBVTT") or source.suffix == ".vtt"
            cues = read_vtt(lines) if is_vtt else read_srt(lines)
    shown = (cue for cue in cues if cue.text and cue.start < cue.end)
    return sorted(shown, key=lambda cue: cue.start)


def read_untimed_lines(source: Source, encoding: str | None = None) -> list[str] | None:
    """Read a text file that lists a video's subtitles in order, without times.

    Args:
        source: The file.
        encoding: For a file that is not UTF-8 and has no byte order mark.

    Returns:
        The lines that are not blank, or None if the file has times after all.
    """
    with located(source):
        lines = [line.strip() for line in _lines(source, encoding)]
        if any(TIMES.fullmatch(line) or line.lower() in _ASS_HEADINGS for line in lines):
            return None
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_TEXT_LENGTH:
                raise InputError(
                    f"line {number}: is longer than the limit of {MAX_TEXT_LENGTH:,} characters"
                )
    return list(filter(None, map(tidy, lines)))


def _lines(source: Source, encoding: str | None) -> list[str]:
    if source.size > MAX_SUBTITLE_BYTES:
        raise InputError(
            f"is larger than the limit of {MAX_SUBTITLE_BYTES >> 20} MiB for subtitles"
        )
    data = source.read()
    marked = next(
        (name for name, marks in _BYTE_ORDER_MARKS.items() if data.startswith(marks)), None
    )
    # Joined files have a mark in the middle, DOS ends a file with Ctrl-Z, and CRLF that was
    # converted twice has two CRs.
    text = decode(data, marked or encoding).replace("\ufeff", "").rstrip("\x1a")
    lines = re.split(r"\r{0,2}\n|\r", text, maxsplit=MAX_SUBTITLE_LINES)
    if len(lines) > MAX_SUBTITLE_LINES:
        raise InputError(f"has more than the limit of {MAX_SUBTITLE_LINES:,} lines for subtitles")
    for number, line in enumerate(lines, 1):
        if "\0" in line:
            raise InputError(
                f"line {number}: holds a NUL, so it is damaged or not text. If it is UTF-16, "
                "name that with --encoding utf-16-le or utf-16-be"
            )
    return lines

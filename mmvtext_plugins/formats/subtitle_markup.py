"""Removing the tags and escapes of subtitle formats, to get the text that a player shows."""

from __future__ import annotations

import html
import re
from typing import Match

# Our writers put this inside text that would otherwise be taken for markup.
WORD_JOINER = "\u2060"

_ESCAPES = {r"\{": "{", r"\}": "}", r"\N": "\n", r"\n": " ", r"\h": " "}
_OVERRIDE = r"\{\\[^{}]*\}"
_ENTITY = r"&#?\w{1,32};"
# Ruby is a reading aid above the line, and no part of it.
_RUBY = r"<r[tp]\b[^<>]*>[^<]*"
_SRT_MARKUP = re.compile(
    rf"\\[{{Nh]|{_OVERRIDE}|\{{[a-zA-Z]:[^{{}}]*\}}|{_ENTITY}|{_RUBY}"
    r"|</?[a-zA-Z][^<>]*>|< */? ?[biusBIUS] *>"
)
_VTT_MARKUP = re.compile(rf"{_OVERRIDE}|{_ENTITY}|{_RUBY}|</?[a-zA-Z0-9][^<>]*>")
_LINE_BREAK_TAG = re.compile(r"<br\b", re.IGNORECASE)
_ASS_MARKUP = re.compile(r"(\\[{}Nnh]|\{[^{}]*\})")
_DRAWING_SCALE = re.compile(r"\\p(\d+)")
# Joiners, byte order marks and direction marks leave nothing in the picture to read.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_SPACES = re.compile("[ \t\xa0]+")


def srt_text(marked_up: str) -> str:
    """Return a SubRip cue's text, without HTML's tags or those that it borrows from ASS."""
    return tidy(_SRT_MARKUP.sub(_shown, marked_up))


def vtt_text(marked_up: str) -> str:
    """Return a WebVTT cue's text, without tags and with its entities decoded."""
    return tidy(_VTT_MARKUP.sub(_shown, marked_up))


def ass_text(marked_up: str) -> str:
    """Return an ASS event's text, without overrides, comments in braces and drawings."""
    shown, is_drawing = [], False
    for index, part in enumerate(_ASS_MARKUP.split(marked_up)):
        if index % 2 and part.startswith("{"):
            for scale in _DRAWING_SCALE.findall(part):
                is_drawing = bool(scale.strip("0"))
        elif not is_drawing:
            shown.append(_ESCAPES.get(part, part))
    return tidy("".join(shown))


def tidy(text: str) -> str:
    """Remove invisible marks, empty lines, and doubled or outer spaces from ``text``."""
    lines = _SPACES.sub(" ", _INVISIBLE.sub("", text)).splitlines()
    return "\n".join(filter(None, map(str.strip, lines)))


def _shown(markup: Match[str]) -> str:
    if markup[0].startswith("&"):
        return html.unescape(markup[0])
    return "\n" if _LINE_BREAK_TAG.match(markup[0]) else _ESCAPES.get(markup[0], "")

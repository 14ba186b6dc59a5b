"""Rules for transcriptions and tags: unreadable marks, normalisation, script and category."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

CAPTION, SCENE = "caption", "scene"
CHINESE, ALPHANUMERIC = "Chinese", "alphanumeric"

_UNREADABLE_MARKS = frozenset(
    ["###", "#1", "#nuii", "*", "???", "#don't care#", "#unreadable#", "##dont#care##"]
)
_CATEGORIES = {
    "caption": CAPTION,
    "captiontext": CAPTION,
    "title": CAPTION,
    "titletext": CAPTION,
    "前景文字": CAPTION,
    "scene": SCENE,
    "scenetext": SCENE,
    "背景文字": SCENE,
}
# Chinese characters and Japanese kana, each as the inside of a regular expression's brackets.
HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3040-\u30ff"
_HAN = re.compile(f"[{HAN}]")


def is_unreadable(text: str) -> bool:
    """Whether ``text`` is a mark, such as ``###``, that a dataset puts on unreadable text."""
    return text.strip().lower() in _UNREADABLE_MARKS


@lru_cache(maxsize=1 << 14)
def normalize(text: str) -> str:
    """Normalise ``text`` for comparison: apply NFKC, fold case, and drop all punctuation.

    Only letters, combining marks and digits are kept. A text that has none of them is returned as
    it is.
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LMN") or text


def has_chinese(text: str) -> bool:
    """Whether ``text`` contains a Chinese character."""
    return _HAN.search(text) is not None


def is_wide(character: str) -> bool:
    """Whether ``character`` is full-width, as Chinese characters and their punctuation are."""
    return unicodedata.east_asian_width(character) in "WF"


def is_right_to_left(text: str) -> bool:
    """Whether most letters of ``text`` are in a right-to-left script, such as Arabic or Hebrew."""
    directions = [unicodedata.bidirectional(character) for character in text]
    return directions.count("R") + directions.count("AL") > directions.count("L")


def language_of(text: str) -> str | None:
    """Return BOVText's language tag for ``text``, or None if the text is blank."""
    if not text.strip():
        return None
    return CHINESE if has_chinese(text) else ALPHANUMERIC


def category_of(tag: str) -> str | None:
    """Map any dataset's ``tag`` to ``caption``, ``scene`` or None. A title counts as a caption."""
    return _CATEGORIES.get(normalize(tag))

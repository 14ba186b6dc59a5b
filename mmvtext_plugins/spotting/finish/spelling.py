"""Correcting look-alike characters, such as I, l and 1, from the words that they are in."""

from __future__ import annotations

import re
from typing import Sequence

from mmvtext_plugins.core.text import HAN, KANA, has_chinese

# In many fonts I, l and 1 are the same stroke. These patterns match no real word, so they are
# always corrected.
_ALWAYS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<![\w'’/.-])(?<!\d )[l|](?=['’](?:m|ll?|ve|d)\b|\.\.|[ ,?!](?!['’])|$)", "I"),
        (
            r"(?<![\w'’/.-])(?:l|1(?=t['’]))"
            r"(?=(?:t|ts|f|n|s|sn)(?:['’][a-z]+)?(?![\w/-]|\.\w))(?!s -)",
            "I",
        ),
        (r"(?<![\w'’/.-])l(?=[cdfgmnprstv][a-z]{2}|ls?\b|ll[a-z])", "I"),
        (r"(?<=\b[A-Z][ABD-Z])l(?=[A-Z]*\b)|(?<=\b[A-Z])l(?=[A-Z]+\b)|\bl(?=[A-Z]{2,}\b)", "I"),
        (r"(?<=[A-Z]{3})l(?=[A-Z]*\b)", "I"),
        (r"(?<=[a-z][aeiou])II\b|(?<=\b[a-z])II\b|(?<=['’])(?:II|Il|lI)\b", "ll"),
        (r"\b((?i:I|you|we|he|she|they|it|that)['’])l\b", r"\1ll"),
        (r"\b((?i:you|they|that))ll?\b", r"\1'll"),
        (r"(?<=\d)[lI](?=\d)", "1"),
    )
]
# These patterns may be right as they are. Each is corrected only below the confidence given with
# it.
_IF_UNSURE = [
    (re.compile(pattern), replacement, sure)
    for pattern, replacement, sure in (
        (r"(?<=[a-z'’] A)l\b(?! [A-Z])", "I", 0.999),
        (r"(?<=^A)l(?= (?:is|can|will|has|was|tools?|models?)\b)", "I", 0.999),
        (r"(?:^|(?<=[.!?] ))l(?=[a-z]+ .*[.!?]$)", "I", 0.95),
        (r"(?<=[a-z])I(?=[a-z]*\b)", "l", 0.95),
        (rf"(?<=[{KANA}])一(?!\w)|(?<=[ァ-ヶ])一(?=[ァ-ヶ])", "ー", 0.95),
    )
]
_FULL_WIDTH = dict(zip("(),?!:;", "（），？！：；"))
_CHINESE = HAN + KANA
_SPACE_AT_A_MARK = re.compile(r"(?<=[，。？！：；、）]) | (?=[，。？！：；、（）…])")
_BESIDE_CHINESE = re.compile(rf"(?<=[{_CHINESE}])[),?!:;]|\((?=[{_CHINESE}])")
_AI_IN_CHINESE = re.compile(rf"(?<![A-Za-z])Al(?= ?[{_CHINESE}])|(?<=[{_CHINESE}])Al(?![A-Za-z])")


def fix_spelling(text: str, scores: Sequence[float] = ()) -> str:
    """Correct I, l and 1 from their context, and make Chinese punctuation full-width.

    Args:
        text: The text that was read.
        scores: The recogniser's confidence in each character other than a space, if that is known.

    Returns:
        The corrected text.
    """
    if len(scores) == len(text.replace(" ", "")):
        for pattern, replacement, sure in _IF_UNSURE:
            for match in pattern.finditer(text):
                at = match.start()
                if scores[at - text.count(" ", 0, at)] < sure:
                    text = text[:at] + replacement + text[at + 1 :]
    for pattern, replacement in _ALWAYS:
        text = pattern.sub(replacement, text)
    text = _AI_IN_CHINESE.sub("AI", text)
    text = _BESIDE_CHINESE.sub(lambda match: _FULL_WIDTH[match[0]], text)
    # A full-width mark is half blank, which the recogniser takes for a space.
    return _SPACE_AT_A_MARK.sub("", text) if has_chinese(text) else text

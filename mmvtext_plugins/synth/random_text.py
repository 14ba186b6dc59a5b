"""Random text that may use every character of a dictionary."""

from __future__ import annotations

import string
from typing import Sequence

import numpy as np

from mmvtext_plugins.core.text import has_chinese

# Common letters more than once, so that words have about the look of English.
_LETTERS = string.ascii_lowercase + "eeeetttaaooiinnsshrdl"


class RandomText:
    """A generator of random Chinese lines, and of lines whose words look like English.

    Args:
        characters: The dictionary. The text uses no other characters.
    """

    def __init__(self, characters: Sequence[str]) -> None:
        self._known = set(characters)
        self._han = [character for character in characters if has_chinese(character)]
        self._marks = [character for character in characters if not character.isalnum()]
        # Digits above all, and whatever else the dictionary has, such as another alphabet.
        others = [c for c in characters if c.isalnum() and not has_chinese(c)]
        self._others = others + 10 * [c for c in others if c in string.digits] or characters
        self.has_chinese = bool(self._han)

    def __call__(self, rng: np.random.Generator, length: int, chinese: bool) -> str:
        """Make a line of at most ``length`` characters, in Chinese if ``chinese`` is true."""

        def some(options: Sequence[str], count: int) -> str:
            return "".join(options[at] for at in rng.integers(len(options), size=count))

        text = ""
        while len(text) < length:
            size, kind = int(rng.integers(1, 9)), rng.random()
            if kind < 0.12 and not chinese:
                text += some(self._others, size)
            elif chinese:
                text += some(self._han, size)
            else:
                word = some(_LETTERS, size)
                text += word.upper() if kind > 0.85 else word.title() if kind > 0.55 else word
            if self._marks and rng.random() < 0.2:
                text += some(self._marks, 1)
            text += " " * (not chinese)
        known = "".join(character for character in text if character in self._known)
        return " ".join(known[:length].split()) or some(self._others, length)

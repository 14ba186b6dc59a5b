"""Reading lexicons and character dictionaries, which have one entry per line."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple, Sequence

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.formats.naming import Named, pair_by_name, video_name
from mmvtext_plugins.formats.sources import Source, decode, list_sources


class _WordList(NamedTuple):
    name: str
    scenario: str


def read_lexicon(source: Source, encoding: str | None = None) -> list[str]:
    """Return the words or phrases in the file ``source``, read as UTF-8 or in ``encoding``."""
    with located(source):
        words = [line.strip() for line in decode(source.read(), encoding).splitlines()]
        if not any(words):
            raise InputError("holds no words")
    return [word for word in words if word]


def read_dictionary(path: Path) -> list[str]:
    """Return the characters of the dictionary at ``path``. A line of spaces means the space."""
    with located(path):
        lines = [line.strip() or line[:1] for line in decode(path.read_bytes()).splitlines()]
        for number, line in enumerate(lines, 1):
            if len(line) > 1:
                raise InputError(f"line {number}: expected one character, not {line!r:.40}")
        if not any(lines):
            raise InputError("holds no characters")
    return list(filter(None, lines))


def find_lexicons(path: Path, videos: Sequence[Named]) -> list[Source | None]:
    """Find the lexicon of each video.

    Args:
        path: One lexicon for all the videos, or a folder or zip with a ``<name>.txt`` for each.
        videos: The videos.

    Returns:
        The lexicon file of each video, in the same order.
    """
    sources = list_sources(path)
    if path.is_file() and path.suffix.lower() != ".zip":
        return [sources[0]] * len(videos)
    sources = [source for source in sources if source.suffix == ".txt"]
    stems = [re.sub("_voc$", "", source.relative.stem) for source in sources]  # as ICDAR names them
    pairing = pair_by_name(videos, [_WordList(video_name(stem), "") for stem in stems])
    for video, indices in zip(videos, pairing.results_of):
        if not indices:
            raise InputError(f"{path}: has no word list {video.name}.txt")
    return [sources[indices[-1]] for indices in pairing.results_of]

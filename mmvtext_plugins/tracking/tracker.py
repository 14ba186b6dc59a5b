"""The tracker: frame by frame with ``update``, and over the whole video with ``finish``."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any, Iterable

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.tracking.linking import Linker
from mmvtext_plugins.tracking.refining import refine
from mmvtext_plugins.tracking.tagging import with_tags
from mmvtext_plugins.tracking.voting import Lexicon, vote_tracks, with_commonest_text


@dataclass(frozen=True)
class Settings:
    """
    Attributes:
        memory: Frames for which an unseen track is kept. More bridges longer occlusions, and
            gives more chances of a wrong link.
        min_affinity: The least likeness, from 0 to 1, that links a box to a track. Higher
            breaks more tracks; lower joins more strangers.
        motion: Compare boxes with where a track is heading, given its own and the camera's
            motion. Otherwise the place is the quad IoU with its last box.
        second_pass: Split captions, fill gaps, drop doubtful tracks and vote by character.
            Otherwise boxes stay as they are, and a track's text is its commonest reading.
    """

    memory: int = 12
    min_affinity: float = 0.1
    motion: bool = True
    second_pass: bool = True


PRESETS = {
    "default": Settings(),
    "paper": Settings(memory=10, min_affinity=0.2, motion=False, second_pass=False),
}


class TextTracker:
    """Links text boxes into tracks by place and edit distance.

    Args:
        preset: ``default``, or ``paper`` for the MMVText paper's plain tracker.
        lexicon: Words that the video may hold. A track that reads nearly as one gets that word.
        settings: Any of :class:`Settings`, in place of the preset's.
    """

    def __init__(
        self, preset: str = "default", lexicon: Iterable[str] | None = None, **settings: Any
    ) -> None:
        if preset not in PRESETS:
            raise InputError(f"the tracker's preset is {' or '.join(PRESETS)}, not {preset!r}")
        known = [field.name for field in fields(Settings)]
        for name in settings.keys() - known:
            raise InputError(f"the tracker's settings are {', '.join(known)}, not {name!r}")
        if isinstance(lexicon, str):
            raise InputError("the lexicon is a list of words, not one string")
        self.settings = replace(PRESETS[preset], **settings)
        self.lexicon = Lexicon(lexicon) if lexicon else None
        self.reset()

    def reset(self) -> None:
        """Forget every track, before a new video."""
        self._linker = Linker(
            self.settings.memory, self.settings.min_affinity, self.settings.motion
        )

    def update(self, frame: int, rows: TextTable) -> np.ndarray:
        """The track id of each box in this frame. Frames ascend, and may be skipped."""
        return self._linker.link(frame, rows)

    def finish(self, linked: TextTable) -> TextTable:
        """The second pass over one video's linked boxes. It needs nothing that ``update`` holds."""
        if not len(linked):
            return linked
        if self.settings.second_pass:
            return with_tags(refine(linked, self.lexicon))
        if self.lexicon:
            return with_tags(linked.replace(text=vote_tracks(linked, self.lexicon)[0]))
        return with_tags(with_commonest_text(linked))

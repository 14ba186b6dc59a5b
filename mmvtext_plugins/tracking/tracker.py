"""The tracker: frame by frame with ``update``, and over the whole video with ``finish``."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Iterable

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.tracking.linking import Linker
from mmvtext_plugins.tracking.refining import refine
from mmvtext_plugins.tracking.settings import PRESETS, check_setting_names
from mmvtext_plugins.tracking.tagging import with_tags
from mmvtext_plugins.tracking.voting import Lexicon, vote_tracks, with_commonest_text


class TextTracker:
    """A tracker that links text boxes by position, edit distance and any embeddings.

    Args:
        preset: ``default``, or ``paper`` for the MMVText paper's plain tracker.
        lexicon: Words that the video may contain. A track whose text is close to one gets that
            word.
        settings: Any fields of :class:`Settings`, which replace the preset's values.
    """

    def __init__(
        self, preset: str = "default", lexicon: Iterable[str] | None = None, **settings: Any
    ) -> None:
        if not isinstance(preset, str) or preset not in PRESETS:
            raise InputError(f"the tracker's preset is {' or '.join(PRESETS)}, not {preset!r}")
        check_setting_names(settings)
        if isinstance(lexicon, str):
            raise InputError("the lexicon is a list of words, not one string")
        self.settings = replace(PRESETS[preset], **settings)
        self.lexicon = Lexicon(lexicon) if lexicon else None
        self.reset()

    @property
    def needs_embeds(self) -> bool:
        """Whether embeddings are its only cue."""
        return not (self.settings.place_weight or self.settings.text_weight)

    def reset(self) -> None:
        """Forget every track, before a new video."""
        self._linker = Linker(self.settings)

    def update(self, frame: int, rows: TextTable) -> np.ndarray:
        """Link one frame's boxes to the tracks so far.

        Args:
            frame: The frame's index, from 0. Frames must come in order, and may be skipped.
            rows: The frame's boxes, with any readings, scores and embeddings.

        Returns:
            The track id of each box.
        """
        if rows.embeds is None and len(rows) and self.needs_embeds:
            raise InputError(
                f"frame {frame + 1}: the boxes have no embeddings, and the tracker's place_weight "
                "and text_weight are 0"
            )
        return self._linker.link(frame, rows)

    def finish(self, linked: TextTable) -> TextTable:
        """Run the second pass over one video. It does not depend on any state of ``update``.

        Args:
            linked: All the video's boxes, with the ids from ``update`` as their ``track``.

        Returns:
            The final tracks, each with one text, category and language.
        """
        if not len(linked):
            return linked
        if self.settings.second_pass:
            return with_tags(refine(linked, self.lexicon, self.settings))
        if self.lexicon:
            return with_tags(linked.replace(text=vote_tracks(linked, self.lexicon)[0]))
        return with_tags(with_commonest_text(linked))

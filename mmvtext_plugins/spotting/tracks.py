"""Finished tracks. Their quads go to a temporary file, so memory does not grow with the video."""

from __future__ import annotations

import tempfile
import weakref
from dataclasses import dataclass
from typing import Iterator

import numpy as np

from mmvtext_plugins.core.groups import expand_ranges
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import language_of

_FRAMES_AT_ONCE = 1000
_QUAD_BYTES = 8 * 4


@dataclass
class Track:
    """One line of text. Frames count from 0 and include both ends; times are seconds.

    Attributes:
        bounds: Left, top, right and bottom, halfway through, as shares of the picture.
        still: It stands level and does not move.
        sudden: It appeared or vanished from one frame to the next, within a shot.
        caption_evidence: The sum of the detector's votes for a caption; 0 if it gives none.
        subtitle: It is part of a cue.
    """

    first: int
    last: int
    text: str
    score: float
    category: str
    bounds: tuple[float, float, float, float]
    still: bool
    sudden: bool
    outlasts_cut: bool
    id: int = 0
    start: float = 0.0
    end: float = 0.0
    subtitle: bool = False
    caption_evidence: float = 0.0


class TrackStore:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: list[tuple[int, int]] = []

    def add(self, track: Track, path: np.ndarray) -> None:
        """``path`` has a quad for each frame, or one for them all."""
        self.tracks.append(track)
        self._places.append((self._file.seek(0, 2), len(path)))
        self._file.write(path.astype(np.float32).tobytes())

    def tables(self, frames: int) -> Iterator[TextTable]:
        """Every frame's rows, a stretch of frames at a time."""
        firsts, lasts = (
            np.array([(t.first, t.last) for t in self.tracks], np.int64).reshape(-1, 2).T
        )
        for start in range(0, frames, _FRAMES_AT_ONCE):
            stop = min(start + _FRAMES_AT_ONCE, frames)
            shown = np.flatnonzero((firsts < stop) & (lasts >= start))
            shown = shown[np.argsort([self.tracks[index].id for index in shown]).astype(int)]
            begin = np.maximum(firsts[shown], start)
            lengths = np.minimum(lasts[shown] + 1, stop) - begin
            owner, frame = expand_ranges(begin, lengths)
            tracks = [self.tracks[index] for index in shown]
            quads = [self._quads(*part) for part in zip(shown, begin - firsts[shown], lengths)]
            text = Strings.of([track.text for track in tracks])[owner]
            yield TextTable.of(
                np.concatenate([np.empty((0, 8)), *quads]).round(1),
                frame,
                track=np.array([track.id for track in tracks])[owner],
                score=np.array([track.score for track in tracks])[owner],
                text=text,
                category=Strings.of([track.category for track in tracks])[owner],
                language=text.map(language_of),
                labelled_frames=np.arange(start, stop),
            )

    def _quads(self, index: int, skipped: int, count: int) -> np.ndarray:
        offset, stored = self._places[index]
        self._file.seek(offset + skipped * _QUAD_BYTES * (stored > 1))
        quads = np.frombuffer(self._file.read(min(count, stored) * _QUAD_BYTES), np.float32)
        return np.broadcast_to(quads.reshape(-1, 8), (count, 8))

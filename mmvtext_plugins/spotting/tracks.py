"""Finished tracks, and the temporary files that hold them so that memory stays bounded."""

from __future__ import annotations

import tempfile
import weakref
from typing import Any, Iterator, List, Sequence, Tuple

import msgspec
import numpy as np

from mmvtext_plugins.core.geometry import upright_bounds, upright_quads
from mmvtext_plugins.core.groups import expand_ranges
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import SCENE, language_of
from mmvtext_plugins.core.words import parts_of_quads
from mmvtext_plugins.tracking.tagging import Evidence

SUBTITLE, TITLE, WATERMARK, CLOCK, TICKER = "subtitle", "title", "watermark", "clock", "ticker"
ROLES = SUBTITLE, TITLE, WATERMARK, CLOCK, TICKER, SCENE

_FRAMES_AT_ONCE = 1000
_QUAD_BYTES = 8 * 4


class Part(msgspec.Struct, array_like=True):
    """One word or phrase of a line.

    Attributes:
        text: Its text.
        span: Where it starts and stops, as shares of the line's length.
        score: The recogniser's mean confidence in its characters.
        plausibility: The estimated probability that its box and its text are both right.
        measures: The features from which ``plausibility`` was computed.
    """

    text: str
    span: Tuple[float, float]
    score: float
    plausibility: float
    measures: Tuple[float, ...] = ()


class Track(msgspec.Struct):
    """One line, phrase or word of text, through all the frames in which it shows.

    Attributes:
        first: The number of its first frame, counted from 0.
        last: The number of its last frame, which is included.
        start: The time at which it appears, in seconds.
        end: The time at which its last frame ends, in seconds.
        text: Its transcription.
        score: The recogniser's mean confidence in its characters.
        bounds: The left, top, right and bottom of its usual position, as fractions of the picture.
        weakest: The recogniser's confidence in the least certain character.
        travel: How far its centre moves from the first frame to the last, right and down, as
            fractions of the picture.
        category: ``caption`` for text that is laid over the picture, or ``scene`` for filmed text.
        role: ``subtitle``, ``title``, ``watermark``, ``clock``, ``ticker`` or ``scene``.
        id: Its track id, counted from 1 within the video.
        color: The blue, green and red of a standing line's strokes.
        evidence: The observations from which its category was decided.
        parts: The words or phrases that are reported in place of the whole line.
        tentative: Whether it is so doubtful that it is reported only if it proves to be a subtitle.
        unread: Whether it is clearly text that the recogniser cannot read. Such a line is counted,
            and is not reported.
        lacks_letters: Whether its words have gaps where the recogniser has skipped letters.
        quads: From :func:`mmvtext_plugins.iter_tracks`, an array of shape (frames, 4, 2), which is
            NaN where the track is hidden. Otherwise None: use ``Spotted.table``.
        stored_at: The byte offset of its line's quads in a ``TrackStore``.
        stored: The number of quads that are stored there.
        span: Where it starts and stops within its line, as shares of the line's length.
    """

    first: int
    last: int
    start: float
    end: float
    text: str
    score: float
    bounds: Tuple[float, float, float, float]
    weakest: float = 1.0
    travel: Tuple[float, float] = (0.0, 0.0)
    category: str = SCENE
    role: str = SCENE
    id: int = 0
    color: Tuple[float, ...] = (0.0, 0.0, 0.0)
    evidence: Evidence = Evidence()
    parts: List[Part] = []
    tentative: bool = False
    unread: bool = False
    lacks_letters: bool = False
    quads: Any = None
    stored_at: int = 0
    stored: int = 0
    span: Tuple[float, float] = (0.0, 1.0)

    @property
    def subtitle(self) -> bool:
        """Whether it is a subtitle, and so a part of a cue."""
        return self.role == SUBTITLE

    @property
    def language(self) -> str | None:
        """Its language tag: Chinese if it has Chinese, else alphanumeric. None if it is blank."""
        return language_of(self.text)

    def as_reported(self) -> list[Track]:
        """Return a track for each part, with consecutive ids, or a copy if there are no parts."""
        whole = Part(self.text, self.span, self.score, 1.0)
        return [
            msgspec.structs.replace(
                self,
                id=self.id and self.id + index,
                text=part.text,
                score=part.score,
                span=part.span,
                bounds=self._bounds_of(part),
                parts=[part] if self.parts else [],
            )
            for index, part in enumerate(self.parts or [whole])
        ]

    def _bounds_of(self, part: Part) -> tuple[float, ...]:
        box = upright_quads(np.array(self.bounds))
        return tuple(upright_bounds(parts_of_quads(box, np.array(part.span)))[0].tolist())


def quads_of_part(quads: np.ndarray, track: Track, count: int) -> np.ndarray:
    """Cut a track's quads out of the quads of its whole line.

    Args:
        quads: The line's quads: one per frame, or a single one for all its frames.
        track: The line itself, or one of its words or phrases.
        count: The number of frames.

    Returns:
        A read-only array of shape (count, 4, 2).
    """
    return np.broadcast_to(parts_of_quads(quads, np.array(track.span)), (count, 4, 2))


class TrackStore:
    """Keeps finished lines and their quads in temporary files."""

    def __init__(self) -> None:
        self._lines, self._quads = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._lines.close)
        weakref.finalize(self, self._quads.close)

    def add(self, line: Track, quads: np.ndarray) -> None:
        """Store a finished line.

        Args:
            line: The line's track. Its ``stored_at`` and ``stored`` are set.
            quads: One quad per frame, NaN where the line is hidden, or a single quad for all
                frames.
        """
        line.stored_at, line.stored = self._quads.seek(0, 2), len(quads)
        self._quads.write(quads.astype(np.float32).tobytes())
        self._lines.write(msgspec.json.encode(line, enc_hook=np.generic.item) + b"\n")

    def lines(self) -> list[Track]:
        """Return all the stored lines, in the order in which they were added."""
        self._lines.seek(0)
        return list(map(msgspec.json.Decoder(Track).decode, self._lines))

    def tables(self, tracks: Sequence[Track], frames: range) -> Iterator[TextTable]:
        """Expand tracks into tables with one row per box.

        Args:
            tracks: Stored lines, or their parts.
            frames: The frame numbers to cover.

        Yields:
            A table for each run of up to 1,000 frames.
        """
        firsts, lasts = np.array([(t.first, t.last) for t in tracks], np.int64).reshape(-1, 2).T
        for start in frames[::_FRAMES_AT_ONCE]:
            stop = min(start + _FRAMES_AT_ONCE, frames.stop)
            rows = np.flatnonzero((firsts < stop) & (lasts >= start))
            shown, begin = [tracks[row] for row in rows.tolist()], np.maximum(firsts[rows], start)
            lengths = np.minimum(lasts[rows] + 1, stop) - begin
            owner, frame = expand_ranges(begin, lengths)
            parts = map(self.quads, shown, begin - firsts[rows], lengths)
            quads = np.concatenate([np.empty((0, 4, 2)), *parts])
            present = ~np.isnan(quads[:, 0, 0])
            owner = owner[present]
            text = Strings.of([track.text for track in shown])[owner]
            yield TextTable.of(
                quads[present].round(1),
                frame[present],
                track=np.array([track.id for track in shown])[owner],
                score=np.array([track.score for track in shown])[owner],
                text=text,
                category=Strings.of([track.category for track in shown])[owner],
                role=Strings.of([track.role for track in shown])[owner],
                language=text.map(language_of),
                labelled_frames=np.arange(start, stop),
            )

    def quads(self, track: Track, skipped: int, count: int) -> np.ndarray:
        """Read a track's quads on consecutive frames.

        Args:
            track: A stored line, or one of its parts.
            skipped: How many of the track's first frames to leave out.
            count: The number of frames to read.

        Returns:
            An array of shape (count, 4, 2).
        """
        self._quads.seek(track.stored_at + skipped * _QUAD_BYTES * (track.stored > 1))
        stored = self._quads.read(min(count, track.stored) * _QUAD_BYTES)
        quads = np.frombuffer(stored, np.float32).reshape(-1, 4, 2).astype(np.float64)
        return quads_of_part(quads, track, count)

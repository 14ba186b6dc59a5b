"""Spotting one video, photograph or stream, from its source to its tracks and cues."""

from __future__ import annotations

import math
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Generator, Iterator

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.subtitles import Cue
from mmvtext_plugins.ocr.models import Models
from mmvtext_plugins.runtime.files import is_photo
from mmvtext_plugins.runtime.interrupts import on_interrupt
from mmvtext_plugins.runtime.parallel import progress
from mmvtext_plugins.spotting.engine import spot_lines
from mmvtext_plugins.spotting.options import Options
from mmvtext_plugins.spotting.photo import spot_photo
from mmvtext_plugins.spotting.settings import Settings
from mmvtext_plugins.spotting.subtitles.captions import Caption
from mmvtext_plugins.spotting.subtitles.cues import make_cues
from mmvtext_plugins.spotting.subtitles.roles import assign_roles
from mmvtext_plugins.spotting.tracks import Track, TrackStore, quads_of_part
from mmvtext_plugins.video.picture import Picture
from mmvtext_plugins.video.reader import read_image
from mmvtext_plugins.video.sources import Source, stem_of
from mmvtext_plugins.video.stream import VideoStream

# The role of a track in a stream is decided from this many lines before it.
_RECENT_LINES = 40


@dataclass
class Spotted:
    """The result of spotting one video: its text tracks and its subtitle cues.

    Attributes:
        video: The path of the video, or the name of a source that has none.
        frames: The number of the frame after the last that was read.
        size: The width and height of the upright frame.
        tracks: The tracks, in order of start time, or of end time for a stream in a batch.
        lines: The whole lines. They differ from ``tracks`` where those are words or phrases.
        subtitles: The subtitle lines from which the cues were made.
        cues: The subtitle cues, in order of start time.
        problem: A message if the file is damaged or the connection was lost, which says where.
        interrupted: Whether Ctrl-C ended the reading early.
        unreadable_lines: The number of subtitle lines that the recogniser clearly cannot read.
        subtitle_lines: The number of subtitle lines, including those.
    """

    video: Path
    frames: int
    size: tuple[int, int]
    tracks: list[Track]
    lines: list[Track]
    subtitles: list[Caption]
    cues: list[Cue]
    problem: str | None
    interrupted: bool
    _first_frame: int
    _store: TrackStore
    unreadable_lines: int = 0
    subtitle_lines: int = 0

    def tables(self) -> Iterator[TextTable]:
        """Return the rows of ``table()`` as a series of smaller tables, to save memory."""
        return self._store.tables(self.tracks, range(self._first_frame, self.frames))

    def table(self) -> TextTable:
        """Return a table with one row per box per frame, in the pixels of the upright frame."""
        return TextTable.concatenate(list(self.tables())).replace(name=self.video.stem)


class Spotting:
    """One run of the engine over one video, photograph or stream.

    Args:
        source: Anything that ``VideoStream`` reads.
        models: The detector and the recogniser.
        options: The user's options.
        fps: The frame rate of a source that has none.
        settings: Thresholds to use instead of those that go with ``options``.
    """

    def __init__(
        self,
        source: Source,
        models: Models,
        options: Options,
        fps: float | None = None,
        settings: Settings | None = None,
    ) -> None:
        self._stream = VideoStream(source, options.start, options.stop, fps)
        self._models, self._options, self._name = models, options, stem_of(source)
        self._settings = settings or Settings.of(
            options.every_frame, options.words, options.subtitles
        )
        self._frames, self._start = range(0), 0.0
        self._size, self._scale = np.zeros(2), np.ones(2)
        self._recent: deque[Track] = deque(maxlen=_RECENT_LINES)
        self._count = 0

    def run(self, on_track: Callable[[Track], None] | None = None) -> Spotted:
        """Spot the source to its end, or until Ctrl-C.

        Args:
            on_track: Called with each track soon after it ends. The track's role is provisional
                then.

        Returns:
            All the tracks and cues, with roles that are decided from the whole video.
        """
        store = TrackStore()
        with on_interrupt(self._stream.interrupt), closing(self._lines()) as found:
            for line, quads in found:
                for track in self._as_they_end(line, quads) if on_track else ():
                    on_track(track)  # type: ignore[misc]
                store.add(line, quads)
        lines = store.lines()
        subtitles = self._assign_roles(lines, self._stream.end - self._start)
        unreadable = [line.unread or line.lacks_letters for line in lines if line.subtitle]
        lines = [line for line in lines if self._is_wanted(line)]
        if not on_track:
            lines.sort(key=lambda line: (line.first, line.bounds[1], line.bounds[0]))
        tracks = [track for line in lines for track in line.as_reported()]
        for number, track in enumerate(tracks, 1):
            track.id = track.id or number
        width, height = np.rint(self._size * self._scale).astype(int).tolist()
        return Spotted(
            self._stream.path or Path(f"{self._name}.stream"),
            self._frames.stop,
            (width, height),
            tracks,
            lines,
            subtitles,
            make_cues(subtitles),
            self._stream.problem,
            self._stream.interrupted,
            self._frames.start,
            store,
            sum(unreadable),
            len(unreadable),
        )

    def tracks(self) -> Iterator[Track]:
        """Yield each track soon after it ends.

        After Ctrl-C or damage, the open tracks are yielded before the exception is raised.
        """
        with closing(self._lines()) as found:
            while True:
                with on_interrupt(self._stream.interrupt):
                    line_and_quads = next(found, None)
                if line_and_quads is None:
                    break
                yield from self._as_they_end(*line_and_quads)
        if self._stream.interrupted:
            raise KeyboardInterrupt
        if self._stream.problem:
            raise InputError(self._stream.problem)

    def _as_they_end(self, line: Track, quads: np.ndarray) -> list[Track]:
        """Return the tracks to report at once for a line, with a role from the recent lines."""
        self._recent.append(line)
        earliest = min(one.start for one in self._recent)
        since = self._start if len(self._recent) < _RECENT_LINES else earliest
        self._assign_roles(list(self._recent), max(one.end for one in self._recent) - since)
        line.id = self._count + 1
        tracks = line.as_reported()
        self._count += len(tracks)
        for track in tracks:
            track.quads = quads_of_part(quads, track, track.last - track.first + 1)
        return tracks if self._is_wanted(line) else []

    def _assign_roles(self, lines: list[Track], duration: float) -> list[Caption]:
        aspect = self._size[0] / self._size[1] if lines else 1
        return assign_roles(lines, duration, aspect, anywhere=self._options.region is not None)

    def _is_wanted(self, line: Track) -> bool:
        return not line.unread and (
            line.subtitle or not (line.tentative or self._options.subtitles)
        )

    def _lines(self) -> Generator[tuple[Track, np.ndarray], None, None]:
        """Yield the lines, with bounds in the whole picture and quads in its stored pixels."""
        path, stream = self._stream.path, self._stream
        if path and is_photo(path):
            photo = read_image(path)
            self._size, self._frames = np.array(photo.shape[1::-1]), range(1)
            found = spot_photo(photo[self._region()], self._models, self._options.words)
        else:
            found = spot_lines(
                self._pictures(), lambda: stream.end, stream.interrupt, self._models, self._settings
            )
        for line, quads in found:
            rows, columns = self._region()
            corner = np.array([columns.start, rows.start])
            extent = np.array([columns.stop, rows.stop]) - corner
            bounds = (np.reshape(line.bounds, (2, 2)) * extent + corner) / self._size
            line.bounds = tuple(bounds.ravel().tolist())
            line.travel = tuple((line.travel * extent / self._size).tolist())
            yield line, (quads + corner) * self._scale

    def _pictures(self) -> Iterator[Picture]:
        stream = self._stream
        for picture in progress(stream, self._name, stream.expected_frames or None, "frame"):
            if not self._frames:
                self._frames, self._start = range(picture.number, picture.number + 1), picture.time
                self._size, self._scale = np.array(stream.size), stream.scale
            self._frames = range(self._frames.start, picture.number + 1)
            yield picture.part(*self._region()) if self._options.region else picture

    def _region(self) -> tuple[slice, slice]:
        """The rows and columns of the picture to look at."""
        left, top, right, bottom = np.tile(self._size, 2) * (self._options.region or (0, 0, 1, 1))
        return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))

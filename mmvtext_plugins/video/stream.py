"""Sequential reading of a video from any source, with each picture's time as a player shows it."""

from __future__ import annotations

import math
from contextlib import closing
from typing import Iterator

import av
import cv2
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.video.decoding import FileFrames, LiveFrames
from mmvtext_plugins.video.frames import (
    DEFAULT_RATE,
    INSTANT,
    ArrayFrames,
    FolderFrames,
    Frame,
    FrameGeometry,
    FrameSource,
)
from mmvtext_plugins.video.picture import Picture
from mmvtext_plugins.video.reader import new_converter, open_images, upright
from mmvtext_plugins.video.sources import Source, is_live, name_of, path_of

# Larger frames are scaled down to this many pixels: text that needs more is not legible in play.
_MOST_PIXELS = 1920 * 1088


class VideoStream:
    """Iterates once over a video's pictures, in memory that does not grow with its length.

    Damage and a lost connection do not raise: the frames that decode are yielded, and ``problem``
    is set. A source that gives no picture raises an InputError, unless it was interrupted. A file
    is opened at once, and a pipe or a URL when iteration starts.

    Args:
        source: The path of a video, a folder of frames, a photograph or a named pipe; ``"-"`` for
            standard input; a URL; or an iterable of uint8 arrays (BGR or grey), or of
            ``(seconds, array)`` pairs. Arrays are copied, so their buffer may be reused.
        start: In seconds. The first picture is the one that shows then, so its time may be earlier.
            Numbers and times stay those of the whole video.
        stop: In seconds. Pictures that start then or later are left out.
        fps: The rate of bare arrays and of a folder of frames. The default is 25.

    Attributes:
        name: What messages call the source. A URL's login and parameters are left out.
        path: The source's path, if it has one.
        size: The pictures' width and height, once there is a picture.
        scale: The factors that convert a picture's x and y to the pixels of the upright, stored
            frame.
        end: When the last picture so far ends, in seconds. This is by its stated duration, except
            at ``stop``, where the next picture's time is known.
    """

    def __init__(
        self,
        source: Source,
        start: float | None = None,
        stop: float | None = None,
        fps: float | None = None,
    ) -> None:
        self._start, self._stop = start or 0.0, math.inf if stop is None else stop
        if not 0 <= self._start < math.inf:
            raise InputError(f"the start must be a number of seconds from 0, not {start}")
        if not self._stop > self._start:
            raise InputError(f"the stop ({stop} s) must come after the start ({self._start} s)")
        if fps is not None and not 0 < fps < math.inf:
            raise InputError(f"fps must be a number above 0, not {fps}")
        self.name, self.path = name_of(source), path_of(source)
        self.size, self.scale, self.end = (0, 0), np.ones(2), 0.0
        self._source = _frame_source(source, float(fps or DEFAULT_RATE))
        self._reformat, self._stored_size, self._turns = new_converter(), (0, 0), 0

    @property
    def problem(self) -> str | None:
        """A message that says where the video was damaged or cut short, or None."""
        return self._source.problem

    @property
    def expected_frames(self) -> int:
        """About how many pictures there are from ``start`` to ``stop``, or 0 if that is unknown."""
        length, rate = self._source.length, self._source.rate
        last = math.ceil(min((self._stop - INSTANT) * rate, length))
        return max(last - int((self._start + INSTANT) * rate), 0)

    @property
    def interrupted(self) -> bool:
        """Whether ``interrupt`` was called."""
        return self._source.interrupted

    def interrupt(self) -> None:
        """End the iteration within about a quarter of a second, even if the source is silent.

        It takes no lock, so any thread or a signal handler may call it. An iterable of the
        caller's cannot be woken, and is left when it gives its next frame.
        """
        self._source.interrupted = True

    def __iter__(self) -> Iterator[Picture]:
        with closing(self._source.frames(self._start)) as frames:
            for frame in self._within_range(frames):
                if self.interrupted:
                    return
                picture, self.end = self._picture(frame), frame.end
                yield picture
                if self.interrupted:  # before the source is asked for more, which may block
                    return

    def _within_range(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        held = last = None  # a frame from before the start is held until its end is known
        for last in frames:
            if self.interrupted:
                return
            if last.time < self._start - INSTANT:
                held = last
                continue
            if held and last.time > self._start + INSTANT:
                yield held._replace(end=last.time)
            held = None
            if last.time > self._stop - INSTANT:
                if not self.size[0]:
                    raise InputError(f"{self.name}: starts at {last.time:.2f} s, after the stop")
                self.end = last.time
                return
            yield last
        if held and held.end > self._start + INSTANT:
            yield held
        elif self.size[0] or self.interrupted:
            return
        elif last:
            raise InputError(
                f"{self.name}: ends at {last.end:.2f} s, before the start at {self._start:.2f} s"
                + (f"; {self.problem}" if self.problem else "")
            )
        elif isinstance(self._source, ArrayFrames):
            raise InputError("no frames were given")
        else:
            live_problem = self.problem if isinstance(self._source, LiveFrames) else None
            raise InputError(live_problem or f"{self.name}: no frame of it can be decoded")

    def _fit(self, shape: FrameGeometry) -> None:
        """Choose the size to scale stored frames to, before they are turned."""
        stretch = 1 if 0.98 < shape.pixel_aspect < 1.02 else float(shape.pixel_aspect)
        shown = np.array([shape.width * max(stretch, 1), shape.height / min(stretch, 1)])
        fitted = np.maximum(np.rint(shown * min(math.sqrt(_MOST_PIXELS / shown.prod()), 1)), 1)
        order = slice(None, None, -1 if shape.turns % 2 else 1)
        self.size = tuple(fitted[order].astype(int).tolist())
        self.scale = ((shape.width, shape.height) / fitted)[order]
        self._stored_size, self._turns = (int(fitted[0]), int(fitted[1])), shape.turns

    def _picture(self, frame: Frame) -> Picture:
        if not self.size[0] and self._source.shape:
            self._fit(self._source.shape)
        pixels, size = frame.pixels, self._stored_size
        if isinstance(pixels, np.ndarray):
            if pixels.shape[1::-1] != size:
                pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
            gray = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
            return Picture(frame.number, gray, pixels, time=frame.time)
        if (pixels.width, pixels.height) != size or pixels.format.name != "yuv420p":
            try:
                pixels = self._reformat(pixels, *size, "yuv420p", interpolation="AREA")
            except av.FFmpegError as error:
                raise InputError(
                    f"{self.name}: frame {frame.number + 1} cannot be read ({error.strerror})"
                ) from None
        plane = pixels.planes[0]
        luma = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: size[1], : size[0]]
        return Picture(frame.number, upright(luma, self._turns), pixels, self._turns, frame.time)


def _frame_source(source: Source, rate: float) -> FrameSource:
    if is_live(source):
        return LiveFrames(source)
    if (path := path_of(source)) is None:
        return ArrayFrames(source, rate)
    folder = open_images(path)
    return FolderFrames(folder, rate) if folder else FileFrames(path)

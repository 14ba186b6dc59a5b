"""Sequential decoding of a file, a pipe or a URL, with each frame's time as a player shows it."""

from __future__ import annotations

import re
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, Generator, Iterable, Iterator

import av

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.runtime.attempts import configured_cores
from mmvtext_plugins.runtime.parallel import usable_cores
from mmvtext_plugins.video.frames import DEFAULT_RATE, INSTANT, Frame, FrameGeometry, FrameSource
from mmvtext_plugins.video.live import INDEX_AT_END, PacketReader, SourceLost
from mmvtext_plugins.video.reader import (
    has_guessed_times,
    open_container,
    quarter_turns,
    video_stream,
)
from mmvtext_plugins.video.skipping import from_first_keyframe, peek, skip_to
from mmvtext_plugins.video.sources import Source, is_url, name_of

_CLOCK = re.compile(r"(?:\d{1,9}:){0,2}\d{1,9}(?:\.\d+)?")
_MOST_DECODING_THREADS = 16
# Each thread beyond the first holds a frame back until another packet arrives.
_MOST_LIVE_THREADS = 4
# A playlist's stated length is rounded, and covers its sound too. In seconds.
_PLAYLIST_SLACK = 1
# The kinds of MPEG-TS packet: each one's size, and how far before its end the sync byte is.
# Camcorders put a timestamp before the 188 bytes, and broadcasts an error-correcting code after.
_TS_LAYOUTS = (188, 188), (192, 188), (204, 204)
_TS_SYNC_BYTE = b"\x47"


class _Decoded(FrameSource):
    """Decodes and times the packets of a container, and notes any damage."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._packets_read = 0
        self._broken_off: str | None = None
        self._count, self._time, self._end = 0, 0.0, 0.0  # the frames so far, and the last one

    def _attach(self, container: Any, threads: int) -> None:
        self._container, self._stream = container, video_stream(container)
        self.rate = float(self._stream.average_rate or self._stream.guessed_rate or DEFAULT_RATE)
        self._decoder = self._stream.codec_context
        if self._decoder is None:
            raise InputError(f"{self._name}: its video is in a codec that cannot be decoded")
        self._decoder.thread_type, self._decoder.thread_count = "AUTO", threads
        self._origin = (container.start_time or 0) / av.time_base
        self._guessed = has_guessed_times(container, self._stream)
        self._tick = self._stream.time_base

    def _stated_frames(self) -> int:
        seconds = (self._container.duration or 0) / av.time_base
        return int(self._stream.frames or round(seconds * self.rate))

    def _read(self, packets: Iterable[Any]) -> Iterator[Any]:
        """Yield the packets that hold data. A read error ends them, and is reported later."""
        try:
            for packet in packets:
                if self.interrupted:
                    return
                if packet.size:
                    self._packets_read += 1
                    yield packet
        except av.FFmpegError as error:
            self._broken_off = f"cannot be read ({error.strerror})"
        except SourceLost as error:
            self._broken_off = str(error)

    def _timed(self, packets: Iterator[Any], start: float) -> Iterator[Frame]:
        if start and not self._guessed:
            packets = self._skip(packets, start)
        step, is_first = 1 / self.rate, True
        for frame in self._decode(packets):
            self._take_shape(frame)
            following = 0.0 if is_first else self._time + step
            time = following if frame.pts is None or self._guessed else self._seconds(frame.pts)
            if not is_first and time <= self._time:  # recordings joined end to end
                self._origin, time = self._origin + time - following, following
            shown_for = float((getattr(frame, "duration", 0) or 0) * self._tick) or step
            self._count, self._time, is_first = self._count + 1, max(time, 0.0), False
            self._end = self._time + shown_for
            yield Frame(self._count - 1, self._time, self._end, frame)

    def _skip(self, packets: Iterator[Any], start: float) -> Iterator[Any]:
        first, packets = peek(self._decoder, packets)
        # Frames from before the clock's zero shift the times of all that follow them.
        if first is not None and first.pts is not None and self._seconds(first.pts) > -INSTANT:
            self._take_shape(first)
            wanted = (start + INSTANT + self._origin) / self._tick
            self._count, packets = skip_to(wanted, packets, first, self._decoder)
            self._time = self._count / self.rate  # roughly, for a message before the first frame
        return packets

    def _seconds(self, stamp: int) -> float:
        return float(stamp * self._tick.numerator / self._tick.denominator - self._origin)

    def _take_shape(self, frame: Any) -> None:
        if self.shape is None:
            # Probing a live source may end before the stream has stated its pixel aspect ratio.
            pixel_aspect = (
                self._stream.sample_aspect_ratio or self._decoder.sample_aspect_ratio or 1
            )
            turns = quarter_turns(frame, self._stream)
            self.shape = FrameGeometry(frame.width, frame.height, pixel_aspect, turns)

    def _decode(self, packets: Iterator[Any]) -> Iterator[Any]:
        # A playlist's segments may each count their packets afresh, which FFmpeg takes for a loss.
        is_segmented = self._container.format.name == "hls"
        for packet in chain(packets, [None]):  # None flushes the decoder
            if self.interrupted:
                return
            try:
                if packet is not None and packet.is_corrupt and not is_segmented:
                    self._note_damage()
                for frame in self._decoder.decode(packet):
                    if frame.is_corrupt:  # the decoder has concealed missing data
                        self._note_damage()
                    yield frame
            except av.FFmpegError:
                self._note_damage()

    def _note_damage(self) -> None:
        self.problem = self.problem or self._message("is damaged", self._time)

    def _message(self, what: str, seconds: float) -> str:
        return f"{self._name}: {what} after frame {self._count} ({seconds:.2f} s)"

    def _ends_before_stated(self) -> bool:
        """Whether an mp4 or a Matroska file states a greater length than was decoded."""
        stream, end = self._stream, self._end + self._origin
        if stream.duration and "mp4" in self._container.format.name:
            stated = ((stream.start_time or 0) + stream.duration) * self._tick
            return bool(self._packets_read < stream.frames and end < stated - 1.5 / self.rate)
        clock = stream.metadata.get("DURATION", "")
        if "matroska" not in self._container.format.name or not _CLOCK.fullmatch(clock):
            return False
        parts = reversed(clock.split(":"))
        stated = sum(float(part) * 60**power for power, part in enumerate(parts))
        return bool(end < stated - 3 / self.rate)


class FileFrames(_Decoded):
    """The frames of a local video file.

    Args:
        path: The file, which is opened at once.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path
        # A worker takes its share. With 0, FFmpeg counts the whole machine.
        threads = min(usable_cores(), _MOST_DECODING_THREADS) if configured_cores() else 0
        self._attach(open_container(path), threads)
        self.length = self._stated_frames()

    def frames(self, start: float) -> Generator[Frame, None, None]:
        """Decode the file, from a keyframe that shows no later than ``start`` seconds."""
        with self._container, closing(self._container.demux(self._stream)) as packets:
            yield from self._timed(self._read(packets), start)
            if self.interrupted:
                return
            if self._count and self._is_cut_short():
                self.problem = self._message("is cut short", self._end)
            elif self._broken_off:
                self.problem = self.problem or self._message(self._broken_off, self._time)

    def _is_cut_short(self) -> bool:
        if self._container.format.name == "mpegts":  # it states no length
            return _ends_inside_a_packet(self._path)
        if self._container.format.name == "avi":
            return bool((self._end + self._origin) * self.rate < self._stream.frames - 3)
        return self._ends_before_stated()


class LiveFrames(_Decoded):
    """The frames of a pipe or a URL.

    It is opened only when frames are asked for, so that the wait for it can be interrupted.

    Args:
        source: ``"-"``, a named pipe or a URL.
    """

    def __init__(self, source: Source) -> None:
        super().__init__(name_of(source))
        self._reader, self._is_url = PacketReader(source, lambda: self.interrupted), is_url(source)

    def frames(self, start: float) -> Generator[Frame, None, None]:
        """Open and decode the source, skipping to a keyframe before ``start`` seconds."""
        with closing(self._reader):
            if (container := self._reader.open()) is None:
                return
            self._attach(container, min(usable_cores(), _MOST_LIVE_THREADS))
            # A writer to a pipe cannot go back to fill in the length.
            self.length = self._stated_frames() if self._is_url else 0
            yield from self._timed(from_first_keyframe(self._read(self._reader.packets())), start)
            if self.interrupted:
                return
            if not self._count and self._stream.frames and "mp4" in container.format.name:
                raise InputError(f"{self._name}: is cut short, or {INDEX_AT_END}")
            if self._broken_off or self._is_cut_short():
                self.problem = self._message(self._broken_off or "is cut short", self._end)

    def _note_damage(self) -> None:
        if self._count:  # errors before the first frame are normal when a stream is joined
            super()._note_damage()

    def _is_cut_short(self) -> bool:
        if self._container.format.name in ("hls", "dash", "rtsp"):
            stated = (self._container.duration or 0) / av.time_base
            return bool(self._end < stated - _PLAYLIST_SLACK)
        return self._ends_before_stated()


def _ends_inside_a_packet(path: Path) -> bool:
    """Whether an MPEG-TS file ends inside a packet.

    The file's size cannot tell, since a recording may also start inside one.
    """
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1024, 0))
        tail = file.read()
    return not any(tail[-back::-size].startswith(_TS_SYNC_BYTE * 3) for size, back in _TS_LAYOUTS)

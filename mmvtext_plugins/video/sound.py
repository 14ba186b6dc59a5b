"""Copying a video's audio into a new mp4."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

import av

from mmvtext_plugins.video.reader import open_container

_AAC_RATE = 48_000


def add_stream_like(container: Any, template: Any) -> Any:
    """Add to ``container`` a stream with the codec settings of ``template``, and return it."""
    if hasattr(container, "add_stream_from_template"):
        return container.add_stream_from_template(template)
    return container.add_stream(template=template)  # PyAV for Python 3.8


def from_zero(container: Any, stream: Any) -> Iterator[Any]:
    """Yield the packets of ``stream``, timed from the start of ``container`` as a player does."""
    origin = round((container.start_time or 0) / av.time_base / stream.time_base)
    for packet in container.demux(stream):
        if packet.size:
            packet.pts, packet.dts = (
                None if time is None else time - origin for time in (packet.pts, packet.dts)
            )
            yield packet


class AudioCopier:
    """Copies a video's first audio track into an mp4. Audio other than AAC is converted to it.

    Damaged sound is left out, since the picture is what is wanted.

    Args:
        source: The video file. Nothing is copied if it is None, is no file or has no audio.
        target: The container that is being written.
    """

    def __init__(self, source: Path | None, target: Any) -> None:
        self._target, self._time = target, float("-inf")
        self._source = open_container(source) if source and source.is_file() else None
        self._packets: Iterator[Any] = iter(())
        tracks = self._source.streams.audio if self._source else ()
        if tracks and tracks[0].codec_context and tracks[0].codec_context.sample_rate:
            packets = from_zero(self._source, tracks[0])
            # In MPEG-TS, AAC is framed otherwise than in mp4.
            if tracks[0].codec_context.name == "aac" and tracks[0].codec_context.extradata:
                self._stream, self._packets = add_stream_like(target, tracks[0]), packets
            else:
                self._stream = target.add_stream("aac", rate=_AAC_RATE)
                self._packets = self._encoded(packets)

    def copy_until(self, seconds: float) -> None:
        """Copy the audio up to ``seconds``.

        Call it in step with the video, so that the file is interleaved and can play as it is read.
        """
        while self._time < seconds and (packet := self._next()) is not None:
            # Recordings joined end to end start their clock again, which mp4 does not allow.
            if packet.dts is not None and packet.dts * packet.time_base > self._time:
                self._time, packet.stream = packet.dts * packet.time_base, self._stream
                self._target.mux(packet)

    def close(self) -> None:
        """Close the source file."""
        if self._source:
            self._source.close()

    def _next(self) -> Any:
        with suppress(av.FFmpegError):
            return next(self._packets, None)
        return None

    def _encoded(self, packets: Iterator[Any]) -> Iterator[Any]:
        for packet in packets:
            with suppress(av.FFmpegError, ValueError):
                for frame in packet.decode():
                    yield from self._stream.encode(frame)
        yield from self._stream.encode()

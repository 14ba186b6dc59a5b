"""Writing H.264 video that browsers and players open."""

from __future__ import annotations

import math
from contextlib import closing, contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

import av
import numpy as np

from mmvtext_plugins.runtime.files import PathLike, atomic_path
from mmvtext_plugins.runtime.parallel import prefetch, progress
from mmvtext_plugins.video.picture import Picture
from mmvtext_plugins.video.reader import new_converter, open_container, video_stream
from mmvtext_plugins.video.sound import AudioCopier, add_stream_like, from_zero
from mmvtext_plugins.video.stream import VideoStream

# The time base of transcoded video, in ticks per second.
_TICKS = 90_000
_TRANSCODING = {
    "crf": "21",
    "preset": "superfast",
    "g": "60",  # for quick seeking
    "bf": "0",  # with reordered frames, mp4 cannot hold the last one's duration
    "colorspace": "smpte170m",  # untagged, a large picture would be taken for BT.709
}


def write_mp4(
    path: PathLike,
    frames: Iterable[np.ndarray],
    frame_rate: Fraction | int,
    crf: int = 23,
    keyframe_interval: int = 50,
) -> None:
    """Encode images as an H.264 mp4. The same images always give the same bytes.

    Args:
        path: The file to write.
        frames: BGR images of one size, with an even width and height.
        frame_rate: Frames per second.
        crf: x264's constant rate factor. A lower value gives better quality and a larger file.
        keyframe_interval: The most frames from one keyframe to the next.
    """
    options = {"crf": str(crf), "preset": "veryfast", "g": str(keyframe_interval), "threads": "1"}
    with _new_mp4(path) as container:
        stream = container.add_stream("libx264", rate=frame_rate, options=options)
        encoder, reformat = stream.codec_context, new_converter()
        encoder.pix_fmt = "yuv420p"
        for number, pixels in enumerate(frames):
            if number == 0:
                encoder.height, encoder.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, format="bgr24")
            container.mux(stream.encode(reformat(frame, format="yuv420p")))
        container.mux(stream.encode())


def transcode(
    source: VideoStream, path: PathLike, paint: Callable[[Picture], np.ndarray] | None = None
) -> None:
    """Encode a video as an H.264 mp4, upright and with square pixels, keeping times and audio.

    Args:
        source: The video to read.
        path: The file to write.
        paint: Returns the BGR image to write for each picture. The default is the picture itself.
    """
    frames = prefetch(_timed_frames(source, paint or (lambda picture: picture.color)), 8)
    with closing(frames), _new_mp4(path) as container:
        first = next(frames)
        rate = min(max(Fraction(_TICKS, first[1]).limit_denominator(1001), 1), 120)
        stream = container.add_stream("libx264", rate=rate, options=_TRANSCODING)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = first[0].width, first[0].height, "yuv420p"
        encoder.time_base = stream.time_base = first[0].time_base
        encoder.thread_type = "FRAME"
        durations: dict[int, int] = {}

        def mux(packets: Iterable[Any]) -> None:
            for packet in packets:
                packet.duration = durations.pop(packet.pts)
                sound.copy_until(packet.pts / _TICKS)
                container.mux(packet)

        with closing(AudioCopier(source.path, container)) as sound:
            for frame, duration in chain([first], frames):
                durations[frame.pts] = duration
                mux(stream.encode(frame))
            mux(stream.encode())
            sound.copy_until(source.end)


def _timed_frames(
    source: VideoStream, paint: Callable[[Picture], np.ndarray]
) -> Iterator[tuple[Any, int]]:
    """Each frame to encode, and its duration in ticks."""
    reformat, tick = new_converter(), -1
    for pixels, start, end in _painted(source, paint):
        odd = [(0, side % 2) for side in pixels.shape[:2]]
        if any(extra for _, extra in odd):  # H.264 needs even sides
            pixels = np.pad(pixels, [*odd, (0, 0)], "edge")
        frame = reformat(av.VideoFrame.from_ndarray(pixels, format="bgr24"), format="yuv420p")
        tick = max(round(start * _TICKS), tick + 1)
        frame.pts, frame.time_base = tick, Fraction(1, _TICKS)
        yield frame, max(round(end * _TICKS) - tick, 1)


def _painted(
    source: VideoStream, paint: Callable[[Picture], np.ndarray]
) -> Iterator[tuple[np.ndarray, float, float]]:
    """Each image to write, with the times at which it starts and ends."""
    held = None
    for picture in progress(
        source, Path(source.name).name, source.expected_frames or None, "frame"
    ):
        if held is not None:
            yield paint(held), held.time, picture.time
        else:  # where a folder's first images are missing, its first one stands in for them
            times = np.linspace(0, picture.time, picture.number + 1).tolist()
            yield from ((picture.color, start, end) for start, end in zip(times, times[1:]))
        held = picture
    if held is not None:
        yield paint(held), held.time, source.end


def repackage(source: Path, path: PathLike) -> None:
    """Remux the video ``source`` into the mp4 ``path``, which is far quicker than transcoding."""
    with open_container(source) as original, _new_mp4(path) as container:
        pictures = video_stream(original)
        stream = add_stream_like(container, pictures)
        with closing(AudioCopier(source, container)) as sound:
            packets = from_zero(original, pictures)
            for packet in progress(packets, source.name, pictures.frames or None, "frame"):
                sound.copy_until((packet.pts or 0) * pictures.time_base)
                packet.stream = stream
                container.mux(packet)
            sound.copy_until(math.inf)


@contextmanager
def _new_mp4(path: PathLike) -> Iterator[Any]:
    with atomic_path(path) as partial, av.open(str(partial), "w", format="mp4") as container:
        yield container

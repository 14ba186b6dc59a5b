"""A file that browsers play, with the time at which they show each frame of a video."""

from __future__ import annotations

from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from mmvtext_plugins.video.reader import open_container, packet_index, quarter_turns, video_stream
from mmvtext_plugins.video.stream import VideoStream
from mmvtext_plugins.video.writer import repackage, transcode

# What Chrome, Firefox and Safari all play: for each container, its picture and sound codecs.
_PLAYABLE = {
    ".mp4": ("h264", "aac mp3 mp3float"),
    ".m4v": ("h264", "aac mp3 mp3float"),
    ".mov": ("h264", "aac"),
    ".webm": ("vp8 vp9", "opus vorbis"),
}
_PLAYABLE_PIXELS = ("yuv420p", "yuvj420p")
# Browsers disagree on whether the clock of a file that starts later than this starts at zero.
_LATEST_START = 0.01


class Playback(NamedTuple):
    """A playable file, its frames' times in seconds, the video's stored size, and any damage."""

    file: Path
    times: np.ndarray
    size: tuple[int, int]
    problem: str | None


def prepare(video: Path, copy: Path) -> Playback:
    """Choose the file to play: the video if browsers play it, or else ``copy``, made if absent."""
    size = stored_size(opened_stream(video))
    as_it_is, repackaged = _ways_to_play(video)
    file, problem = video if as_it_is else copy, None
    if not file.is_file() and not (repackaged and _try_repackaging(video, copy)):
        stream = VideoStream(video)
        transcode(stream, copy)
        problem = stream.problem
    return Playback(file, _frame_times(file), size, problem)


def opened_stream(video: Path) -> VideoStream:
    """A stream that has given its first picture, and so knows its size."""
    stream = VideoStream(video)
    with closing(iter(stream)) as pictures:  # type: ignore[type-var]
        next(pictures)
    return stream


def stored_size(stream: VideoStream) -> tuple[int, int]:
    """The width and height of the upright, stored frame, in whose pixels boxes are given."""
    width, height = np.rint(stream.scale * stream.size).astype(int).tolist()
    return width, height


def _ways_to_play(video: Path) -> tuple[bool, bool]:
    """Whether it plays as it is, and whether its coded pictures would in an mp4."""
    times = () if video.is_dir() else _frame_times(video)
    if not len(times):
        return False, False
    with open_container(video) as container, suppress(av.FFmpegError, StopIteration):
        stream, *others = container.streams.video
        frame = next(container.decode(stream))
        only_covers = all(_codec(other) in ("mjpeg", "png") for other in others)
        if not only_covers or frame.format.name not in _PLAYABLE_PIXELS or frame.interlaced_frame:
            return False, False
        # Where reordered frames come unevenly, their stored durations are wrong and a seek misses.
        if stream.codec_context.has_b_frames and _is_uneven(np.diff(times)):
            return False, False
        suffix = video.suffix.lower()
        pictures, sounds = map(str.split, _PLAYABLE.get(suffix, ("", "")))
        upright = not quarter_turns(frame, stream)
        as_it_is = (
            suffix.replace("m4v", "mp4")[1:] in container.format.name.split(",")
            and _codec(stream) in pictures
            and all(_codec(sound) in sounds for sound in container.streams.audio[:1])
            and (upright or suffix != ".webm")
            and abs(container.start_time or 0) / av.time_base < _LATEST_START
        )
        return as_it_is, upright and _codec(stream) == "h264"
    return False, False


def _is_uneven(steps: np.ndarray) -> bool:
    """Whether the frames' durations vary by more than jitter and the odd dropped frame."""
    return bool(len(steps) and np.mean(np.abs(steps / np.median(steps) - 1) > 0.25) > 0.01)


def _codec(stream: Any) -> str:
    return str(stream.codec_context.name) if stream.codec_context else ""


def _try_repackaging(video: Path, copy: Path) -> bool:
    try:
        repackage(video, copy)
    except av.FFmpegError:
        return False
    if len(_frame_times(copy)) != len(_frame_times(video)):
        copy.unlink()
    return copy.exists()


def _frame_times(video: Path) -> np.ndarray:
    """Each frame's time in seconds, without decoding. Empty if the timestamps are unusable."""
    index = packet_index(video, video.stat().st_mtime_ns)
    if not index.keyframes:
        return np.empty(0)
    with open_container(video) as container:
        return np.asarray(index.timestamps * float(video_stream(container).time_base))

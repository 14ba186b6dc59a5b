"""Random access to the frames of a video or a folder of images, upright and in display order."""

from __future__ import annotations

import threading
from bisect import bisect_right
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.runtime.files import PathLike, image_names, is_photo, split_frame_name

# A playlist inside a file must not make FFmpeg open the network.
_OPEN_OPTIONS = {"protocol_whitelist": "file"}
# The DASH reader of older FFmpeg ignores that list, and opens whatever a manifest names.
_SAFE_FORMATS = (
    {"format_whitelist": ",".join(sorted(av.formats_available - {"dash"}))}
    if av.library_versions["libavformat"][0] < 62
    else {}
)
# Until it dropped this setting, PyAV refused a video whose title is not UTF-8.
_LENIENT_TAGS = (
    {"metadata_errors": "replace"} if "metadata_errors" in (av.open.__doc__ or "") else {}
)


def new_converter() -> Callable[..., Any]:
    """Return a function that converts PyAV frames to another size or pixel format.

    It works on the calling thread, because PyAV's own threads would hang a forked process.
    """
    has_threads = "threads" in (VideoReformatter.reformat.__doc__ or "")
    return partial(VideoReformatter().reformat, **({"threads": 1} if has_threads else {}))


_of_thread = threading.local()


def to_bgr(frame: Any) -> np.ndarray:
    """Convert PyAV's ``frame`` to a BGR array."""
    if not hasattr(_of_thread, "convert"):
        _of_thread.convert = new_converter()
    pixels: np.ndarray = _of_thread.convert(frame, format="bgr24").to_ndarray()
    return pixels


class PacketIndex(NamedTuple):
    """A video's seek index.

    Attributes:
        timestamps: Each frame's timestamp, in display order.
        keyframes: The numbers of the frames where decoding can start. It is empty if the timestamps
            are unreliable, and frames must then be counted from the start.
    """

    timestamps: np.ndarray
    keyframes: list[int]


def open_container(path: Path) -> Any:
    """Open the local video file ``path``, and return PyAV's container."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return open_checked(f"file:{path}", str(path), _OPEN_OPTIONS)


def open_checked(
    file: Any,
    name: str,
    options: dict[str, str],
    timeout: float | None = None,
    fetch: Callable[..., Any] | None = None,
) -> Any:
    """Open a container, and check that it holds video that can be decoded.

    Args:
        file: A URL or a file object, as ``av.open`` takes it.
        name: What errors call it. They never quote ``file``, which may hold a password.
        options: FFmpeg's options, which must limit the protocols that the container may open.
        timeout: The seconds to wait for data.
        fetch: For an HLS playlist, what opens it and its parts in FFmpeg's place.

    Returns:
        PyAV's container.
    """
    try:
        container = av.open(
            file,
            container_options={**options, **_SAFE_FORMATS},
            timeout=timeout,
            format="hls" if fetch else None,
            io_open=fetch,
            **_LENIENT_TAGS,
        )
    except av.FFmpegError as error:
        raise InputError(f"{name}: is not a video that can be read ({error.strerror})") from None
    # FFmpeg offers to render any text file as a video of a terminal.
    if not container.streams.video or container.format.name in ("tty", "bin", "xbin", "idf"):
        container.close()
        raise InputError(f"{name}: holds no video")
    if video_stream(container).codec_context is None:
        container.close()
        raise InputError(f"{name}: its video is in a codec that cannot be decoded")
    return container


def video_stream(container: Any) -> Any:
    """Return the video stream of ``container`` that a player would choose, or else the first."""
    best = container.streams.best("video") if hasattr(container.streams, "best") else None
    return container.streams.video[0] if best is None else best


def quarter_turns(frame: Any, stream: Any) -> int:
    """Return the counter-clockwise quarter turns that make a ``frame`` of ``stream`` upright."""
    if hasattr(frame, "rotation"):
        degrees = frame.rotation
    else:  # PyAV for Python 3.8
        degrees = getattr(stream, "side_data", {}).get("DISPLAYMATRIX", 0)
    return int(round(degrees / 90) % 4)


def upright(pixels: np.ndarray, turns: int) -> np.ndarray:
    """Return ``pixels`` rotated counter-clockwise by ``turns`` quarter turns."""
    if not turns:
        return pixels
    codes = cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE
    return cv2.rotate(pixels, codes[turns - 1])


def has_guessed_times(container: Any, stream: Any) -> bool:
    """Return whether the timestamps of ``stream`` in ``container`` are unreliable guesses.

    AVI stores no display times, and FFmpeg's guesses go wrong around B-frames.
    """
    return bool(container.format.name == "avi" and stream.codec_context.has_b_frames)


@lru_cache(maxsize=4096)
def packet_index(path: Path, modified: int) -> PacketIndex:
    """Build a video's seek index from its packets, without decoding them.

    Args:
        path: The video file.
        modified: Its modification time, so that a changed file is not served from the cache.

    Returns:
        The index of the frames before any damage.
    """
    packets = []
    # An error leaves the packets that came before the damage.
    with open_container(path) as container, suppress(av.FFmpegError):
        stream = video_stream(container)
        guessed = has_guessed_times(container, stream)
        for packet in container.demux(stream):
            if packet.size:
                packets.append(
                    (packet.pts, packet.is_keyframe, getattr(packet, "is_discard", False))
                )
    stamps = [stamp for stamp, _, _ in packets]
    keys = [stamp for stamp, is_key, _ in packets if is_key]
    if guessed or not keys or None in stamps or len(set(stamps)) < len(stamps):
        return PacketIndex(np.arange(len(packets)), [])
    shown = np.sort([stamp for stamp, _, cut in packets if stamp >= keys[0] and not cut])
    return PacketIndex(shown, sorted({0, *np.searchsorted(shown, keys).tolist()}))


class VideoFile:
    """Random access to a video. ``read(n)`` is exactly the n-th frame of sequential decoding.

    Args:
        path: The video file.

    Attributes:
        position: The number of the frame that was last read, or None.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()
        self.modified = path.stat().st_mtime_ns
        self._timestamps, self._keyframes = packet_index(path, self.modified)
        self.position: int | None = None
        self._frame: Any = None
        self._pixels: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self._timestamps)

    def read(self, number: int) -> np.ndarray:
        """Return frame ``number``, counted from 0, as BGR. Reading forwards avoids a seek."""
        if number >= len(self):
            raise InputError(f"{self.path}: has {len(self)} frames, so no frame {number + 1}")
        # A frame is often read once per line of text. It is copied, since a caller may draw on it.
        if number == self.position:
            if self._pixels is None:
                self._pixels = self._convert()
            return self._pixels.copy()
        position, self.position, self._pixels = self.position, None, None
        try:
            found = (
                self._find(number, position)
                if self._keyframes
                else self._count_to(number, position)
            )
            pixels = self._convert() if found else None
        except av.FFmpegError:
            pixels = None
        if pixels is None:
            raise InputError(f"{self.path}: frame {number + 1} cannot be decoded")
        self.position = number
        return pixels

    def close(self) -> None:
        """Close the file."""
        self._container.close()

    def _convert(self) -> np.ndarray:
        return upright(
            to_bgr(self._frame),
            quarter_turns(self._frame, self._stream),
        )

    def _open(self) -> None:
        self._container = open_container(self.path)
        self._stream = video_stream(self._container)
        self._stream.codec_context.thread_count = 1  # loaders run one process a core
        self._wanted: int | None = None
        self._decoded, self._unread = self._decode(), True

    def _decode(self) -> Iterator[Any]:
        codec, self._unread = self._stream.codec_context, False
        for packet in self._container.demux(self._stream):
            # A frame before the wanted one matters only if others are predicted from it.
            early = (
                self._wanted is not None and packet.pts is not None and packet.pts < self._wanted
            )
            codec.skip_frame = "NONREF" if early else "DEFAULT"
            yield from packet.decode()

    def _seek(self, keyframe: int) -> None:
        if keyframe > 0:
            self._container.seek(
                int(self._timestamps[self._keyframes[keyframe]]), stream=self._stream
            )
            self._decoded, self._unread = self._decode(), False
        elif not self._unread:
            self.close()
            self._open()

    def _find(self, number: int, position: int | None) -> bool:
        nearest = bisect_right(self._keyframes, number) - 1
        reads_on = position is not None and self._keyframes[nearest] <= position + 1 <= number
        # Some containers land after the place asked for; an earlier keyframe then serves.
        for keyframe in (None if reads_on else nearest, nearest - 1, 0):
            if keyframe is not None:
                self._seek(keyframe)
            wanted = self._wanted = self._timestamps[number]
            self._frame = next((frame for frame in self._decoded if frame.pts >= wanted), None)
            if self._frame is not None and self._frame.pts == wanted:
                return True
        return False

    def _count_to(self, number: int, position: int | None) -> bool:
        if position is None or position > number:
            self._seek(0)
            position = -1
        self._frame = next(islice(self._decoded, number - position - 1, None), None)
        return self._frame is not None


class FrameFolder:
    """Random access to a folder of images as a video.

    Each name ends in its frame's number, counted from 1, or from 0 if there is a frame 0.

    Args:
        path: The folder.

    Attributes:
        numbers: The frames that have an image, counted from 0.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        names: dict[int, str] = {}
        for name in image_names(path):
            parts = split_frame_name(name)
            if parts and names.setdefault(parts[1], name) != name:
                raise InputError(f"{path / name}: has the same frame number as {names[parts[1]]}")
        if not names:
            raise InputError(f"{path}: holds no numbered images, such as 1.jpg")
        first = min(min(names), 1)
        self.numbers = np.array(sorted(names)) - first
        self._names = np.array([names[number] for number in sorted(names)])

    def __len__(self) -> int:
        return int(self.numbers[-1]) + 1

    def file(self, number: int) -> Path:
        """Return the image file of frame ``number``, counted from 0."""
        place = np.searchsorted(self.numbers, number)
        if place == len(self.numbers) or self.numbers[place] != number:
            raise InputError(f"{self.path}: has no image for frame {number + 1}")
        return self.path / str(self._names[place])

    def read(self, number: int) -> np.ndarray:
        """Return frame ``number``, counted from 0, as BGR."""
        return read_image(self.file(number))

    def close(self) -> None:
        """Do nothing. A folder has this method so that it can be used like a ``VideoFile``."""
        pass


class Photo(FrameFolder):
    """The image at ``path``, as a video of one frame."""

    def __init__(self, path: Path) -> None:
        self.path, self.numbers = path, np.zeros(1, int)

    def file(self, number: int) -> Path:
        """Return the image file. The only valid ``number`` is 0."""
        if number:
            raise InputError(f"{self.path}: is a photograph, so has no frame {number + 1}")
        return self.path


def open_images(path: Path) -> FrameFolder | None:
    """Open ``path`` if it is a folder of frames or a photograph, and otherwise return None."""
    return Photo(path) if is_photo(path) else FrameFolder(path) if path.is_dir() else None


def read_image(path: PathLike) -> np.ndarray:
    """Read the image file ``path`` as BGR, turned upright if its EXIF tag says so."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    pixels = None
    with suppress(cv2.error):  # for an empty file, and for one past OpenCV's limit of 2^30 pixels
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise InputError(f"{path}: is not an image that can be read")
    return pixels


def open_video(path: PathLike) -> VideoFile | FrameFolder:
    """Open ``path``, which is a video, a folder of frames or a photograph, for random access."""
    return open_images(Path(path)) or VideoFile(Path(path))

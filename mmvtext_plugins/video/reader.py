"""Frames of a video file or a folder of images, upright and in the order that a player shows."""

from __future__ import annotations

import re
from bisect import bisect_right
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import av
import cv2
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.files import PathLike

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")

# A playlist inside a file must not make FFmpeg open the network.
_OPEN_OPTIONS = {"protocol_whitelist": "file"}
# Until it dropped this setting, PyAV refused a video whose title is not UTF-8.
_LENIENT_TAGS = (
    {"metadata_errors": "replace"} if "metadata_errors" in (av.open.__doc__ or "") else {}
)


class PacketIndex(NamedTuple):
    """Each frame's timestamp in display order, and the frames where decoding can start."""

    timestamps: list[int]
    keyframes: list[int]


def open_container(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        container = av.open(f"file:{path}", options=_OPEN_OPTIONS, **_LENIENT_TAGS)
    except av.FFmpegError as error:
        raise InputError(f"{path}: is not a video that can be read ({error.strerror})") from None
    # FFmpeg offers to render any text file as a video of a terminal.
    if not container.streams.video or container.format.name in ("tty", "bin", "xbin", "idf"):
        container.close()
        raise InputError(f"{path}: holds no video")
    return container


def quarter_turns(frame: Any, stream: Any) -> int:
    """How far to turn a frame counter-clockwise to make it upright."""
    if hasattr(frame, "rotation"):
        degrees = frame.rotation
    else:  # PyAV for Python 3.8
        degrees = getattr(stream, "side_data", {}).get("DISPLAYMATRIX", 0)
    return int(round(degrees / 90) % 4)


def upright(pixels: np.ndarray, turns: int) -> np.ndarray:
    if not turns:
        return pixels
    codes = cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE
    return cv2.rotate(pixels, codes[turns - 1])


class VideoFile:
    """Random access to a video. ``read(n)`` is exactly the n-th frame of sequential decoding."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._container = open_container(path)
        self._stream = self._container.streams.video[0]
        self._stream.codec_context.thread_count = 1  # loaders run one process a core
        self._decoded: Iterator[Any] = iter(())
        self._position: int | None = None
        self._frame: Any = None

    def __len__(self) -> int:
        return len(self.index.timestamps)

    @property
    def frame_rate(self) -> Fraction:
        return Fraction(self._stream.average_rate or self._stream.guessed_rate or 25)

    @cached_property
    def index(self) -> PacketIndex:
        with self._decoding(0), open_container(self.path) as container:
            packets = [
                (packet.pts, packet.is_keyframe, getattr(packet, "is_discard", False))
                for packet in container.demux(video=0)
                if packet.size
            ]
        stamps = [stamp for stamp, _, _ in packets]
        keys = [stamp for stamp, is_key, _ in packets if is_key]
        # AVI stores no display times, and FFmpeg's guesses go wrong around B-frames.
        guessed = self._container.format.name == "avi" and self._stream.codec_context.has_b_frames
        if guessed or not keys or None in stamps or len(set(stamps)) < len(stamps):
            return PacketIndex(list(range(len(packets))), [])
        shown = sorted(stamp for stamp, _, cut in packets if stamp >= keys[0] and not cut)
        return PacketIndex(shown, sorted({0, *np.searchsorted(shown, keys).tolist()}))

    def read(self, number: int) -> np.ndarray:
        """Frame ``number``, from 0, as BGR. Reading forwards carries on from the last frame."""
        if number >= len(self):
            raise InputError(f"{self.path}: has {len(self)} frames, so no frame {number + 1}")
        with self._decoding(number):
            if number != self._position:
                self._move_to(number)
            pixels = self._frame.to_ndarray(format="bgr24")
        return upright(pixels, quarter_turns(self._frame, self._stream))

    def close(self) -> None:
        self._container.close()

    def _move_to(self, number: int) -> None:
        timestamps, keyframes = self.index
        position, self._position = self._position, None
        if not keyframes:
            self._count_to(number, position)
            return
        nearest = bisect_right(keyframes, number) - 1
        if position is None or not keyframes[nearest] <= position + 1 <= number:
            self._seek(nearest)
        # Some containers land after the place asked for; an earlier keyframe then serves.
        for fallback in (nearest - 1, 0, None):
            if self._decode_until(timestamps[number]):
                self._position = number
                return
            if fallback is not None:
                self._seek(fallback)
        raise InputError(f"{self.path}: frame {number + 1} cannot be decoded")

    def _seek(self, keyframe: int) -> None:
        if keyframe <= 0:
            self._restart()
            return
        timestamps, keyframes = self.index
        self._container.seek(timestamps[keyframes[keyframe]], stream=self._stream)
        self._decoded = self._container.decode(self._stream)

    def _restart(self) -> None:
        if self._frame is not None:
            self._container.close()
            self._container = open_container(self.path)
            self._stream = self._container.streams.video[0]
            self._stream.codec_context.thread_count = 1
        self._decoded = self._container.decode(self._stream)

    def _decode_until(self, timestamp: int) -> bool:
        for frame in self._decoded:
            if frame.pts >= timestamp:
                self._frame = frame
                return bool(frame.pts == timestamp)
        self._frame = False
        return False

    def _count_to(self, number: int, position: int | None) -> None:
        if position is None or position > number:
            self._restart()
            position = -1
        for _ in range(number - position):
            self._frame = next(self._decoded, False)
        if self._frame is False:
            raise InputError(f"{self.path}: frame {number + 1} cannot be decoded")
        self._position = number

    @contextmanager
    def _decoding(self, number: int) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self._frame = False
            raise InputError(
                f"{self.path}: frame {number + 1} cannot be decoded ({error.strerror})"
            ) from None


class FrameFolder:
    """Images whose names end in their frame's number, from 1 (or from 0, if there is a 0)."""

    def __init__(self, path: Path) -> None:
        self.path = path
        names: dict[int, str] = {}
        for file in sorted(path.iterdir()):
            number = re.search(r"(\d+)\D*$", file.stem)
            if not number or file.suffix.lower() not in IMAGE_SUFFIXES or file.name[0] == ".":
                continue
            if names.setdefault(int(number[1]), file.name) != file.name:
                raise InputError(f"{file}: has the same frame number as {names[int(number[1])]}")
        if not names:
            raise InputError(f"{path}: holds no numbered images, such as 1.jpg")
        first = min(min(names), 1)
        self.numbers = np.array(sorted(names)) - first
        self._names = np.array([names[number] for number in sorted(names)])

    def __len__(self) -> int:
        return int(self.numbers[-1]) + 1

    def file(self, number: int) -> Path:
        place = np.searchsorted(self.numbers, number)
        if place == len(self.numbers) or self.numbers[place] != number:
            raise InputError(f"{self.path}: has no image for frame {number + 1}")
        return self.path / str(self._names[place])

    def read(self, number: int) -> np.ndarray:
        return read_image(self.file(number))

    def close(self) -> None:
        pass


def read_image(path: PathLike) -> np.ndarray:
    data = np.fromfile(path, np.uint8)
    pixels = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if pixels is None:
        raise InputError(f"{path}: is not an image that can be read")
    return pixels


def open_video(path: PathLike) -> VideoFile | FrameFolder:
    path = Path(path)
    return FrameFolder(path) if path.is_dir() else VideoFile(path)

"""The interface of ``VideoStream``'s frame sources, and the sources for images and arrays."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from fractions import Fraction
from numbers import Real
from typing import Any, Generator, Iterable, NamedTuple

import cv2
import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.video.reader import FrameFolder

DEFAULT_RATE = 25
# Times closer than this, in seconds, differ only by rounding.
INSTANT = 1e-6


class Frame(NamedTuple):
    """One frame as its source stores it, before any scaling or rotation.

    Attributes:
        number: Its number, counted from 0.
        time: When it starts to show, in seconds.
        end: When it stops showing, in seconds.
        pixels: A BGR array, or PyAV's frame.
    """

    number: int
    time: float
    end: float
    pixels: Any


class FrameGeometry(NamedTuple):
    """The geometry of a source's first frame.

    Attributes:
        width: Its stored width, in pixels.
        height: Its stored height, in pixels.
        pixel_aspect: The sample aspect ratio: a pixel's width over its height.
        turns: The counter-clockwise quarter turns that make it upright.
    """

    width: int
    height: int
    pixel_aspect: Fraction | int = 1
    turns: int = 0


class FrameSource(ABC):
    """The base class of everything that gives frames in order of time.

    Attributes:
        rate: Frames a second, on average.
        shape: The frames' geometry, which is set before the first frame is yielded.
        problem: A message about the first damage that was found, or None.
        length: The number of frames that the source states, or 0.
        interrupted: Another thread sets this to end a wait or a seek.
    """

    rate: float = DEFAULT_RATE
    length = 0
    shape: FrameGeometry | None = None
    problem: str | None = None
    interrupted = False

    @abstractmethod
    def frames(self, start: float) -> Generator[Frame, None, None]:
        """Yield the frames from the one that shows at ``start`` seconds, or a little before."""


class FolderFrames(FrameSource):
    """The frames of a folder of images. A missing or unreadable one repeats the one before.

    Args:
        folder: The images.
        rate: The frame rate to give them.
    """

    def __init__(self, folder: FrameFolder, rate: float) -> None:
        self._folder, self.rate, self.length = folder, rate, len(folder.numbers)

    def frames(self, start: float) -> Generator[Frame, None, None]:
        """Yield the images from the one that shows at ``start`` seconds."""
        numbers = self._folder.numbers
        first = min(int(start * self.rate), len(self._folder) - 1)
        earlier = numbers[numbers < first]
        self._first_readable(earlier, report=False)  # it sets the shape, as in a whole run
        image = self._first_readable(earlier[::-1], report=False)
        for number in range(first, len(self._folder)):
            found = self._first_readable([number], report=number in numbers)
            image = image if found is None else found
            if image is not None:
                yield Frame(number, number / self.rate, (number + 1) / self.rate, image)

    def _first_readable(self, numbers: Iterable[int], report: bool) -> np.ndarray | None:
        for number in numbers:
            try:
                image = self._folder.read(number)
            except InputError as error:
                self.problem = self.problem or (str(error) if report else None)
            else:
                self.shape = self.shape or FrameGeometry(*image.shape[1::-1])
                return image
        return None


class ArrayFrames(FrameSource):
    """The frames that a caller supplies as arrays. Each is checked and copied.

    Args:
        items: An iterable of BGR or grey uint8 arrays, or of ``(seconds, array)`` pairs.
        rate: The frame rate of arrays that come without times.
    """

    def __init__(self, items: Any, rate: float) -> None:
        is_one_image = isinstance(items, np.ndarray) and (items.ndim < 3 or items.shape[2:] == (3,))
        if is_one_image or isinstance(items, bytes) or not isinstance(items, Iterable):
            what = "one image" if is_one_image else type(items).__name__
            raise InputError(f"a video is a path, '-', a URL or an iterable of frames, not {what}")
        self._items, self.rate = items, rate
        with suppress(TypeError):
            self.length = len(items)  # type: ignore[arg-type]

    def frames(self, start: float) -> Generator[Frame, None, None]:
        """Yield all the frames. ``start`` is ignored, since an iterable cannot seek."""
        stated, time = 0.0, -math.inf
        for number, item in enumerate(self._items):
            is_pair = isinstance(item, (tuple, list)) and len(item) == 2
            seconds, pixels = item if is_pair else (number / self.rate, item)
            with located(f"frame {number + 1}"):
                stated, image = _checked_time(seconds, stated), _bgr_copy(pixels)
            time = max(stated, time + 2 * INSTANT)  # a coarse clock gives two frames one time
            self.shape = self.shape or FrameGeometry(*image.shape[1::-1])
            yield Frame(number, time, time + 1 / self.rate, image)


def _checked_time(seconds: Any, previous: float) -> float:
    if not isinstance(seconds, Real) or not 0 <= float(seconds) < math.inf:
        what = seconds if isinstance(seconds, Real) else type(seconds).__name__
        raise InputError(f"its time must be a number of seconds from 0, not {what}")
    if float(seconds) < previous:
        raise InputError(f"its time goes backwards, from {previous} s to {seconds} s")
    return float(seconds)


def _bgr_copy(pixels: Any) -> np.ndarray:
    if not isinstance(pixels, np.ndarray):
        raise InputError(
            f"must be an array or a (seconds, array) pair, not {type(pixels).__name__}"
        )
    if pixels.dtype != np.uint8:
        raise InputError(f"must hold uint8, not {pixels.dtype}")
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)) or not pixels.size:
        raise InputError(
            f"must be height x width x 3 (BGR) or height x width (grey), not {pixels.shape}"
        )
    return pixels.copy() if pixels.shape[2:] == (3,) else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)

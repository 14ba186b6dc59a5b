"""Which frames the detector sees, and how closely. It runs ahead, in a thread of its own."""

from __future__ import annotations

import queue
import threading
from typing import Iterable, Iterator, NamedTuple, TypeVar

import cv2
import numpy as np

from mmvtext_plugins.spotting.models import Models
from mmvtext_plugins.video.stream import Picture

Item = TypeVar("Item")

# Every line that shows for this many frames is seen.
LOOK_INTERVAL = 5
# Small text is sought this often, and then followed back to where it appeared.
CLOSE_LOOK_INTERVAL = 50
GLANCE_PIXELS = 640 * 352

_CUT_DIFFERENCE = 18
_UNCHANGED_DIFFERENCE = 14


class Window(NamedTuple):
    """The frames since the last look, ending with the one looked at.

    Attributes:
        cuts: Those of their numbers at which a new shot starts.
        following: The frame after them, if there is one.
        quads: What the detector found; None if the picture is as it was at the last look.
    """

    pictures: list[Picture]
    cuts: list[int]
    following: Picture | None
    quads: np.ndarray | None
    close: bool


class Looks:
    """``glance_pixels`` may be raised from outside, once captions prove too small for a glance."""

    def __init__(self, pictures: Iterable[Picture], models: Models) -> None:
        self._pictures, self._models = pictures, models
        self.glance_pixels = GLANCE_PIXELS
        self._glanced: np.ndarray | None = None
        self._looked_closely: np.ndarray | None = None
        self._close_due = 0

    def __iter__(self) -> Iterator[Window]:
        window: list[Picture] = []
        cuts: list[int] = []
        thumbnail, usual = None, 0.0
        for picture in self._pictures:
            if len(window) == (1 if self._glanced is None else LOOK_INTERVAL):
                yield self._look(window, cuts, picture)
                window, cuts = [], []
            window.append(picture)
            before, thumbnail = (
                thumbnail,
                cv2.resize(picture.half[::2, ::2], (32, 18), interpolation=cv2.INTER_AREA),
            )
            difference = 0 if before is None else cv2.absdiff(before, thumbnail).mean()
            if difference > max(_CUT_DIFFERENCE, 2.5 * usual):
                cuts.append(picture.number)
            usual = difference
        if window:
            yield self._look(window, cuts, None)

    def _look(self, pictures: list[Picture], cuts: list[int], following: Picture | None) -> Window:
        picture = pictures[-1]
        soft = cv2.blur(picture.half, (3, 3))
        if cuts:
            self._close_due = min(self._close_due, picture.number + 3 * LOOK_INTERVAL)
        close = picture.number >= self._close_due and _differs(soft, self._looked_closely)
        quads = None
        if close or _differs(soft, self._glanced):
            quads = self._models.detect(picture.color, None if close else self.glance_pixels)
            self._glanced = soft
        if close:
            self._looked_closely, self._close_due = soft, picture.number + CLOSE_LOOK_INTERVAL
        return Window(pictures, cuts, following, quads, close)


def _differs(image: np.ndarray, earlier: np.ndarray | None) -> bool:
    """Anywhere at all: one new character is a change, however still the rest is."""
    return earlier is None or cv2.norm(image, earlier, cv2.NORM_INF) > _UNCHANGED_DIFFERENCE


def run_ahead(items: Iterable[Item], depth: int) -> Iterator[Item]:
    """``items``, made in another thread and at most ``depth`` before they are used."""
    made: queue.Queue[tuple[Item] | BaseException | None] = queue.Queue(depth)
    stopped = threading.Event()

    def make() -> None:
        try:
            for item in items:
                made.put((item,))
                if stopped.is_set():
                    return
            made.put(None)
        except BaseException as error:
            made.put(error)

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        while (item := made.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item[0]
    finally:
        stopped.set()
        while thread.is_alive():  # a runtime must not be mid-call when the process ends
            if not made.empty():
                made.get()
            thread.join(0.01)

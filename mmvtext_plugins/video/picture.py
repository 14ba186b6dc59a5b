"""One decoded frame of a video."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from mmvtext_plugins.video.reader import to_bgr, upright


class Picture:
    """One decoded frame, upright and with square pixels. It is converted to BGR only on demand.

    Args:
        number: The frame's number, counted from 0.
        gray: The upright frame in grey.
        source: The frame in colour: a BGR array or a decoder's frame.
        turns: The quarter turns that make a decoder's frame upright.
        time: When it starts to show, in seconds.
    """

    def __init__(
        self, number: int, gray: np.ndarray, source: Any, turns: int = 0, time: float = 0.0
    ) -> None:
        self.number, self.gray, self.time = number, gray, time
        self._source, self._turns = source, turns
        self._pyramid = [gray]
        self._color: np.ndarray | None = None
        self._part = slice(None), slice(None)

    @property
    def color(self) -> np.ndarray:
        """The frame as BGR."""
        color = self._color
        if color is None:
            is_array = isinstance(self._source, np.ndarray)
            whole = self._source if is_array else upright(to_bgr(self._source), self._turns)
            color = self._color = whole[self._part]
        return color

    def forget_color(self) -> None:
        """Free the BGR image. It is converted again if it is needed."""
        self._color = None

    def reduced(self, level: int) -> np.ndarray:
        """Return the grey frame with its width and height halved ``level`` times."""
        while len(self._pyramid) <= level:
            larger = self._pyramid[-1]
            height, width = (max(side // 2, 1) for side in larger.shape)
            even = larger[: 2 * height, : 2 * width]
            self._pyramid.append(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        return self._pyramid[level]

    def part(self, rows: slice, columns: slice) -> Picture:
        """Return the given ``rows`` and ``columns`` of a whole frame as a picture of their own."""
        part = Picture(self.number, self.gray[rows, columns], self._source, self._turns, self.time)
        part._part = rows, columns
        return part

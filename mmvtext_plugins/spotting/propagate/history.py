"""A buffer of the last few seconds of video, through which new lines are tracked backwards."""

from __future__ import annotations

from collections import deque
from typing import Iterator

import numpy as np

from mmvtext_plugins.spotting.changes import Frame
from mmvtext_plugins.spotting.motion import NO_MOTION, camera_motion
from mmvtext_plugins.spotting.settings import PropagationSettings

# The memory that a frame takes, including its colour planes and its reduced copies.
_BYTES_PER_PIXEL = 2.1
# Only this many recent frames keep their skipped pictures. Those serve to find a caption's first
# frame, which is done soon after it appears.
_FRAMES_WITH_SKIPPED = 20


class History:
    """Keeps the recent frames, and the camera's motion between them.

    Args:
        settings: Gives the limits on the buffer's duration and memory.
    """

    def __init__(self, settings: PropagationSettings) -> None:
        self._settings = settings
        self.frames: deque[Frame] = deque()
        self._camera: dict[Frame, np.ndarray] = {}

    def append(self, frame: Frame) -> None:
        """Add ``frame`` as the latest one, and drop the frames that exceed the limits."""
        frames = self.frames
        if frames:
            frames[-1].picture.forget_color()
        frames.append(frame)
        if len(frames) > _FRAMES_WITH_SKIPPED:
            frames[-_FRAMES_WITH_SKIPPED].skipped = []
        most = self._settings.history_bytes / (_BYTES_PER_PIXEL * frame.picture.gray.size)
        oldest = frame.time - self._settings.history_for
        while len(frames) > 2 and (len(frames) > most or frames[1].time < oldest):
            self._camera.pop(frames.popleft(), None)

    def backwards(self) -> Iterator[tuple[Frame, Frame]]:
        """Return pairs of a frame and the one before it, starting from the latest frame."""
        frames = list(reversed(self.frames))
        return zip(frames, frames[1:])

    def camera(self, before: Frame, after: Frame) -> np.ndarray:
        """Return the camera's motion from ``before`` to ``after``, its next or previous frame."""
        if before.time > after.time:
            return np.linalg.inv(self.camera(after, before))
        if after not in self._camera:
            still = not after.changed.any()
            self._camera[after] = (
                NO_MOTION if still else camera_motion(before.picture, after.picture)
            )
        return self._camera[after]

    def camera_between(self, first: int, last: int) -> np.ndarray:
        """Return the camera's motion from frame number ``first`` to the later ``last``."""
        motion = NO_MOTION
        for after, before in self.backwards():
            if after.picture.number <= first:
                break
            if after.picture.number <= last:
                motion = motion @ self.camera(before, after)
        return motion

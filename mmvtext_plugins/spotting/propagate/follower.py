"""Tracking one line by its pixels from one frame to the next, forwards or backwards."""

from __future__ import annotations

import math
from enum import Enum, auto

import numpy as np

from mmvtext_plugins.core.geometry import TALLEST_CHARACTER, side_lengths
from mmvtext_plugins.spotting.changes import Frame
from mmvtext_plugins.spotting.motion import moved, shifted, zoom_of, zoomed
from mmvtext_plugins.spotting.propagate.history import History
from mmvtext_plugins.spotting.propagate.strokes import Change, Strokes
from mmvtext_plugins.spotting.propagate.template import Match, Template
from mmvtext_plugins.spotting.settings import PropagationSettings
from mmvtext_plugins.video.picture import Picture

# A change is abrupt if this share of it happened in one frame.
_ABRUPT_SHARE = 0.6
# A line has moved if its loss of strokes at the new position is less than this share of the loss at
# the old one.
_LOST_AFTER_A_MOVE = 0.7
# The stricter share for a line that stood and now seems to move on its own. It may only be changing
# colour.
_LOST_AFTER_STANDING = 0.35
# In seconds. A line that has kept its strokes for this long is known to stand.
_SETTLES_IN = 0.06
# In seconds. The time constant with which a raised change threshold falls back.
_THRESHOLD_DECAY_SECONDS = 2.0
# In pixels. A line at rest seems to move this much from frame to frame.
_FLOW_NOISE = 0.2
# A template is renewed once the line has grown or shrunk by this ratio.
_ZOOM_OF_A_TEMPLATE = 1.2


class StepResult(Enum):
    """The result of tracking a line to the next frame."""

    SAME = auto()  # it was found, unchanged
    UNSEEN = auto()  # it was not found, and keeps its predicted motion for now
    DRIFTED = auto()  # its strokes have changed gradually
    ALTERED = auto()  # some of its strokes changed at once
    VANISHED = auto()  # most of its strokes disappeared at once
    LOST = auto()  # it faded out, left the picture, or was not found for too long


class Follower:
    """Tracks one line: by its stroke mask while it stands, and by its template while it moves.

    Args:
        picture: The picture in which tracking starts.
        shape: The line's quad, in its own coordinates.
        pose: The motion from those coordinates to ``picture``.
        settings: The thresholds of propagation.

    Attributes:
        strokes: The line's stroke mask, or None while the line moves.
        settled: Whether the line has been seen to stand still. A new line is not yet settled.
        has_stood: Whether it was ever settled.
        laid_over: Whether it appeared as a caption does, and so will not move with the camera.
        change: How the strokes differed on the latest frame.
        change_threshold: The least change of strokes that counts as abrupt. False alarms raise it.
        went_with_camera: Whether its latest move was one that the whole picture made.
    """

    def __init__(
        self, picture: Picture, shape: np.ndarray, pose: np.ndarray, settings: PropagationSettings
    ) -> None:
        self.settings, self.shape, self.pose = settings, shape, pose
        self.settled, self.went_with_camera, self.change_threshold = (
            False,
            False,
            settings.noticeable,
        )
        self._velocity, self._with_camera = np.zeros(2), True
        self._unseen_for = self._at_rest_for = self._most_contrast = 0.0
        self._placed = shape, pose, moved(shape, pose)
        self._zoom, self._resting_at = 1.0, pose
        self.laid_over = self.has_stood = False
        self.strokes: Strokes | None = None
        self.anchor(picture, standing=True)

    @property
    def quad(self) -> np.ndarray:
        """The line's quad on the latest frame."""
        shape, pose, quad = self._placed
        if shape is not self.shape or pose is not self.pose:
            quad = moved(self.shape, self.pose)
            self._placed = self.shape, self.pose, quad
        return quad

    @property
    def height(self) -> float:
        """The line's height in pixels on the latest frame, which is its quad's shorter side."""
        return float(min(side_lengths(self.quad)))

    def anchor(self, picture: Picture, standing: bool = False) -> None:
        """Take a new template, and a new stroke mask if the line stands.

        Args:
            picture: The picture that later frames are compared with.
            standing: Treat the line as standing from now on, even if it was moving.
        """
        self.template, self.change = Template(picture, self.shape, self.pose), Change()
        self._unseen_for = 0.0
        if standing or self.strokes:
            self.strokes = Strokes(picture, self.quad)

    def renew_strokes(self, picture: Picture) -> None:
        """Take a new stroke mask from ``picture``, but keep the template.

        The old template prevents drift, in which background would slowly replace the line.
        """
        self._most_contrast = max(self._most_contrast, self.strokes.contrast if self.strokes else 0)
        self.strokes, self.change = Strokes(picture, self.quad), Change()

    def stand_for(self, seconds: float) -> None:
        """Record that the line has stayed unchanged for another ``seconds``."""
        self._at_rest_for += seconds
        self.settled |= self._at_rest_for >= _SETTLES_IN
        self.has_stood |= self.settled

    def fits(self, picture: Picture) -> bool:
        """Return whether the template matches ``picture`` in place, whatever the contrast."""
        match = self.template.find(picture, self.pose, self.settings.near_reach)
        return match.fit > self.settings.fit and self._is_near(match.pose, self.pose)

    def is_unchanged(self, picture: Picture) -> bool:
        """Return whether the line stands, and has all its strokes in ``picture``."""
        return bool(self.strokes and self.strokes.change(picture).lost < self.settings.noticeable)

    def is_alike(self, picture: Picture) -> bool:
        """Return whether every character of the template matches ``picture`` in place."""
        return self.template.worst_fit(picture, self.pose) > self.settings.alike

    def step(self, before: Frame, frame: Frame, history: History) -> StepResult:
        """Track the line over one frame, forwards or backwards.

        Args:
            before: The frame that the line is on.
            frame: The next or the previous frame.
            history: The recent frames, which give the camera's motion.

        Returns:
            What happened to the line.
        """
        if self.strokes:
            return self._stand(self.strokes, before, frame, history)
        return self._move(before, frame, history)

    def _stand(self, strokes: Strokes, before: Frame, frame: Frame, history: History) -> StepResult:
        """Step a standing line, by comparing its strokes."""
        settings, earlier = self.settings, self.change
        decay = math.exp(-abs(frame.time - before.time) / _THRESHOLD_DECAY_SECONDS)
        self.change_threshold = max(self.change_threshold * decay, settings.noticeable)
        change = self.change = strokes.change(frame.picture)
        jump = change.at_worst - earlier.at_worst
        abrupt = jump > max(self.change_threshold, _ABRUPT_SHARE * change.at_worst)
        abrupt |= change.lost - earlier.lost > settings.gone
        if change.lost > settings.noticeable:
            camera = history.camera(before, frame)
            match = self._search(frame.picture, camera)
            if self._has_started_moving(strokes, frame.picture, match, camera, abrupt):
                self.strokes, self.settled, self._at_rest_for = None, False, 0.0
                self._go_to(match.pose, camera)
                return StepResult.SAME
            self._most_contrast = max(self._most_contrast, strokes.contrast)
            if change.contrast < settings.faded * self._most_contrast:
                at_once = change.lost > settings.gone or earlier.lost < settings.noticeable
                return StepResult.VANISHED if abrupt and at_once else StepResult.LOST
            if change.lost > settings.gone:
                stays = match.fit > settings.good_fit and self._is_near(match.pose, self.pose)
                if not stays:
                    return StepResult.VANISHED if abrupt else StepResult.LOST
        else:
            self.stand_for(abs(frame.time - before.time))
        if abrupt:
            return StepResult.ALTERED
        return (
            StepResult.DRIFTED
            if change.at_worst > max(settings.replaced, self.change_threshold)
            else StepResult.SAME
        )

    def _has_started_moving(
        self, strokes: Strokes, picture: Picture, match: Match, camera: np.ndarray, abrupt: bool
    ) -> bool:
        """Whether a standing line that has lost its strokes has in fact moved to ``match``."""
        settings, shift = self.settings, self._shift(self.pose, match.pose)
        if match.fit < settings.fit or np.hypot(*shift) < settings.least_move:
            return False
        with_camera = np.hypot(*self._shift(camera @ self.pose, match.pose)) < np.hypot(*shift) / 2
        if with_camera and not self.settled:
            return True
        width, height = side_lengths(self.shape)
        along, across = np.abs(shift[::-1] if height > TALLEST_CHARACTER * width else shift)
        alone = self.settled and (self.laid_over or not with_camera)
        # A new caption with mostly the same words is centred differently, which looks like a move.
        if alone and abrupt and along > 2 * across:
            return False
        # What moves may be only the picture behind the line, so the strokes must move too.
        lost = strokes.change(picture, shift).lost
        most = _LOST_AFTER_STANDING if alone else _LOST_AFTER_A_MOVE
        return match.fit > settings.good_fit and lost < most * self.change.lost

    def _move(self, before: Frame, frame: Frame, history: History) -> StepResult:
        """Step a moving line, by template matching."""
        settings, elapsed = self.settings, abs(frame.time - before.time)
        if not max(before, frame, key=lambda one: one.time).changed.any():  # a repeated frame
            self._at_rest_for += elapsed
            if self._at_rest_for < settings.settle_for:
                return StepResult.UNSEEN if self._unseen_for else StepResult.SAME
        camera = history.camera(before, frame)
        match = self._search(frame.picture, camera)
        found = match.fit >= settings.fit
        pose = match.pose if found else self._predicted_poses(camera)[0]
        if self.template.in_view(frame.picture, pose) < settings.least_in_view:
            return StepResult.LOST
        if not found:
            self.pose, self._unseen_for = pose, self._unseen_for + elapsed
            return StepResult.UNSEEN if self._unseen_for <= settings.coast_for else StepResult.LOST
        self._at_rest_for += elapsed
        if np.hypot(*self._shift(self._resting_at, pose)) > settings.least_move:
            self._at_rest_for, self._resting_at = 0.0, pose
        self._go_to(pose, camera)
        growth = zoom_of(pose) / self.template.zoom
        if self._at_rest_for >= settings.settle_for:
            self.anchor(frame.picture, standing=True)
        elif max(growth, 1 / growth) > _ZOOM_OF_A_TEMPLATE and match.fit > settings.good_fit:
            self.anchor(frame.picture)
        return StepResult.SAME

    def _predicted_poses(self, camera: np.ndarray) -> list[np.ndarray]:
        """Predict the pose from the camera and from constant velocity, the likelier first."""
        poses = [
            camera @ self.pose,
            shifted(zoomed(self.pose, self._zoom, self.quad.sum(0) / 4), self._velocity),
        ]
        return poses if self._with_camera else poses[::-1]

    def _search(self, picture: Picture, camera: np.ndarray) -> Match:
        settings, (likelier, other) = self.settings, self._predicted_poses(camera)
        near = self.template.find(picture, likelier, settings.near_reach)
        if near.fit >= settings.good_fit:
            return near
        far = self.template.find(picture, other, settings.far_reach)
        return far if far.fit > max(near.fit, (settings.fit + settings.good_fit) / 2) else near

    def _go_to(self, pose: np.ndarray, camera: np.ndarray) -> None:
        velocity = self._shift(self.pose, pose)
        off_camera = np.hypot(*self._shift(camera @ self.pose, pose))
        off_course = np.hypot(*(velocity - self._velocity))
        self._with_camera = off_camera < off_course + self.settings.least_move
        self.went_with_camera = bool(off_camera < (np.hypot(*velocity) - _FLOW_NOISE) / 2)
        self._zoom = math.sqrt(self._zoom * zoom_of(pose) / zoom_of(self.pose))
        self.pose, self._velocity, self._unseen_for = pose, velocity, 0.0

    def _shift(self, pose: np.ndarray, other: np.ndarray) -> np.ndarray:
        """How far the line's centre goes from one pose to the other."""
        shift: np.ndarray = moved(self.shape.sum(0)[None] / 4, other - pose)[0]
        return shift

    def _is_near(self, pose: np.ndarray, other: np.ndarray) -> bool:
        return bool(np.hypot(*self._shift(pose, other)) < 2 * self.settings.least_move)

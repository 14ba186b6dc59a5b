"""Following one line by its pixels from a frame to its neighbour, forwards or backwards."""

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

# A change is abrupt if this share of it came in one frame.
_ABRUPT_SHARE = 0.6
# Strokes have moved if no more than this share of those lost in place is lost where they went.
# One that has stood and would move on its own needs the second: it may only be changing colour.
_LOST_AFTER_A_MOVE, _LOST_AFTER_SETTING_OFF = 0.7, 0.35
# In seconds. A line that has kept its strokes for this long is known to stand.
_SETTLES_IN = 0.06
# In seconds. A raised alarm wears off in about this time.
_ALARM_MEMORY = 2.0
# In pixels. A line at rest seems to move this much from frame to frame.
_FLOW_NOISE = 0.2
# A template is taken afresh once the line has grown or shrunk by this ratio.
_ZOOM_OF_A_TEMPLATE = 1.2


class Step(Enum):
    """What a line's pixels say on the next frame."""

    SAME = auto()
    UNSEEN = auto()  # it cannot be found, and goes on with the camera for now
    DRIFTED = auto()  # its strokes have come to differ little by little
    ALTERED = auto()  # some of its strokes changed at once
    VANISHED = auto()  # most of them did
    LOST = auto()


class Follower:
    """A line's place and look. It stands, known by its strokes, or moves, known by its template.

    Args:
        shape: The line's quad, in its own coordinates.
        pose: The motion from those to ``picture``.

    Attributes:
        strokes: None while the line moves.
        settled: Whether the line is known to stand, as opposed to not yet having been seen to move.
        has_stood: Whether it was ever settled.
        laid_over: Whether it appeared as a caption does, and so will not go with the camera.
        change: How the strokes differed on the latest frame.
        alarm: The least abrupt change that counts.
        went_with_camera: Whether its latest move was one that the whole picture made.
    """

    def __init__(
        self, picture: Picture, shape: np.ndarray, pose: np.ndarray, settings: PropagationSettings
    ) -> None:
        self.settings, self.shape, self.pose = settings, shape, pose
        self.settled, self.went_with_camera, self.alarm = False, False, settings.noticeable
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
        return float(min(side_lengths(self.quad)))

    def anchor(self, picture: Picture, standing: bool = False) -> None:
        """Take the line's look in ``picture`` as the one to compare with from now on."""
        self.template, self.change = Template(picture, self.shape, self.pose), Change()
        self._unseen_for = 0.0
        if standing or self.strokes:
            self.strokes = Strokes(picture, self.quad)

    def renew_strokes(self, picture: Picture) -> None:
        """As ``anchor``, but keep the template, so that scenery cannot slowly replace the line."""
        self._most_contrast = max(self._most_contrast, self.strokes.contrast if self.strokes else 0)
        self.strokes, self.change = Strokes(picture, self.quad), Change()

    def stand_for(self, seconds: float) -> None:
        """Note that the line has stayed as it was for another while."""
        self._at_rest_for += seconds
        self.settled |= self._at_rest_for >= _SETTLES_IN
        self.has_stood |= self.settled

    def fits(self, picture: Picture) -> bool:
        """Whether ``picture`` has the line's pattern in its place, in whatever contrast."""
        match = self.template.find(picture, self.pose, self.settings.near_reach)
        return match.fit > self.settings.fit and self._is_near(match.pose, self.pose)

    def is_unchanged(self, picture: Picture) -> bool:
        """Whether the line stands, and has all its strokes in ``picture``."""
        return bool(self.strokes and self.strokes.change(picture).lost < self.settings.noticeable)

    def is_alike(self, picture: Picture) -> bool:
        """Whether each of the line's characters has its pattern in ``picture``."""
        return self.template.worst_fit(picture, self.pose) > self.settings.alike

    def step(self, before: Frame, frame: Frame, history: History) -> Step:
        """Go from ``before`` to its neighbour ``frame``."""
        if self.strokes:
            return self._stand(self.strokes, before, frame, history)
        return self._move(before, frame, history)

    def _stand(self, strokes: Strokes, before: Frame, frame: Frame, history: History) -> Step:
        settings, earlier = self.settings, self.change
        calming = math.exp(-abs(frame.time - before.time) / _ALARM_MEMORY)
        self.alarm = max(self.alarm * calming, settings.noticeable)
        change = self.change = strokes.change(frame.picture)
        jump = change.at_worst - earlier.at_worst
        abrupt = jump > max(self.alarm, _ABRUPT_SHARE * change.at_worst)
        abrupt |= change.lost - earlier.lost > settings.gone
        if change.lost > settings.noticeable:
            camera = history.camera(before, frame)
            match = self._search(frame.picture, camera)
            if self._has_set_off(strokes, frame.picture, match, camera, abrupt):
                self.strokes, self.settled, self._at_rest_for = None, False, 0.0
                self._go_to(match.pose, camera)
                return Step.SAME
            self._most_contrast = max(self._most_contrast, strokes.contrast)
            if change.contrast < settings.faded * self._most_contrast:
                at_once = change.lost > settings.gone or earlier.lost < settings.noticeable
                return Step.VANISHED if abrupt and at_once else Step.LOST
            if change.lost > settings.gone:
                stays = match.fit > settings.good_fit and self._is_near(match.pose, self.pose)
                if not stays:
                    return Step.VANISHED if abrupt else Step.LOST
        else:
            self.stand_for(abs(frame.time - before.time))
        if abrupt:
            return Step.ALTERED
        return Step.DRIFTED if change.at_worst > max(settings.replaced, self.alarm) else Step.SAME

    def _has_set_off(
        self, strokes: Strokes, picture: Picture, match: Match, camera: np.ndarray, abrupt: bool
    ) -> bool:
        """Whether a standing line whose strokes have left their place is itself at ``match``."""
        settings, shift = self.settings, self._shift(self.pose, match.pose)
        if match.fit < settings.fit or np.hypot(*shift) < settings.least_move:
            return False
        with_camera = np.hypot(*self._shift(camera @ self.pose, match.pose)) < np.hypot(*shift) / 2
        if with_camera and not self.settled:
            return True
        width, height = side_lengths(self.shape)
        along, across = np.abs(shift[::-1] if height > TALLEST_CHARACTER * width else shift)
        alone = self.settled and (self.laid_over or not with_camera)
        # A caption that shares most of its words with the last one is centred a little differently.
        if alone and abrupt and along > 2 * across:
            return False
        # What moves may be only the picture behind the line, so the strokes must move too.
        lost = strokes.change(picture, shift).lost
        most = _LOST_AFTER_SETTING_OFF if alone else _LOST_AFTER_A_MOVE
        return match.fit > settings.good_fit and lost < most * self.change.lost

    def _move(self, before: Frame, frame: Frame, history: History) -> Step:
        settings, elapsed = self.settings, abs(frame.time - before.time)
        if not max(before, frame, key=lambda one: one.time).changed.any():  # a repeated frame
            self._at_rest_for += elapsed
            if self._at_rest_for < settings.settle_for:
                return Step.UNSEEN if self._unseen_for else Step.SAME
        camera = history.camera(before, frame)
        match = self._search(frame.picture, camera)
        found = match.fit >= settings.fit
        pose = match.pose if found else self._guesses(camera)[0]
        if self.template.in_view(frame.picture, pose) < settings.least_in_view:
            return Step.LOST
        if not found:
            self.pose, self._unseen_for = pose, self._unseen_for + elapsed
            return Step.UNSEEN if self._unseen_for <= settings.coast_for else Step.LOST
        self._at_rest_for += elapsed
        if np.hypot(*self._shift(self._resting_at, pose)) > settings.least_move:
            self._at_rest_for, self._resting_at = 0.0, pose
        self._go_to(pose, camera)
        growth = zoom_of(pose) / self.template.zoom
        if self._at_rest_for >= settings.settle_for:
            self.anchor(frame.picture, standing=True)
        elif max(growth, 1 / growth) > _ZOOM_OF_A_TEMPLATE and match.fit > settings.good_fit:
            self.anchor(frame.picture)
        return Step.SAME

    def _guesses(self, camera: np.ndarray) -> list[np.ndarray]:
        """The poses if it goes with the camera and if it keeps its course, the likelier first."""
        guesses = [
            camera @ self.pose,
            shifted(zoomed(self.pose, self._zoom, self.quad.sum(0) / 4), self._velocity),
        ]
        return guesses if self._with_camera else guesses[::-1]

    def _search(self, picture: Picture, camera: np.ndarray) -> Match:
        settings, (likelier, other) = self.settings, self._guesses(camera)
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

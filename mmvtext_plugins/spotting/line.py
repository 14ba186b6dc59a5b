"""The state of one line of text while it is tracked: its path, detections and readings."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.ocr.models import Reading
from mmvtext_plugins.spotting.changes import Frame, Moment
from mmvtext_plugins.spotting.motion import moved
from mmvtext_plugins.spotting.propagate.follower import Follower

# A line keeps at most this many detections, even if it stays for hours.
_MOST_DETECTIONS = 256
# It keeps at most this many readings.
_MOST_READINGS = 32
# In pixels of the detector's input. A box that is less tall than this gets less weight.
_WELL_SEEN_HEIGHT = 20
# The relative weight of a box whose line may be cut off by the picture's edge.
_WEIGHT_AT_THE_EDGE = 0.05
# A reading of fused frames has already beaten the other readings, so they must not outvote it.
_WEIGHT_OF_FUSED_FRAMES = 1e3
# The least share of a new box in the running average of a line's shape, among equal weights.
_LEAST_GAIN = 0.25
# A line's background is busy if more than this share of the blocks in its box change.
_BUSY_SHARE = 0.4
_CORNER_ORDERS = (np.arange(4) + np.arange(4)[:, None]) % 4


class Detection(NamedTuple):
    """One detection of a line, on one frame.

    Attributes:
        moment: The frame on which it was detected.
        quad: Its corners: in the picture's coordinates at first, and in the line's own coordinates
            once it has been added to a line.
        score: The detector's score.
        seen_height: The box's height in the detector's input.
        whole: Whether it is clear of the picture's edges.
        caption: The detector's probability that it is a caption, or NaN if the detector gives none.
    """

    moment: Moment
    quad: np.ndarray
    score: float
    seen_height: float
    whole: bool
    caption: float = np.nan

    @property
    def weight(self) -> float:
        """The weight of this box among the detections of the same line."""
        sharpness = min(self.seen_height / _WELL_SEEN_HEIGHT, 1)
        return self.score**2 * sharpness * (1 if self.whole else _WEIGHT_AT_THE_EDGE) + 1e-6


class Vote(NamedTuple):
    """One reading of a line, as a vote on its text.

    Attributes:
        reading: What the recogniser read.
        quad: The box that was read, in the line's own coordinates.
        height: The line's height in pixels when it was read.
        whole: Whether the box was clear of the picture's edges.
        frames: The number of frames that a fused reading stands for, and 1 for any other reading.
    """

    reading: Reading
    quad: np.ndarray
    height: float
    whole: bool
    frames: int = 1

    @property
    def weight(self) -> float:
        """The weight of this reading in the vote.

        The high power of the confidence lets one confident reading outvote several blurred ones.
        """
        trust = self.reading.confidence**8 * min(self.height, 2 * _WELL_SEEN_HEIGHT)
        trust *= 1 if self.frames == 1 else _WEIGHT_OF_FUSED_FRAMES * math.log(self.frames)
        return trust * (1 if self.whole else _WEIGHT_AT_THE_EDGE) + 1e-9


class Line:
    """A line of text that is being tracked. It becomes a ``Track`` when it ends.

    The line's own coordinates are those of the picture in which it was first detected.

    Args:
        follower: Tracks the line's pixels from frame to frame.
        first: The moment at which the line appears.
        stop: The first moment at which it is no longer known to be there.

    Attributes:
        poses: Pairs of a frame number and the motion from the line's own coordinates to that frame.
            The motion is interpolated linearly between them.
        holes: Intervals between ``first`` and ``stop`` in which the line is not reported.
        looks: How many looks could have detected it.
        misses: How many of the latest looks in a row did not detect it.
        sudden_start: Whether it appeared from one frame to the next, within a shot.
        sudden_end: Whether it disappeared in that way.
        outlasts_cut: Whether it stayed in place across a shot cut.
        busy_for: The seconds for which it stood still while its background changed.
        with_camera_for: The seconds for which it moved with the whole picture.
        replaced: Whether it ended because its pixels changed. No later line in its place can then
            start before its end.
        suspected: Whether its pixels have changed abruptly, so that it needs to be read again.
        verify_from: The earliest time at which it may be read again for that reason.
        followed: Whether it is tracked: it was legible when it was found, or it may be an illegible
            caption. Otherwise it only marks a false detection, so that this is not read again.
        was_reread: Whether its final reading, from fused frames, has been made or is not needed.
        turns: The quarter turns that its crop needs in addition to the usual orientation.
        rivals: Other lines that duplicate this one: they cover the same text with another box.
        detections: Its detections, oldest first.
        votes: Its readings, in order of falling weight.
        false_alarms: How often it was read again after a change and proved to be the same line.
        color: The blue, green and red of its strokes, if it stands still.
    """

    def __init__(self, follower: Follower, first: Moment, stop: Moment) -> None:
        self.follower, self.first, self.stop = follower, first, stop
        self.poses = deque([(first.number, follower.pose)])
        self.holes: list[tuple[Moment, Moment]] = []
        self.detections: list[Detection] = []
        self.votes: list[Vote] = []
        self.looks = self.misses = self.turns = self.false_alarms = 0
        self.suspected, self.verify_from, self.was_reread = False, 0.0, False
        self.sudden_start = self.sudden_end = self.outlasts_cut = self.replaced = False
        self.busy_for = self.with_camera_for = 0.0
        self.color: tuple[float, ...] = (0.0, 0.0, 0.0)
        self.rivals: list[Line] = []
        self.followed = True

    @property
    def quad(self) -> np.ndarray:
        """The line's quad on the latest frame that it was tracked to."""
        return self.follower.quad

    @property
    def best(self) -> Reading:
        """The reading with the greatest weight."""
        return self.votes[0].reading

    @property
    def has_moved(self) -> bool:
        """Whether the line has moved in the picture at any time."""
        return len(self.poses) > 1

    @property
    def legible(self) -> bool:
        """Whether the best reading is confident enough for the line to be text.

        A short reading needs more confidence, because background often reads as a character or two.
        """
        settings, best = self.follower.settings, self.best
        return best.confidence >= (
            settings.legible if len(best.text) > 2 else settings.legible_if_short
        )

    def is_due(self, time: float) -> bool:
        """Return whether the line needs to be read again, and may be read at ``time``."""
        return self.suspected and time >= self.verify_from

    def note_surroundings(
        self, follower: Follower, before: Frame, frame: Frame, share: float
    ) -> None:
        """Accumulate evidence of whether the line is an overlay or a part of the scene.

        Args:
            follower: The follower that has just stepped between the two frames, in either
                direction.
            before: The earlier frame.
            frame: The later frame.
            share: The share of the blocks in the line's box that changed.
        """
        if not follower.strokes:
            self.with_camera_for += (frame.time - before.time) * follower.went_with_camera
        elif share > _BUSY_SHARE and follower.change.lost < follower.settings.replaced:
            self.busy_for += frame.time - before.time
            self.outlasts_cut |= frame.cut

    def reads_as(self, reading: Reading) -> bool:
        """Return whether any earlier reading has the same letters and digits as ``reading``."""
        return any(normalize(vote.reading.text) == normalize(reading.text) for vote in self.votes)

    def add_detection(self, detection: Detection) -> None:
        """Add a ``detection`` on the latest frame, and move the line's shape towards it."""
        detection = detection._replace(quad=self._own(detection.quad))
        self.detections.append(detection)
        if len(self.detections) > _MOST_DETECTIONS:
            del self.detections[1:-1:2]
            self.looks //= 2
        recent = sum(one.weight for one in self.detections[-round(1 / _LEAST_GAIN) :])
        self.follower.shape = self.follower.shape + (detection.quad - self.follower.shape) * (
            detection.weight / recent
        )
        self.looks, self.misses = self.looks + 1, 0

    def add_reading(self, reading: Reading, quad: np.ndarray, whole: bool) -> None:
        """Add a reading that was made on the latest frame.

        Args:
            reading: What the recogniser read.
            quad: The box that was read, in the picture's coordinates.
            whole: Whether the box is clear of the picture's edges.
        """
        self.add_votes([Vote(reading, self._own(quad), self.follower.height, whole)])

    def add_fused_reading(self, reading: Reading, quad: np.ndarray) -> None:
        """Add the reading of the line's fused frames, which outweighs all earlier readings.

        Args:
            reading: What the recogniser read.
            quad: The box that was read. It replaces the line's shape if the two differ much.
        """
        own = self._own(quad)
        if np.abs(own - self.follower.shape).max() > self.follower.height / 3:
            self.follower.shape = own
            self.detections = [one._replace(quad=own) for one in self.detections]
        # A line that was found again has several such readings. The longest showing counts most.
        frames = self.stop.number - self.first.number
        self.add_votes([Vote(reading, own, self.follower.height, True, frames)])

    def add_votes(self, votes: list[Vote]) -> None:
        """Add ``votes``, and keep only the readings with the greatest weights."""
        self.votes = sorted(self.votes + votes, key=lambda vote: -vote.weight)[:_MOST_READINGS]

    def poses_at(self, numbers: np.ndarray) -> np.ndarray:
        """Return the motion from the line's own coordinates to each frame in ``numbers``."""
        known = np.array([number for number, _ in self.poses])
        poses = np.array([pose for _, pose in self.poses])
        place = np.interp(numbers, known, np.arange(len(known)))
        before = place.astype(int)
        after, share = np.minimum(before + 1, len(known) - 1), (place - before)[:, None, None]
        between: np.ndarray = poses[before] * (1 - share) + poses[after] * share
        return between

    def quad_at(self, number: int) -> np.ndarray:
        """Return the line's quad on frame ``number``, using its current shape."""
        pose = self.poses_at(np.array([number]))[0] if self.has_moved else self.poses[0][1]
        return moved(self.follower.shape, pose)

    def merge_earlier(self, earlier: Line, longest_gap: float) -> None:
        """Merge an ended line into this one, which is the same text found again.

        Args:
            earlier: The ended line. Its path, detections, readings and rivals are taken over.
            longest_gap: In seconds. A longer gap between the two lines becomes a hole.
        """
        stood = not (earlier.has_moved or self.has_moved) and _is_near(earlier.quad, self.quad)
        shapes = earlier.follower.shape, self.follower.shape
        to_own = np.eye(3) if stood else _similarity(*shapes)
        from_own = np.linalg.inv(to_own)
        last = min(earlier.stop.number, self.first.number) - 1
        if not stood and earlier.first.number <= last:
            past = [(number, pose) for number, pose in earlier.poses if number < last]
            past.append((last, earlier.poses_at(np.array([last]))[0]))
            if self.poses[0][0] > self.first.number:
                self.poses.appendleft((self.first.number, self.poses[0][1]))
            self.poses.extendleft((number, pose @ from_own) for number, pose in reversed(past))
        if self.first.time - earlier.stop.time > longest_gap:
            self.holes.append((earlier.stop, self.first))
        if earlier.first < self.first:
            self.first, self.sudden_start = earlier.first, earlier.sudden_start
        self.holes += earlier.holes
        self.detections[:0] = [s._replace(quad=moved(s.quad, to_own)) for s in earlier.detections]
        self.add_votes([vote._replace(quad=moved(vote.quad, to_own)) for vote in earlier.votes])
        self.looks += earlier.looks
        self.outlasts_cut |= earlier.outlasts_cut
        self.busy_for += earlier.busy_for
        self.with_camera_for += earlier.with_camera_for
        for rival in earlier.rivals:
            rival.rivals.remove(earlier)
            self.add_rival(rival)

    def add_rival(self, other: Line) -> None:
        """Record, on both lines, that ``other`` covers the same text as this one."""
        if other is not self and other not in self.rivals:
            self.rivals.append(other)
            other.rivals.append(self)

    def _own(self, quad: np.ndarray) -> np.ndarray:
        """Convert a quad on the latest frame to the line's coordinates and corner order."""
        orders = moved(quad, np.linalg.inv(self.follower.pose))[_CORNER_ORDERS]
        own: np.ndarray = orders[np.square(orders - self.follower.shape).sum((1, 2)).argmin()]
        return own


def quads_of(items: Sequence[Line] | Sequence[Detection]) -> np.ndarray:
    """Return the quads of ``items``, which are lines or detections, with shape (items, 4, 2)."""
    return np.array([item.quad for item in items], np.float64).reshape(-1, 4, 2)


def _is_near(quad: np.ndarray, other: np.ndarray) -> bool:
    """Whether each of two quads has its centre within the other's upright bounds."""
    reach = np.minimum(np.ptp(quad, axis=0), np.ptp(other, axis=0)) / 2
    return bool((np.abs(quad.mean(0) - other.mean(0)) < reach).all())


def _similarity(quad: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The translation and scaling that bring ``quad`` closest to ``target``."""
    centres = quad.mean(0), target.mean(0)
    zoom = np.linalg.norm(target - centres[1]) / (np.linalg.norm(quad - centres[0]) + 1e-6)
    x, y = centres[1] - zoom * centres[0]
    return np.array([[zoom, 0, x], [0, zoom, y], [0, 0, 1]])

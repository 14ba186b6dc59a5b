"""Tracking all the live lines from one frame to the next."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.geometry import Shapes, upright_bounds
from mmvtext_plugins.ocr.models import Models, Reading
from mmvtext_plugins.spotting.changes import Frame, Moment
from mmvtext_plugins.spotting.line import Line, quads_of
from mmvtext_plugins.spotting.motion import NO_MOTION
from mmvtext_plugins.spotting.propagate.follower import Follower, StepResult
from mmvtext_plugins.spotting.propagate.history import History
from mmvtext_plugins.spotting.propagate.verify import verify
from mmvtext_plugins.spotting.settings import PropagationSettings

# In seconds. A line that replaced another and is replaced sooner than this is a running counter,
# which changes too quickly to be read.
_BRIEFEST_SUCCESSOR = 0.09


class Propagator:
    """Tracks the live lines from frame to frame, and ends each on its exact last frame.

    Args:
        models: The detector and the recogniser.
        settings: The thresholds of propagation.

    Attributes:
        live: The lines on the latest frame.
        ended: The lines that have ended, and may still be found again.
        successors: The lines that have just replaced another in its place. The caller clears this
            list.
        fine_print: The height in pixels below which a line is fine print, or 0 if the picture has
            few such lines.
        history: The recent frames.
    """

    def __init__(self, models: Models, settings: PropagationSettings) -> None:
        self._models, self._settings = models, settings
        self.history = History(settings)
        self.live: list[Line] = []
        self.ended: list[Line] = []
        self.successors: list[Line] = []
        self.fine_print = 0.0

    def advance(self, frame: Frame) -> None:
        """Track every live line to ``frame``, which is the next one of the video."""
        before = self.history.frames[-1] if self.history.frames else frame
        self.history.append(frame)
        if not self.live:
            return
        shares = frame.changed_shares(upright_bounds(quads_of(self.live)))
        for line, share in zip(list(self.live), shares):
            if not line.followed:
                if frame.time > line.detections[-1].moment.time + self._settings.scenery_for:
                    self.end(line)
            elif not share and line.follower.strokes and not line.is_due(frame.time):
                line.follower.stand_for(frame.time - before.time)
                line.stop = frame.following
            else:
                self._step(line, before, frame, share)

    def count_fine_print(self) -> None:
        """Set ``fine_print`` from the recent lines that have stood still."""
        standing = [
            line for line in self.live + self.ended if line.legible and line.follower.has_stood
        ]
        small = self._settings.fine_print_height * min(self.history.frames[-1].picture.gray.shape)
        count = np.count_nonzero(Shapes.of(quads_of(standing)).short < small)
        self.fine_print = small if count >= self._settings.fine_print_lines else 0.0

    def end(self, line: Line) -> None:
        """Stop tracking ``line``."""
        self.live.remove(line)
        if line.followed:
            self.ended.append(line)

    def new_line(self, quad: np.ndarray) -> Line:
        """Start tracking a line at ``quad`` on the latest frame, and return it."""
        frame = self.history.frames[-1]
        follower = Follower(frame.picture, quad, NO_MOTION, self._settings)
        self.live.append(Line(follower, frame.moment, frame.following))
        return self.live[-1]

    def _step(self, line: Line, before: Frame, frame: Frame, share: float) -> None:
        follower, pose = line.follower, line.follower.pose
        step = follower.step(before, frame, self.history)
        may_move = line.legible and (self._settings.follows_motion or follower.laid_over)
        if not (follower.strokes or may_move):
            self.live.remove(line)  # it is no caption
            return
        if follower.pose is not pose:
            if line.poses[-1][0] < before.picture.number:
                line.poses.append((before.picture.number, pose))
            line.poses.append((frame.picture.number, follower.pose))
        if (
            step in (StepResult.SAME, StepResult.DRIFTED)
            and follower.strokes
            and frame.has_onset_in(line.quad)
        ):
            step = (
                StepResult.ALTERED
                if follower.change.at_worst > self._settings.noticeable / 2
                else step
            )
        if step is StepResult.SAME and line.is_due(frame.time):
            line.suspected = follower.change.at_worst > self._settings.noticeable
        if step in (StepResult.VANISHED, StepResult.LOST):
            self._end_by_change(line, frame, step is StepResult.VANISHED)
        elif step is not StepResult.UNSEEN and self._stays(line, frame, step):
            line.stop = frame.following
            line.note_surroundings(follower, before, frame, share)

    def _stays(self, line: Line, frame: Frame, step: StepResult) -> bool:
        """Whether a line that was found is still the same one. If it is not, it is ended."""
        if not line.follower.strokes:
            line.suspected = False
        if step is StepResult.SAME and not line.is_due(frame.time):
            return True
        abrupt, small = step is StepResult.ALTERED, line.follower.height < self.fine_print
        ended, successor = verify(line, frame.picture, abrupt, small, self._models)
        if ended:
            self._end_by_change(line, frame, abrupt)
            brief = not line.looks and line.stop.time - line.first.time < _BRIEFEST_SUCCESSOR
            if successor and not brief:
                self._start_successor(line, successor)
        return not ended

    def _start_successor(self, line: Line, reading: Reading) -> None:
        """Start the line that has replaced ``line``. The detector may never look at it."""
        successor = self.new_line(line.quad)
        successor.first, successor.sudden_start = line.stop, line.sudden_end
        successor.follower.laid_over = line.follower.laid_over
        successor.color, successor.turns = line.color, line.turns
        inherited = line.detections[-1]._replace(moment=line.stop, quad=line.quad, seen_height=0)
        successor.detections.append(inherited)
        successor.add_reading(reading, line.quad, line.votes[0].whole)
        self.successors.append(successor)

    def _end_by_change(self, line: Line, frame: Frame, at_once: bool) -> None:
        """End a line whose pixels changed, and find its last frame among the skipped ones."""
        follower = line.follower
        if follower.strokes:
            line.replaced = True
            line.sudden_end = at_once and follower.settled and not frame.cut
            for picture, after in zip(frame.skipped, [*frame.skipped[1:], frame.picture]):
                if follower.strokes.change(picture).at_worst > follower.change.at_worst / 2:
                    break
                line.stop = Moment.of(after)
        self.end(line)

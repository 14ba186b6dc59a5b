"""Backward tracking of a new line through the recent frames, to find its first frame."""

from __future__ import annotations

import copy

from mmvtext_plugins.core.geometry import upright_bounds
from mmvtext_plugins.spotting.changes import Frame, Moment
from mmvtext_plugins.spotting.line import Line
from mmvtext_plugins.spotting.propagate.follower import Follower, StepResult
from mmvtext_plugins.spotting.propagate.history import History


def trace_back(line: Line, history: History, not_before: Moment) -> None:
    """Track a new line backwards, and extend its start and its path to where it appeared.

    Args:
        line: A line that has just been detected. It is changed in place.
        history: The recent frames.
        not_before: When another line left this place. A standing line cannot start earlier.
    """
    follower, latest = copy.copy(line.follower), history.frames[-1]
    stays = latest.ahead is not latest.picture and follower.is_unchanged(latest.ahead)
    follower.settled |= stays
    for after, frame in history.backwards():
        if after.moment > line.first:
            continue
        stood, pose = bool(follower.strokes), follower.pose
        share = after.changed_shares(upright_bounds(follower.quad[None]))[0]
        step = StepResult.SAME
        if stood and not share:
            follower.stand_for(after.time - frame.time)
        else:
            step = _step_back(follower, after, frame, history, frame.moment < not_before)
        if not (line.legible or follower.strokes):
            break
        blocked = frame.moment < not_before and (stays or (stood and not line.has_moved))
        if blocked or step not in (StepResult.SAME, StepResult.UNSEEN):
            if stood and line.first == after.moment:
                # The line that it replaced may look like itself, a little to one side.
                jumped = (
                    blocked and not follower.strokes and (stays or after.ahead is after.picture)
                )
                changed = jumped or step in (StepResult.VANISHED, StepResult.ALTERED)
                line.sudden_start = changed and not after.cut
                line.first = max(_first_moment_shown(follower, after), min(not_before, line.first))
            break
        if follower.pose is not pose:
            if line.poses[0][0] > after.picture.number:
                line.poses.appendleft((after.picture.number, pose))
            line.poses.appendleft((frame.picture.number, follower.pose))
        if step is StepResult.SAME:
            line.first = frame.moment
            line.note_surroundings(follower, frame, after, share)
    line.follower.laid_over = line.sudden_start
    line.follower.settled |= not line.has_moved and follower.settled


def _step_back(
    follower: Follower, after: Frame, frame: Frame, history: History, taken: bool
) -> StepResult:
    """Track a line one frame back. The pixels alone decide, with no reading.

    Args:
        follower: The line's follower.
        after: The frame that the line is on.
        frame: The frame before that.
        history: The recent frames.
        taken: Whether another line is known to have been in this place on ``frame``.
    """
    settings, step = follower.settings, follower.step(after, frame, history)
    if step not in (StepResult.ALTERED, StepResult.DRIFTED):
        return step
    change = follower.change
    # A change of background also removes some strokes, and lowers the fit of the characters.
    if step is StepResult.ALTERED and change.lost_at_worst > (
        settings.replaced if taken else settings.gone
    ):
        return StepResult.SAME if follower.is_alike(frame.picture) else step
    if change.lost > settings.replaced:
        if not follower.fits(frame.picture):
            return StepResult.SAME if change.lost < settings.gone else StepResult.LOST
        follower.renew_strokes(frame.picture)  # it is fading, or being coloured
    return StepResult.SAME


def _first_moment_shown(follower: Follower, frame: Frame) -> Moment:
    """The moment of ``frame``, or of the earliest skipped picture that already shows the line."""
    first, least = frame.moment, max(follower.change.at_worst / 2, follower.settings.noticeable)
    for picture in reversed(frame.skipped):
        if not follower.strokes or follower.strokes.change(picture).at_worst > least:
            break
        first = Moment.of(picture)
    return first

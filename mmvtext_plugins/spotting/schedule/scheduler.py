"""The detection schedule: splits a video into windows, and chooses the looks for each."""

from __future__ import annotations

import math
from itertools import chain
from typing import Iterable, Iterator, NamedTuple

import cv2
import numpy as np

from mmvtext_plugins.ocr.models import FULL_FRAME_PIXELS, MOST_ENLARGEMENT
from mmvtext_plugins.spotting.changes import Frame, find_onsets
from mmvtext_plugins.spotting.schedule.looks import Look, bands, rows_seen
from mmvtext_plugins.spotting.schedule.novelty import NoveltyDetector
from mmvtext_plugins.spotting.settings import Settings


class Window(NamedTuple):
    """A run of consecutive frames, and the looks to take at the last of them."""

    frames: list[Frame]
    looks: list[Look]


class DetectionScheduler:
    """Chooses the frames and rows on which the detector runs, and their resolution.

    A band gets a look as soon as something like a caption appears in it. Twice a second, a survey
    looks at all the rows that have something new. While there is credit, a survey has a higher
    resolution and uses the sharpest recent frame. New text earns credit.

    Args:
        first: The video's first frame.
        settings: The engine's settings.

    Attributes:
        fine_print: The caller sets this while the picture is full of small text, which can be
            detected only at the highest resolution.
    """

    def __init__(self, first: Frame, settings: Settings) -> None:
        self._change, self._settings = settings.change, settings.schedule
        self._first, (self._height, self._width) = first, first.picture.gray.shape
        sizes, rows = self._settings.survey_sizes, len(first.changed)
        self._scales = sorted(set(map(self._scale, sizes)))
        self._novelty, self._surveyed = NoveltyDetector(self._change), cv2.bitwise_not(first.small)
        self._surveyed_at, self._paid_at = -math.inf, first.time
        self._credit, self._wants_closest, self.fine_print = (
            self._settings.first_credit,
            False,
            False,
        )
        self._has_moved, self._eager_until = False, first.time + self._settings.eager_for
        # For each scale: the rows that it has not seen as they are now, and when it was last used.
        self._stale = np.ones((len(self._scales), rows), bool)
        self._used_at = np.full(len(self._scales), -math.inf)
        # For each row: whether captions appear there, and how often it was recently looked at.
        self._expected, self._wariness = np.zeros(rows, bool), np.zeros(rows)

    def reward(self, height: float, moves: bool) -> None:
        """Add credit for a new line that was read with confidence.

        Args:
            height: The line's height, in pixels.
            moves: Whether the line moves.
        """
        small = height * self._scales[min(1, len(self._scales) - 1)] < self._settings.small_height
        self._wants_closest |= small
        if moves:
            self._eager_until = self._paid_at + self._settings.eager_for
        self._credit += self._settings.credit_for_a_line * (1 if moves else small / 2)

    def expect_captions(self, top: float, bottom: float) -> None:
        """Record that a caption has appeared between the pixel rows ``top`` and ``bottom``."""
        block = self._first.block_size
        self._expected[int(max(top, 0) // block) : int(bottom // block) + 1] = True

    def windows(self, later: Iterable[Frame]) -> Iterator[Window]:
        """Split the first frame and all ``later`` ones into windows, and yield those in order."""
        frames = chain([self._first], later)
        if self._settings.every_frame:
            whole = Look(0, self._height, self._scale(FULL_FRAME_PIXELS))
            yield from (Window([frame], [whole]) for frame in frames)
            return
        pending: list[Frame] = []
        onset: Frame | None = None
        for frame in frames:
            pending.append(frame)
            onset = onset or (frame if self._onsets([frame]).any() else None)
            # Wait as long as the caption is known to stay, so that one look serves several onsets.
            urgent = onset is not None and onset.ahead.number <= frame.picture.number
            due = frame.following.time > self._surveyed_at + self._settings.survey_interval
            if urgent or due:
                count = len(pending) if onset else self._best_to_survey(pending)
                yield self._window(pending[:count], due)
                pending, onset = pending[count:], None
        if pending:
            unseen_for = pending[-1].time - self._surveyed_at
            yield self._window(pending, unseen_for > self._settings.survey_interval / 2)

    def _scale(self, size: int) -> float:
        return min(math.sqrt(size / (self._height * self._width)), MOST_ENLARGEMENT)

    def _bands(self, rows: np.ndarray, scale: float) -> list[Look]:
        return bands(rows, scale, self._first.block_size, self._height)

    def _least_onset(self) -> np.ndarray:
        """The onset threshold of each row. It is higher in rows with many false onsets."""
        wary = 1 + np.minimum(self._wariness, 1) * self._settings.most_wariness
        least: np.ndarray = self._change.onset_density * wary * ~self._expected
        return least

    def _onsets(self, frames: list[Frame]) -> np.ndarray:
        """The rows where a caption may have appeared."""
        eager = self._paid_at < self._eager_until
        strengths = [one.creeping_strength if eager else one.onset_strength for one in frames]
        rows: np.ndarray = np.max(strengths, axis=0) > self._least_onset()
        return rows

    def _best_to_survey(self, pending: list[Frame]) -> int:
        """How many frames the window takes: up to the sharpest, if credit allows a close look."""
        if self._settings.captions_only or self._credit < self._settings.survey_sizes[1]:
            return len(pending)
        earliest = self._surveyed_at + self._settings.survey_interval / 2
        choices = [len(pending) - 1]
        while choices[-1] and pending[choices[-1] - 1].time >= earliest:
            if pending[choices[-1]].cut:
                break
            choices.append(choices[-1] - 1)
        return 1 + max(choices, key=lambda index: pending[index].sharpness)

    def _window(self, frames: list[Frame], survey: bool) -> Window:
        """Choose the looks for a window: bands for its onsets, and a survey if one is needed."""
        frame, settings = frames[-1], self._settings
        elapsed, self._paid_at = frame.time - self._paid_at, frame.time
        self._credit = min(self._credit + settings.credit_rate * elapsed, settings.most_credit)
        onsets, band_scale = self._onsets(frames), self._band_scale()
        broad = rows_seen(self._bands(onsets, band_scale)) > settings.tallest_band * self._height
        self._wariness *= math.exp(-elapsed / settings.wary_for)
        self._wariness += onsets * (not broad) / settings.looks_to_be_wary
        looks = []
        if survey or broad:
            # A caption that fades in has no onset between two frames, but has one between surveys.
            gradual = find_onsets(self._surveyed, frame, self._change).standing.max(1)
            gradual = gradual > np.maximum(self._least_onset(), self._change.onset_density)
            # What is still fading in must be new at the next survey too.
            fading = cv2.absdiff(frame.small, frame.small_ahead) > self._change.rigid_shade
            self._surveyed = cv2.copyTo(self._surveyed, fading.view(np.uint8), frame.small.copy())
            self._surveyed_at = frame.time
            appeared = gradual | onsets
            onsets = (appeared & self._expected) | (onsets & (not broad))
            looks = self._survey(frame, appeared & ~onsets)
            self._wariness += (
                gradual * (settings.captions_only and not broad) / settings.looks_to_be_wary
            )
        boxes = np.concatenate([one.onset_boxes for one in frames])
        unseen = [
            band if broad or self._expects(band) else band.narrowed(boxes, self._width)
            for band in self._bands(onsets, band_scale)
            if not any(_takes_in(look, band) for look in looks)
        ]
        return Window(frames, unseen + looks)

    def _expects(self, look: Look) -> bool:
        block = self._first.block_size
        return bool(self._expected[look.top // block : look.bottom // block + 1].any())

    def _band_scale(self) -> float:
        usual = min(self._scale(self._settings.band_size), self._settings.most_band_scale)
        return self._scales[-1] if self.fine_print and not self._settings.captions_only else usual

    def _survey(self, frame: Frame, appeared: np.ndarray) -> list[Look]:
        """The looks of a survey, given the rows where something standing has appeared."""
        if self._settings.captions_only:
            return self._bands(appeared, self._scales[0])
        novel, camera_has_moved = self._novelty.survey(frame)
        self._stale |= novel | appeared
        self._stale[1:] |= camera_has_moved  # another view of a sign may be a better one
        if camera_has_moved and not self._has_moved:
            self._credit += self._settings.credit_for_moving
            self._has_moved = self._wants_closest = True
        level = self._level()
        looks = self._bands(self._stale[level], self._scales[level])
        self._stale[: level + 1], self._used_at[level] = False, frame.time
        if level:
            self._credit = max(self._credit - self._cost(looks), 0)
            self._wants_closest &= level < 2
        if level == 2 and camera_has_moved:  # this resolution misses very large letters
            looks.append(Look(0, self._height, self._scales[0]))
        return looks

    def _level(self) -> int:
        """The index of the larger scale that has waited longest and fits the credit, or 0."""
        count = len(self._scales)
        if self.fine_print:
            return count - 1
        for level in sorted(
            range(1, count if self._wants_closest else min(count, 2)), key=self._used_at.__getitem__
        ):
            if 0 < self._cost(self._bands(self._stale[level], self._scales[level])) <= self._credit:
                return level
        return 0

    def _cost(self, looks: list[Look]) -> float:
        return rows_seen(looks) * self._width * looks[0].scale ** 2 if looks else 0


def _takes_in(look: Look, other: Look) -> bool:
    return look.scale >= other.scale and look.top <= other.top and other.bottom <= look.bottom

"""Frame differencing: finds changed blocks, shot cuts and caption onsets.

An onset is a group of edges that appear between two frames and then stay, as a caption's do.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import Callable, Iterable, Iterator, NamedTuple

import cv2
import numpy as np

from mmvtext_plugins.spotting.settings import ChangeSettings
from mmvtext_plugins.video.picture import Picture

# The side of a block, in pixels of the reduced frame.
_BLOCK = 8
# A larger frame is analysed at half its width and height.
_MOST_PIXELS_UNHALVED = 300_000
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# A block has changed if the mean of its mask, out of 255, reaches this. That takes two pixels.
_LEAST_CHANGED = 6
# More onsets than this in one frame mean a new picture, not new captions.
_MOST_BOXES = 6
# An onset's box includes the pixel rows with more than this share of the edges of its fullest row.
_LEAST_ROW_SHARE = 0.2


class Moment(NamedTuple):
    """A position in a video: a frame's number, and the time in seconds at which it starts."""

    number: int
    time: float

    @classmethod
    def of(cls, picture: Picture) -> Moment:
        """Return the moment at which ``picture`` starts."""
        return cls(picture.number, picture.time)


@dataclass(eq=False)
class Frame:
    """A picture that the engine processes, with the results of frame differencing.

    Attributes:
        picture: The decoded picture.
        skipped: The pictures just before it that were left out because the frame rate is high.
        following: The next picture's moment, which is when this one ends.
        small: The picture in grey, halved if it is large, and padded to whole blocks.
        block_size: The side of a block, in the picture's pixels.
        changed: A mask of the blocks that differ from the previous frame, or that have gradually
            come to differ since they last changed.
        cut: Whether a new shot starts here.
        ahead: The picture about ``steady_for`` seconds later, when even a brief caption still
            shows.
        small_ahead: The ``small`` version of ``ahead``.
        onset_strength: For each row of blocks, the greatest density of onset edges, or 0.
        creeping_strength: The same, but also counting edges that move a little after they appear.
        onset_boxes: One row per onset: left, top, right, bottom and the density of new edges.
    """

    picture: Picture
    skipped: list[Picture]
    following: Moment
    small: np.ndarray
    block_size: int
    changed: np.ndarray
    cut: bool
    ahead: Picture
    small_ahead: np.ndarray
    onset_strength: np.ndarray
    creeping_strength: np.ndarray
    onset_boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 5)))

    @property
    def moment(self) -> Moment:
        """The frame's number and start time."""
        return Moment.of(self.picture)

    @property
    def time(self) -> float:
        """The frame's start time, in seconds."""
        return self.picture.time

    @property
    def reduction(self) -> float:
        """The scale of ``small`` relative to the picture."""
        return _BLOCK / self.block_size

    @cached_property
    def sharpness(self) -> float:
        """The norm of the Laplacian, which is greater in a frame with less motion blur."""
        return float(cv2.norm(cv2.Laplacian(self.small, cv2.CV_16S), cv2.NORM_L2))

    def has_onset_in(self, quad: np.ndarray) -> bool:
        """Return whether the centre of any onset lies in the bounding box of ``quad``."""
        middles = (self.onset_boxes[:, :2] + self.onset_boxes[:, 2:4]) / 2
        return bool(
            len(middles) and ((middles > quad.min(0)) & (middles < quad.max(0))).all(1).any()
        )

    def changed_shares(self, bounds: np.ndarray) -> np.ndarray:
        """Return the share of changed blocks in each (left, top, right, bottom) of ``bounds``."""
        sums, (rows, columns) = cv2.integral(self.changed.view(np.uint8)), self.changed.shape
        blocks = np.maximum(bounds // self.block_size, 0).astype(int)
        left, top, right, bottom = np.minimum(blocks, (columns - 1, rows - 1) * 2).T
        right, bottom = right + 1, bottom + 1
        count = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        shares: np.ndarray = count / ((right - left) * (bottom - top))
        return shares


def analyse(
    pictures: Iterable[Picture], end: Callable[[], float], settings: ChangeSettings
) -> Iterator[Frame]:
    """Sample a video's pictures, and find the changes, cuts and onsets in each.

    Args:
        pictures: The video's pictures, in order.
        end: Returns the time at which the last picture ends. It is called after that picture is
            read.
        settings: The thresholds of a change.

    Yields:
        The sampled frames: at most about 35 a second, with the default settings.
    """
    waiting: deque[tuple[Frame, np.ndarray]] = deque()
    reference = before = None
    earlier_motion = np.inf
    for picture, skipped, following in _sampled(pictures, end, settings.least_step):
        halved = picture.gray.size > _MOST_PIXELS_UNHALVED
        small = _in_whole_blocks(picture.reduced(1) if halved else picture.gray)
        if reference is None or before is None:
            reference = before = cv2.bitwise_not(small)  # so that all of it counts as new
        moved = above(cv2.absdiff(small, reference), settings.changed_shade)
        reference = cv2.copyTo(small, moved, reference.copy())
        changed = block_means(moved) >= _LEAST_CHANGED
        motion = cv2.norm(small, before, cv2.NORM_L1) / small.size
        cut = motion > max(settings.cut_shade, settings.cut_ratio * earlier_motion)
        no_rows = np.zeros(len(changed))
        block_size = _BLOCK * (2 if halved else 1)
        frame = Frame(
            picture,
            skipped,
            following,
            small,
            block_size,
            changed,
            cut,
            picture,
            small,
            no_rows,
            no_rows,
        )
        waiting.append((frame, before))
        # The first frame's change says nothing of how much the picture moves.
        earlier_motion = motion if np.isfinite(earlier_motion) else 0.0
        before = small
        while waiting and following.time > waiting[0][0].time + settings.steady_for:
            yield _with_onsets(*waiting.popleft(), frame, settings)
    for frame, before in waiting:
        yield _with_onsets(frame, before, waiting[-1][0], settings)


class Onsets(NamedTuple):
    """The edges that appear in a frame and then stay, as a caption's do.

    Attributes:
        edges: A mask of those edges.
        standing: Their density in each block, or 0 where they are too few or not quite still.
        creeping: The same, but also counting edges that move a little.
    """

    edges: np.ndarray
    standing: np.ndarray
    creeping: np.ndarray


def find_onsets(before: np.ndarray, frame: Frame, settings: ChangeSettings) -> Onsets:
    """Find the edges that are new in a frame and are still there a moment later.

    Args:
        before: The ``small`` image of an earlier frame.
        frame: The frame to compare with it.
        settings: The thresholds of an onset.

    Returns:
        The mask of those edges, and their density in each block.
    """
    jumped = above(cv2.absdiff(frame.small, before), settings.onset_shade)
    new_edges = cv2.bitwise_and(jumped, edges_of(frame.small, settings.edge_shade))
    drift = cv2.absdiff(frame.small, frame.small_ahead)
    staying = cv2.subtract(new_edges, above(drift, settings.steady_shade))
    steady = block_densities(staying)
    standing = creeping = steady > 255 * settings.expected_onset_density
    if creeping.any():
        least = settings.onset_purity * block_densities(new_edges)
        rigid = block_densities(cv2.subtract(new_edges, above(drift, settings.rigid_shade)))
        creeping = creeping & (steady > least)
        standing = creeping & ((steady > 255 * settings.plain_onset_density) | (rigid > least))
    return Onsets(staying, standing * steady / 255, creeping * steady / 255)


def block_densities(mask: np.ndarray) -> np.ndarray:
    """Return the mean of ``mask`` over each block and the two beside it."""
    return cv2.blur(block_means(mask), (3, 1))


def _boxes(edges: np.ndarray, onsets: np.ndarray) -> np.ndarray:
    """A box around the edges of each group of onset blocks, and the edges' density there."""
    joined = cv2.dilate(onsets.view(np.uint8), _NEIGHBOURS)
    groups = cv2.connectedComponentsWithStats(joined)[2][1:, :4] * _BLOCK
    boxes = []
    for left, top, width, height in groups.tolist() if len(groups) <= _MOST_BOXES else ():
        patch = edges[top : top + height, left : left + width] > 0
        rows = np.flatnonzero(patch.sum(1) > patch.sum(1).max() * _LEAST_ROW_SHARE)
        patch = patch[rows[0] : rows[-1] + 1]
        columns = np.flatnonzero(patch.sum(0) >= min(2, patch.sum(0).max()))
        density = patch[:, columns[0] : columns[-1] + 1].mean()
        box = left + columns[0] - 1, top + rows[0] - 1, left + columns[-1] + 2, top + rows[-1] + 2
        boxes.append((*box, density))
    return np.reshape(boxes, (-1, 5))


def _with_onsets(frame: Frame, before: np.ndarray, ahead: Frame, settings: ChangeSettings) -> Frame:
    frame.ahead, frame.small_ahead = ahead.picture, ahead.small
    if frame.changed.any():
        edges, onsets, creeping = find_onsets(before, frame, settings)
        frame.onset_strength, frame.creeping_strength = onsets.max(1), creeping.max(1)
        if frame.onset_strength.any():
            frame.onset_boxes = _boxes(edges, onsets > 0) / [*[frame.reduction] * 4, 1]
    return frame


def _sampled(
    pictures: Iterable[Picture], end: Callable[[], float], least_step: float
) -> Iterator[tuple[Picture, list[Picture], Moment]]:
    """Yield each sampled picture, the pictures skipped before it, and the moment it ends."""
    skipped: list[Picture] = []
    held, due = None, -np.inf
    for picture in pictures:
        if held is None:
            pass
        elif held.time < due and picture.time - held.time < least_step:
            skipped.append(held)
        else:
            yield held, skipped, Moment.of(picture)
            skipped, due = [], held.time + least_step
        held = picture
    if held is not None:
        yield held, skipped, Moment(held.number + 1, end())


def _in_whole_blocks(gray: np.ndarray) -> np.ndarray:
    below, beside = (-side % _BLOCK for side in gray.shape)
    return cv2.copyMakeBorder(gray, 0, below, 0, beside, cv2.BORDER_REPLICATE)


def edges_of(gray: np.ndarray, shade: int) -> np.ndarray:
    """Return a mask of the pixels of ``gray`` whose neighbours differ by more than ``shade``."""
    return above(cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, _NEIGHBOURS), shade)


def above(image: np.ndarray, shade: int) -> np.ndarray:
    """Return a mask that is 255 where ``image`` is above the grey level ``shade``, else 0."""
    return cv2.threshold(image, shade, 255, cv2.THRESH_BINARY)[1]


def block_means(mask: np.ndarray) -> np.ndarray:
    """Return the mean of each 8 x 8 block of ``mask``."""
    for _ in range(_BLOCK.bit_length() - 1):  # OpenCV halves far faster than it divides by eight
        mask = cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return mask

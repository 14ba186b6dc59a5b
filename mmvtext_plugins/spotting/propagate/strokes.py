"""The strokes of a line that stands still, which show whether it is still there and the same."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from mmvtext_plugins.core.geometry import grown, side_lengths
from mmvtext_plugins.video.picture import Picture

# A line is scaled to this height, at which its strokes are thinner than the kernel.
_HEIGHT, _MOST_ENLARGEMENT, _KERNEL = 32, 2, np.ones((7, 7), np.uint8)
_MARGIN = 0.1
_LEAST_CONTRAST = 12
# Shares of the line's contrast: how far a pixel stands out, and how far it is from the ink's
# shade, if it surely is a stroke and if it may be one. Noise does not cross the gap between them.
_SURE_RIDGE, _SURE_SHADE, _POSSIBLE_RIDGE, _POSSIBLE_SHADE = 0.6, 0.2, 0.2, 0.5
# Ground this near the ink's shade could pass for ink. So few gained pixels matter in no case.
_GROUND_SHADE, _FEW_PIXELS = 0.35, 4
_SOME_LOST = 0.2
# A character is about this wide, in line heights, and has at least this share of ink.
_CHARACTER_WIDTH, _LEAST_INK = 0.7, 0.02
# In line heights. A piece of ink is narrower than this.
_WIDEST_CHARACTER = 1.5
# An outline round each letter is enclosed too, and has more area than the light stroke in it.
_FAVOUR_FOR_LIGHT, _LEAST_INSIDE_AN_OUTLINE, _LIGHTER_THAN_THE_GROUND = 2.5, 0.1, 20


class Change(NamedTuple):
    """Shares of a line's strokes: lost in all, and lost and gained at the worst character.

    ``contrast`` is how far, in grey levels, their places stand out in any shade. It is known only
    where some strokes are lost.
    """

    lost: float = 0.0
    lost_at_worst: float = 0.0
    gained_at_worst: float = 0.0
    contrast: float = math.inf

    @property
    def at_worst(self) -> float:
        return max(self.lost_at_worst, self.gained_at_worst)


class Strokes:
    """The thin marks of one shade inside a fixed box. What moves behind them does not count."""

    def __init__(self, picture: Picture, quad: np.ndarray) -> None:
        padded, size = grown(quad, _MARGIN, _MARGIN), np.array(picture.gray.shape[::-1])
        self._corner = np.clip(padded.min(0), 0, size - 1).astype(int)
        far_corner = np.minimum(np.ceil(padded.max(0)), size).astype(int)
        self._size = np.maximum(far_corner - self._corner, 1)
        self._scale = min(_HEIGHT / max(float(min(side_lengths(padded))), 1), _MOST_ENLARGEMENT)
        self._dark_ink = False
        self._sure: np.ndarray
        patch = self._patch(picture)
        if not is_light(patch) or self._learn_ink(patch) < _LEAST_INK / 2:
            self._dark_ink, patch = True, cv2.bitwise_not(patch)
            self._learn_ink(patch)
        self._sure = self._enclosed(self._sure, patch, least_share=0.5)
        self.contrast = self._contrast_in(patch)
        self._character = np.ones(max(round(min(patch.shape) * _CHARACTER_WIDTH), 1))
        self._across = int(patch.shape[0] > patch.shape[1])
        self._total = max(cv2.countNonZero(self._sure), 1)
        width = len(self._character)
        self._per_character = max(self._total * width / max(patch.shape), _LEAST_INK * width**2)

    def change(self, picture: Picture, shift: np.ndarray | None = None) -> Change:
        """How the strokes differ in ``picture``, in their own place or ``shift`` pixels from it."""
        patch = self._patch(picture, shift)
        sure, possible = self._marks(patch)
        lost, gained = cv2.subtract(self._sure, possible), cv2.subtract(sure, self._possible)
        if cv2.countNonZero(gained) > _FEW_PIXELS:
            gained = self._enclosed(gained, patch)
        share = cv2.countNonZero(lost) / self._total
        contrast = self._contrast_in(patch) if share > _SOME_LOST else math.inf
        return Change(share, self._worst(lost), self._worst(gained), contrast)

    def color(self, picture: Picture) -> tuple[float, ...]:
        """The blue, green and red of the light strokes, or of what lies between dark ones."""
        (left, top), (width, height) = self._corner, self._size
        patch = picture.color[top : top + height, left : left + width]
        patch = cv2.resize(patch, self._sure.shape[::-1])
        ridge = cv2.morphologyEx(patch.max(2), cv2.MORPH_TOPHAT, _KERNEL)
        return tuple(cv2.mean(patch, (ridge >= _percentiles(ridge, 95)[0]).view(np.uint8))[:3])

    def _learn_ink(self, patch: np.ndarray) -> float:
        """Take the contrast, the shade and the strokes from a patch. Returns their share of it."""
        ridge = cv2.morphologyEx(patch, cv2.MORPH_TOPHAT, _KERNEL)
        self._contrast = max(*_percentiles(ridge, 97), _LEAST_CONTRAST)
        ink = patch[ridge >= _SURE_RIDGE * self._contrast]
        self._shade = _percentiles(ink, 50)[0] if ink.size else 255
        self._sure, self._possible = self._marks(patch)
        return cv2.countNonZero(self._sure) / patch.size

    def _patch(self, picture: Picture, shift: np.ndarray | None = None) -> np.ndarray:
        level = max(int(-np.log2(self._scale)), 0)
        image, corner, size = picture.reduced(level), self._corner >> level, self._size >> level
        size = np.maximum(np.minimum(size, image.shape[::-1] - corner), 1)
        if shift is None:
            patch = image[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
        else:
            centre = corner + (size - 1) / 2 + shift / 2**level
            patch = cv2.getRectSubPix(image, size.tolist(), centre.tolist())
        patch = cv2.resize(
            patch, [max(round(side * self._scale), 1) for side in self._size.tolist()]
        )
        return cv2.bitwise_not(patch) if self._dark_ink else patch

    def _marks(self, patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the pixels that surely are strokes, and of those that may be."""
        ridge = cv2.morphologyEx(patch, cv2.MORPH_TOPHAT, _KERNEL)

        def marks(least_ridge: float, leeway: float) -> np.ndarray:
            low, high = (self._shade + sign * leeway * self._contrast for sign in (-1, 1))
            in_shade = cv2.inRange(patch, low, high)
            stands_out = cv2.threshold(ridge, least_ridge * self._contrast, 255, cv2.THRESH_BINARY)
            return cv2.bitwise_and(in_shade, stands_out[1])

        return marks(_SURE_RIDGE, _SURE_SHADE), marks(_POSSIBLE_RIDGE, _POSSIBLE_SHADE)

    def _contrast_in(self, patch: np.ndarray) -> float:
        ridge = cv2.morphologyEx(patch, cv2.MORPH_TOPHAT, _KERNEL)
        return cv2.mean(ridge, self._sure)[0] - cv2.mean(ridge, cv2.bitwise_not(self._possible))[0]

    def _enclosed(self, mask: np.ndarray, patch: np.ndarray, least_share: float = 0) -> np.ndarray:
        """``mask`` without the ground, unless that leaves less than ``least_share`` of it."""
        in_shade = patch > self._shade - _GROUND_SHADE * self._contrast
        enclosed: np.ndarray = mask * ~ground_of(in_shade.view(np.uint8))
        return (
            enclosed if cv2.countNonZero(enclosed) >= least_share * cv2.countNonZero(mask) else mask
        )

    def _worst(self, mask: np.ndarray) -> float:
        if not cv2.countNonZero(mask):
            return 0.0
        profile = cv2.reduce(mask, self._across, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        return float(np.convolve(profile, self._character).max() / 255 / self._per_character)


def _percentiles(shades: np.ndarray, *ranks: float) -> list[float]:
    counts = np.bincount(shades.ravel()).cumsum()
    return [float(counts.searchsorted(shades.size * rank / 100)) for rank in ranks]


def ground_of(in_shade: np.ndarray) -> np.ndarray:
    """Of the pixels in the ink's shade, those that are the ground between outlined letters.

    Unlike ink, that reaches a long side of the patch, and runs along it.
    """
    count, labels = cv2.connectedComponents(in_shade, connectivity=4)
    sides = labels[[0, -1]] if labels.shape[1] >= len(labels) else labels[:, [0, -1]]
    is_ground = np.bincount(sides.ravel(), minlength=count) > min(labels.shape) / 2
    is_ground[0] = False
    ground: np.ndarray = is_ground[labels]
    return ground


def is_light(line: np.ndarray) -> bool:
    """Whether a line's ink is lighter than what borders it, be that an outline or the ground.

    The ground reaches the box's border and so, through the gaps between letters, does most of an
    outline. Ink does not, so the shade that is more enclosed is the ink.
    """
    line = line if line.shape[1] >= len(line) else np.ascontiguousarray(line.T)
    light = cv2.threshold(line, 0, 1, cv2.THRESH_OTSU)[1]
    light_inside, dark_inside = _enclosed_parts(light), _enclosed_parts(1 - light)
    if _FAVOUR_FOR_LIGHT * light_inside.sum() > dark_inside.sum():
        return True
    # Thin strokes have far less area than their outline. Unlike the hole in a dark letter, they
    # are lighter than the ground.
    inside, ground = line[light_inside], line[(light > 0) & ~light_inside]
    if not (inside.size > _LEAST_INSIDE_AN_OUTLINE * dark_inside.sum() and ground.size):
        return False
    return _percentiles(inside, 75)[0] > _percentiles(ground, 95)[0] + _LIGHTER_THAN_THE_GROUND


def _enclosed_parts(mask: np.ndarray) -> np.ndarray:
    """The parts of a level line's mask that are small enough to be within one character."""
    _, labels, facts, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    narrow = facts[:, cv2.CC_STAT_WIDTH] <= _WIDEST_CHARACTER * len(mask)
    small = narrow & (facts[:, cv2.CC_STAT_HEIGHT] < len(mask))
    small[0] = False
    parts: np.ndarray = small[labels]
    return parts

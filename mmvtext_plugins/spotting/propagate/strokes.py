"""Stroke masks of standing lines, which show whether a line is still there and unchanged.

Strokes are found with a top-hat filter, whose response is called the ridge here.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from mmvtext_plugins.core.geometry import grown, side_lengths
from mmvtext_plugins.video.picture import Picture

# A line is scaled to this height in pixels, at which its strokes are thinner than the kernel.
_HEIGHT = 32
# A small line is enlarged by no more than this.
_MOST_ENLARGEMENT = 2
# The structuring element of the top-hat filter.
_KERNEL = np.ones((7, 7), np.uint8)
# In line heights. The margin around a line's box.
_MARGIN = 0.1
# In grey levels. A line's contrast is taken to be at least this.
_LEAST_CONTRAST = 12
# A pixel is surely a stroke if its ridge is above this share of the line's contrast.
_SURE_RIDGE = 0.6
# Its grey level must also be within this share of the contrast from the ink's.
_SURE_SHADE = 0.2
# The looser ridge threshold, for a pixel that may be a stroke. Noise does not carry a pixel across
# the gap between the strict thresholds and the loose ones.
_POSSIBLE_RIDGE = 0.2
# The looser threshold on the grey level.
_POSSIBLE_SHADE = 0.5
# Background within this share of the contrast from the ink's grey level could be taken for ink.
_GROUND_SHADE = 0.35
# So few gained pixels never matter, so they are not checked for being background.
_FEW_PIXELS = 4
# The contrast is measured again only if more than this share of the strokes are lost.
_SOME_LOST = 0.2
# The approximate width of a character, in line heights.
_CHARACTER_WIDTH = 0.7
# The least share of a character's area that is ink.
_LEAST_INK = 0.02
# In line heights. A connected component of ink is no wider than this.
_WIDEST_CHARACTER = 1.5
# Enclosed light area counts this many times as much as dark area, because a dark outline around a
# letter is enclosed too, and is larger than the light stroke in it.
# The holes of dark letters have less than this share of their area, unless they are thick.
_LEAST_THIN_INSIDE = 0.22
_FAVOUR_FOR_LIGHT = 2.5
# Thin light strokes have at least this share of the area of their outline.
_LEAST_INSIDE_AN_OUTLINE = 0.1
# They are also this many grey levels lighter than the background.
_LIGHTER_THAN_THE_GROUND = 20


class Change(NamedTuple):
    """How a line's strokes differ in another picture.

    Attributes:
        lost: The share of all the strokes that are missing.
        lost_at_worst: The share that is missing in the character that lost most.
        gained_at_worst: The share of new strokes in the character that gained most.
        contrast: How far the strokes' positions stand out, in grey levels, whatever their colour.
            It is measured only if some strokes are lost, and is infinite otherwise.
    """

    lost: float = 0.0
    lost_at_worst: float = 0.0
    gained_at_worst: float = 0.0
    contrast: float = math.inf

    @property
    def at_worst(self) -> float:
        """The greatest loss or gain of strokes in any one character."""
        return max(self.lost_at_worst, self.gained_at_worst)


class Strokes:
    """The mask of a standing line's strokes: the thin marks of one grey level in a fixed box.

    Comparing masks, and not pixels, ignores whatever moves behind the line.

    Args:
        picture: A picture that shows the line.
        quad: The line's corners in it.
    """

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
        """Compare the strokes with those in another picture.

        Args:
            picture: The other picture.
            shift: The offset in pixels at which to compare, or None for the line's own place.

        Returns:
            The shares of the strokes that were lost and gained.
        """
        patch = self._patch(picture, shift)
        sure, possible = self._marks(patch)
        lost, gained = cv2.subtract(self._sure, possible), cv2.subtract(sure, self._possible)
        if cv2.countNonZero(gained) > _FEW_PIXELS:
            gained = self._enclosed(gained, patch)
        share = cv2.countNonZero(lost) / self._total
        contrast = self._contrast_in(patch) if share > _SOME_LOST else math.inf
        return Change(share, self._worst(lost), self._worst(gained), contrast)

    def color(self, picture: Picture) -> tuple[float, ...]:
        """Return the BGR colour in ``picture`` of light strokes, or of the gaps in dark ones."""
        (left, top), (width, height) = self._corner, self._size
        patch = picture.color[top : top + height, left : left + width]
        patch = cv2.resize(patch, self._sure.shape[::-1])
        ridge = cv2.morphologyEx(patch.max(2), cv2.MORPH_TOPHAT, _KERNEL)
        return tuple(cv2.mean(patch, (ridge >= _percentiles(ridge, 95)[0]).view(np.uint8))[:3])

    def _learn_ink(self, patch: np.ndarray) -> float:
        """Measure the ink's contrast, grey level and masks, and return its share of the patch."""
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
        """Remove background from ``mask``, unless less than ``least_share`` of it would stay."""
        in_shade = patch > self._shade - _GROUND_SHADE * self._contrast
        enclosed: np.ndarray = mask * ~background_of(in_shade.view(np.uint8))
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


def background_of(in_shade: np.ndarray) -> np.ndarray:
    """Find the background between outlined letters that has the same grey level as the ink.

    Unlike ink, such background reaches a long side of the patch and runs along it.

    Args:
        in_shade: A uint8 mask of the patch's pixels that are near the ink's grey level.

    Returns:
        A boolean mask of those that are background.
    """
    count, labels = cv2.connectedComponents(in_shade, connectivity=4)
    sides = labels[[0, -1]] if labels.shape[1] >= len(labels) else labels[:, [0, -1]]
    is_ground = np.bincount(sides.ravel(), minlength=count) > min(labels.shape) / 2
    is_ground[0] = False
    ground: np.ndarray = is_ground[labels]
    return ground


def is_light(line: np.ndarray) -> bool:
    """Decide a line's polarity: whether its ink is lighter than its outline or background.

    The background reaches the box's border, and so does most of an outline, through the gaps
    between letters. Ink does not, so the more enclosed of the two shades is the ink.

    Args:
        line: The line's crop, in grey.

    Returns:
        True for light ink.
    """
    line = line if line.shape[1] >= len(line) else np.ascontiguousarray(line.T)
    light = cv2.threshold(line, 0, 1, cv2.THRESH_OTSU)[1]
    light_inside, dark_inside = _enclosed_parts(light), _enclosed_parts(1 - light)
    if _FAVOUR_FOR_LIGHT * light_inside.sum() > dark_inside.sum():
        return True
    # Thin strokes have far less area than their outline. Unlike the hole in a dark letter, they
    # are thinner than what surrounds them, or lighter than the ground.
    is_thin = _thickness(light_inside) < _thickness(dark_inside)
    if is_thin and light_inside.sum() > _LEAST_THIN_INSIDE * dark_inside.sum():
        return True
    inside, ground = line[light_inside], line[(light > 0) & ~light_inside]
    if not (inside.size > _LEAST_INSIDE_AN_OUTLINE * dark_inside.sum() and ground.size):
        return False
    return _percentiles(inside, 75)[0] > _percentiles(ground, 95)[0] + _LIGHTER_THAN_THE_GROUND


def _thickness(mask: np.ndarray) -> float:
    """A measure of how thick a mask's parts are: their area over the length of their border."""
    border = np.count_nonzero(np.diff(mask, axis=0)) + np.count_nonzero(np.diff(mask, axis=1))
    return int(np.count_nonzero(mask)) / max(int(border), 1)


def _enclosed_parts(mask: np.ndarray) -> np.ndarray:
    """The parts of a level line's mask that are small enough to be within one character."""
    _, labels, facts, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    narrow = facts[:, cv2.CC_STAT_WIDTH] <= _WIDEST_CHARACTER * len(mask)
    small = narrow & (facts[:, cv2.CC_STAT_HEIGHT] < len(mask))
    small[0] = False
    parts: np.ndarray = small[labels]
    return parts

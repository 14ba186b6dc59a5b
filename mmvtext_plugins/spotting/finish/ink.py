"""A caption's frames fused into one clean strip, and the marks of ink in it."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import cv2
import numpy as np

from mmvtext_plugins.spotting.propagate.strokes import ground_of, is_light
from mmvtext_plugins.video.picture import Picture

# A strip is scaled so that its line is this high. In line heights, it reaches this far beyond
# the line's ends and above and below it.
HEIGHT, _REACH, _MARGIN = 40, 2.8, 0.5
_KERNEL = np.ones((11, 11), np.uint8)
# Shares of the line's contrast: how far ink stands out, and how near it is to the ink's shade.
_RIDGE, _SHADE = 0.45, 0.4
# Ink differs by this share of the contrast from what was there before or after. That is asked
# only if it holds for the second share of the ink in the line's box.
_APPEARED, _MOSTLY_NEW = 0.15, 0.6
# In line heights: the side of the smallest dot, and the widest gap within a line.
_LEAST_DOT, _WIDEST_GAP = 0.055, 0.75


class Mark(NamedTuple):
    """A connected piece of ink. Its sides are in the strip's pixels, and ``mask`` fills them."""

    left: int
    top: int
    right: int
    bottom: int
    mask: np.ndarray

    @property
    def width(self) -> float:
        """In line heights, as is ``height``."""
        return (self.right - self.left) / HEIGHT

    @property
    def height(self) -> float:
        return (self.bottom - self.top) / HEIGHT

    @classmethod
    def union(cls, marks: Sequence[Mark]) -> Mark:
        """Several marks as one."""
        sides = np.array([mark[:4] for mark in marks])
        (left, top), (right, bottom) = sides[:, :2].min(0).tolist(), sides[:, 2:].max(0).tolist()
        mask = np.zeros((bottom - top, right - left), bool)
        for mark in marks:
            mask[mark.top - top : mark.bottom - top, mark.left - left : mark.right - left] |= (
                mark.mask
            )
        return cls(left, top, right, bottom, mask)


class Strip:
    """The rows of a level, standing line, as all its frames show them together.

    What moves behind the line is mostly gone from it.

    Args:
        shown: Some pictures with the line.
        without: Pictures from just before it and just after it.
        bounds: The line's left, top, right and bottom.

    Attributes:
        image: The strip in grey.
        ink: A mask of the strokes that came and went with the line.
        box: The line's bounds in the strip.
    """

    def __init__(
        self, shown: Sequence[Picture], without: Sequence[Picture], bounds: np.ndarray
    ) -> None:
        height = bounds[3] - bounds[1]
        reach = np.array([-_REACH, -_MARGIN, _REACH, _MARGIN]) * height
        limits = np.tile(shown[0].gray.shape[::-1], 2)
        left, top, right, bottom = np.clip(np.rint(bounds + reach), 0, limits).astype(int).tolist()
        self._corner, self._scale = np.array([left, top] * 2), HEIGHT / height
        self.box = self.in_strip(bounds)
        patches = [picture.gray[top:bottom, left:right] for picture in (*shown, *without)]
        ordered = _sorted_pixelwise(patches[: len(shown)])
        middle = self._scaled(ordered[len(ordered) // 2])
        self.light = is_light(self._inside(middle))
        # Light ink is the same in every frame, while the picture behind it is darker in some.
        rank = (len(ordered) - 1) // 4
        self.image = self._scaled(ordered[rank if self.light else -1 - rank])
        self.ink = self._ink(list(map(self._scaled, patches[len(shown) :])))

    def in_strip(self, bounds: np.ndarray) -> np.ndarray:
        """Bounds in the picture as bounds in the strip."""
        placed: np.ndarray = (bounds - self._corner) * self._scale
        return placed

    def in_picture(self, bounds: np.ndarray) -> np.ndarray:
        """Bounds in the strip as bounds in the picture."""
        placed: np.ndarray = bounds / self._scale + self._corner
        return placed

    def marks(self) -> list[Mark]:
        """The line's pieces of ink from left to right, with those that its box left out."""
        _, labels, facts, _ = cv2.connectedComponentsWithStats(self.ink)
        left, top, right, bottom = self.box
        marks = sorted(
            (
                Mark(x, y, x + width, y + height, labels[y : y + height, x : x + width] == label)
                for label, (x, y, width, height, area) in enumerate(facts.tolist())
                if label
                and area >= (_LEAST_DOT * HEIGHT) ** 2
                and top - HEIGHT / 4 < y < bottom
                and top < y + height < bottom + HEIGHT / 4
            ),
            key=lambda mark: mark.left,
        )
        gap = _WIDEST_GAP * HEIGHT
        inside = [mark for mark in marks if mark.right > left and mark.left < right]
        if not inside:
            return []
        left, right = inside[0].left, max(mark.right for mark in inside)
        for mark in marks:
            right = max(right, mark.right) if mark.left < right + gap else right
        for mark in sorted(marks, key=lambda mark: -mark.right):
            left = min(left, mark.left) if mark.right > left - gap else left
        return [mark for mark in marks if mark.left >= left and mark.right <= right]

    def ink_alone(self) -> np.ndarray:
        """The strip with all but the ink and its soft edges painted out, light on dark."""
        image = self.image if self.light else cv2.bitwise_not(self.image)
        near = cv2.GaussianBlur(cv2.dilate(self.ink, np.ones((3, 3), np.uint8)), (3, 3), 0)
        return cv2.multiply(image, near, scale=1 / 255)

    def only(self, columns: slice) -> np.ndarray:
        """The strip with all but these columns painted in their ground's shade."""
        image = np.full_like(self.image, np.median(self.image[:, columns]))
        image[:, columns] = self.image[:, columns]
        return image

    def _scaled(self, patch: np.ndarray) -> np.ndarray:
        size = [max(round(side * self._scale), 1) for side in patch.shape[::-1]]
        return cv2.resize(
            patch, size, interpolation=cv2.INTER_AREA if self._scale < 1 else cv2.INTER_CUBIC
        )

    def _inside(self, image: np.ndarray) -> np.ndarray:
        left, top, right, bottom = np.maximum(self.box, 0).astype(int).tolist()
        return image[top : bottom + 1, left : right + 1]

    def _ink(self, without: list[np.ndarray]) -> np.ndarray:
        image = self.image if self.light else cv2.bitwise_not(self.image)
        ridge = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, _KERNEL)
        contrast = max(float(np.percentile(self._inside(ridge), 98)), 1)
        strong = self._inside(image)[self._inside(ridge) >= 0.7 * contrast]
        shade = np.percentile(strong, 60) if strong.size else 255
        in_shade = image > shade - _SHADE * contrast
        ink = (ridge > _RIDGE * contrast) & in_shade
        enclosed = ink & ~ground_of(in_shade.view(np.uint8))
        ink = enclosed if 2 * self._inside(enclosed).sum() > self._inside(ink).sum() else ink
        if without:
            apart = np.max([cv2.absdiff(self.image, other) for other in without], axis=0)
            # A white stroke on a white wall has not changed, but the outline beside it has.
            appeared = cv2.dilate(apart, np.ones((5, 5), np.uint8)) > _APPEARED * contrast
            if self._inside(ink & appeared).sum() < _MOSTLY_NEW * self._inside(ink).sum():
                self._inside(appeared)[:] = True  # the line before or after shares characters
            ink &= appeared
        return ink.view(np.uint8) * np.uint8(255)


def _sorted_pixelwise(images: list[np.ndarray]) -> list[np.ndarray]:
    """The darkest of each pixel, then the next darkest, and so on. It beats ``np.sort`` for few."""
    for stop in range(len(images) - 1, 0, -1):
        for index in range(stop):
            pair = images[index], images[index + 1]
            images[index : index + 2] = cv2.min(*pair), cv2.max(*pair)
    return images

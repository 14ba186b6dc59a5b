"""Multi-frame fusion of a caption into one clean image, and segmentation of its ink."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import cv2
import numpy as np

from mmvtext_plugins.spotting.propagate.strokes import background_of, is_light
from mmvtext_plugins.video.picture import Picture

# A strip is scaled so that its line is this many pixels tall.
HEIGHT = 40
# In line heights. A strip extends this far beyond each end of its line.
_REACH = 2.8
# In line heights. It extends this far above and below the line.
_MARGIN = 0.5
_KERNEL = np.ones((11, 11), np.uint8)
# Ink has a top-hat response above this share of the line's contrast.
_RIDGE = 0.45
# Its grey level is within this share of the contrast from that of the strongest strokes.
_SHADE = 0.4
# Ink differs from the frames before or after the line by this share of the contrast.
_APPEARED = 0.15
# Inside the line's box, that test applies only if this share of the ink passes it.
_MOSTLY_NEW = 0.6
# In line heights. The side of the smallest dot that counts as ink.
_LEAST_DOT = 0.055
# In line heights. The widest gap within a line.
_WIDEST_GAP = 0.75


class Mark(NamedTuple):
    """A connected component of ink, such as a letter, a stroke or a dot.

    Attributes:
        left, top, right, bottom: Its bounding box, in the strip's pixels.
        mask: Its pixels within that box.
    """

    left: int
    top: int
    right: int
    bottom: int
    mask: np.ndarray

    @property
    def width(self) -> float:
        """Its width, in line heights."""
        return (self.right - self.left) / HEIGHT

    @property
    def height(self) -> float:
        """Its height, in line heights."""
        return (self.bottom - self.top) / HEIGHT

    @classmethod
    def union(cls, marks: Sequence[Mark]) -> Mark:
        """Merge ``marks`` into one."""
        sides = np.array([mark[:4] for mark in marks])
        (left, top), (right, bottom) = sides[:, :2].min(0).tolist(), sides[:, 2:].max(0).tolist()
        mask = np.zeros((bottom - top, right - left), bool)
        for mark in marks:
            mask[mark.top - top : mark.bottom - top, mark.left - left : mark.right - left] |= (
                mark.mask
            )
        return cls(left, top, right, bottom, mask)


class Strip:
    """An image of a horizontal, standing line, fused from several of its frames.

    Fusion removes most of whatever moves behind the line.

    Args:
        shown: Some pictures that show the line.
        without: Pictures from just before it and just after it.
        bounds: The line's left, top, right and bottom.

    Attributes:
        image: The strip in grey.
        ink: A mask of the strokes that came and went with the line.
        box: The line's bounds in the strip.
        light: Whether the ink is lighter than its surroundings.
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
        """Convert ``bounds`` from the picture's coordinates to the strip's."""
        placed: np.ndarray = (bounds - self._corner) * self._scale
        return placed

    def in_picture(self, bounds: np.ndarray) -> np.ndarray:
        """Convert ``bounds`` from the strip's coordinates to the picture's."""
        placed: np.ndarray = bounds / self._scale + self._corner
        return placed

    def marks(self) -> list[Mark]:
        """Return the line's marks from left to right, including any just outside its box."""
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
        """Return the strip as light ink with soft edges on a black background."""
        image = self.image if self.light else cv2.bitwise_not(self.image)
        near = cv2.GaussianBlur(cv2.dilate(self.ink, np.ones((3, 3), np.uint8)), (3, 3), 0)
        return cv2.multiply(image, near, scale=1 / 255)

    def only(self, columns: slice) -> np.ndarray:
        """Return the strip with everything outside ``columns`` filled with their background."""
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
        enclosed = ink & ~background_of(in_shade.view(np.uint8))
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
    """Sort the images at each pixel, darkest first. For a few, this is faster than ``np.sort``."""
    for stop in range(len(images) - 1, 0, -1):
        for index in range(stop):
            pair = images[index], images[index + 1]
            images[index : index + 2] = cv2.min(*pair), cv2.max(*pair)
    return images

"""An augmentation that makes vertical lines, which are too rare in video to learn from alone."""

from __future__ import annotations

from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmocr.registry import TRANSFORMS

from mmvtext_plugins.core.text import has_chinese

# Of a level Chinese line's characters, width over the line's height. Others are not a plain row.
_PITCH = 0.6, 1.2


@TRANSFORMS.register_module()
class RandomColumn(BaseTransform):
    """Randomly turn a horizontal Chinese line into the crop of a vertical one.

    Cropping lays a vertical line on its side. Chinese characters are equally wide, so rotating each
    one in its place gives the same picture.

    Required Keys:

    - img
    - instances

    Modified Keys:

    - img
    - img_shape

    Args:
        prob: The probability of changing a line. Only horizontal lines of two or more Chinese
            characters, with nothing else in them, are changed.
    """

    def __init__(self, prob: float = 0.15) -> None:
        self.prob = prob

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image, text = results["img"], results["instances"][0]["text"]
        if (
            np.random.random() < self.prob
            and len(text) > 1
            and all(map(has_chinese, text))
            and _PITCH[0] < image.shape[1] / len(text) / len(image) < _PITCH[1]
            and not ("quad" in results and np.less(*np.ptp(results["quad"], axis=0)))
        ):
            spare = len(image) // 12  # a box leaves a margin at each end, and above and below
            width = (image.shape[1] - 2 * spare) // len(text)
            lefts = np.linspace(spare, image.shape[1] - spare - width, len(text)).astype(int)
            cells = [image[spare : len(image) - spare, left : left + width] for left in lefts]
            margins = [(spare, spare)] * 2 + [(0, 0)] * (image.ndim - 2)
            results["img"] = np.pad(np.rot90(np.concatenate(cells)), margins, "edge")
            results["img_shape"] = results["img"].shape[:2]
        return results

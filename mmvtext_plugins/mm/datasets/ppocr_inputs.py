"""Resizing frames and lines for PP-OCR's networks, exactly as ``spot`` does."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmocr.registry import TRANSFORMS
from mmocr.utils import rescale_polygons

from mmvtext_plugins.ocr import ppocr_detection, ppocr_recognition
from mmvtext_plugins.ocr.models import photo_pixels
from mmvtext_plugins.runtime.files import is_photo


@TRANSFORMS.register_module()
class PPOCRResize(BaseTransform):
    """Resize a frame for testing PP-OCR's detector. Labels stay in the frame's own pixels.

    Required Keys:

    - img
    - video_path or img_path (optional)
    - detector_pixels (optional): what `spot` asks for, in place of ``pixels``

    Modified Keys:

    - img
    - img_shape
    - gt_polygons (optional)

    Added Keys:

    - scale_factor

    Args:
        pixels: The approximate number of pixels to resize to. The default is that of ``spot
            --every-frame`` for a video's frame, and that of ``spot`` for a photograph.
    """

    def __init__(self, pixels: int | None = None) -> None:
        self.pixels = pixels

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image, pixels = results["img"], results.get("detector_pixels") or self.pixels
        source = results.get("video_path") or results.get("img_path")
        if pixels is None and source and is_photo(Path(source)):
            pixels = photo_pixels(image)
        seen = ppocr_detection.resized(image, pixels)
        factor = seen.shape[1] / image.shape[1], len(seen) / len(image)
        results.update(img=seen, img_shape=seen.shape[:2], scale_factor=factor)
        if "gt_polygons" in results:  # MMOCR's browse_dataset loads the labels before it resizes
            results["gt_polygons"] = rescale_polygons(results["gt_polygons"], factor)
        return results


@TRANSFORMS.register_module()
class PPOCRResizeLine(BaseTransform):
    """Resize a line to the height of PP-OCR's recogniser, and pad it with grey.

    Required Keys:

    - img (BGR)

    Modified Keys:

    - img
    - img_shape

    Args:
        width_step: Pad the width to a multiple of this, which wastes less time in training. By
            default the widths are those that ``spot`` uses.
    """

    def __init__(self, width_step: int | None = None) -> None:
        widths = ppocr_recognition.LINE_WIDTHS
        self.widths = range(width_step, widths[-1] + 1, width_step) if width_step else widths

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        line = ppocr_recognition.resized(results["img"], self.widths)
        results.update(img=line, img_shape=line.shape[:2])
        return results


@TRANSFORMS.register_module()
class RandomLineDamage(BaseTransform):
    """Randomly stretch, blur and invert a line, to make more of a small set of labelled lines.

    Required Keys:

    - img

    Modified Keys:

    - img
    - img_shape

    Args:
        stretch: The range of the factor by which the width is multiplied.
        blur_prob: The probability of blurring a line.
        max_blur: The blur's largest standard deviation, as a share of the line's height.
        invert_prob: The probability of inverting a line's colours.
    """

    def __init__(
        self,
        stretch: tuple[float, float] = (0.8, 1.3),
        blur_prob: float = 0.3,
        max_blur: float = 0.035,
        invert_prob: float = 0.2,
    ) -> None:
        self.stretch, self.blur_prob = stretch, blur_prob
        self.max_blur, self.invert_prob = max_blur, invert_prob

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        line, height = results["img"], ppocr_recognition.LINE_HEIGHT
        width = line.shape[1] * height / len(line) * np.random.uniform(*self.stretch)
        line = cv2.resize(line, (max(round(width), 1), height))
        if np.random.random() < self.blur_prob:
            across, down = np.random.uniform(0.2, 1, 2) * self.max_blur * height
            line = cv2.GaussianBlur(line, (0, 0), across, sigmaY=down)
        if np.random.random() < self.invert_prob:
            line = cv2.bitwise_not(line)
        results.update(img=line, img_shape=line.shape[:2])
        return results

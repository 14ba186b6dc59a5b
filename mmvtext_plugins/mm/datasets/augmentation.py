"""Fast augmentation for detectors, which computes each pixel of the result only once."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmocr.registry import TRANSFORMS

from mmvtext_plugins.core.geometry import polygons_to_quads, upright_bounds

_LUMA_OF_BGR = np.array([0.114, 0.587, 0.299])


@TRANSFORMS.register_module()
class RandomWarp(BaseTransform):
    """Flip, rotate, scale and crop in a single warp.

    Required Keys:

    - img
    - gt_polygons: each becomes a quad
    - gt_ignored

    Modified Keys:

    - img
    - img_shape
    - gt_polygons, gt_bboxes, gt_bboxes_labels, gt_ignored and gt_texts: boxes outside are dropped

    Args:
        size: The width and height of the result.
        scale_range: The range of the scale, which is drawn uniformly on a logarithmic scale.
        fit: A long and a short side. If given, the scale is relative to a frame that is fitted into
            this size, as at test time.
        max_angle: The largest rotation, in degrees.
        flip_prob: The probability of a horizontal flip.
        text_prob: The probability that the crop is placed over a readable box, rather than
            anywhere.
        enlarge_to_fit: If false, ``fit`` only shrinks a frame.
    """

    def __init__(
        self,
        size: tuple[int, int] = (640, 640),
        scale_range: tuple[float, float] = (0.5, 3.0),
        fit: tuple[int, int] | None = None,
        max_angle: float = 10,
        flip_prob: float = 0.5,
        text_prob: float = 0.8,
        enlarge_to_fit: bool = True,
    ) -> None:
        self.enlarge_to_fit = enlarge_to_fit
        self.size, self.scale_range, self.fit = np.array(size), scale_range, fit
        self.max_angle, self.flip_prob, self.text_prob = max_angle, flip_prob, text_prob

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        polygons = results["gt_polygons"]
        are_quads = all(np.size(polygon) == 8 for polygon in polygons)
        quads = np.reshape(polygons, (-1, 4, 2)) if are_quads else polygons_to_quads(polygons)
        extent = np.array(results["img"].shape[1::-1])
        # Seeded from the global generator, which a clip rewinds for each of its frames.
        rng = np.random.default_rng(np.random.randint(2**31))
        linear, shift = self._draw(rng, extent, quads[~results["gt_ignored"]])
        # Quads run along pixel edges, while OpenCV counts from pixel centres.
        on_centres = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
        results["img"] = cv2.warpAffine(results["img"], on_centres, tuple(self.size.tolist()))
        results["img_shape"] = results["img"].shape[:2]

        quads = (quads @ linear.T + shift).astype(np.float32)
        kept = np.flatnonzero(((quads.max(1) > 1) & (quads.min(1) < self.size - 1)).all(1))
        results["gt_polygons"] = list(quads[kept].reshape(-1, 8))
        if "gt_bboxes" in results:
            results["gt_bboxes"] = upright_bounds(quads[kept])
        if "gt_texts" in results:
            results["gt_texts"] = [results["gt_texts"][row] for row in kept]
        for key in results.keys() & {"gt_bboxes_labels", "gt_ignored"}:
            results[key] = results[key][kept]
        return results

    def _draw(
        self, rng: np.random.Generator, extent: np.ndarray, readable: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        scale = np.exp(rng.uniform(*np.log(self.scale_range)))
        if self.fit:
            fitted = min(max(self.fit) / extent.max(), min(self.fit) / extent.min())
            scale *= fitted if self.enlarge_to_fit else min(fitted, 1)
        angle = rng.uniform(-self.max_angle, self.max_angle)
        linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2]
        if rng.random() < self.flip_prob:
            linear[:, 0] *= -1
        reach = self.size / scale / 2
        if len(readable) and rng.random() < self.text_prob:
            box = readable[rng.integers(len(readable))]
            centre = box.mean(0) + rng.uniform(-0.8, 0.8, 2) * reach
        else:
            centre = rng.random(2) * extent
        centre = np.clip(
            centre, np.minimum(reach, extent - reach), np.maximum(reach, extent - reach)
        )
        return linear, self.size / 2 - linear @ centre


@TRANSFORMS.register_module()
class RandomColor(BaseTransform):
    """Change an image's brightness and saturation at random.

    Required Keys:

    - img (BGR)

    Modified Keys:

    - img

    Args:
        brightness: The largest relative change of the brightness.
        saturation: The largest relative change of the saturation.
    """

    def __init__(self, brightness: float = 32 / 255, saturation: float = 0.5) -> None:
        self.brightness, self.saturation = brightness, saturation

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        brightness, saturation = 1 + np.random.uniform(-1, 1, 2) * (
            self.brightness,
            self.saturation,
        )
        mix = saturation * np.eye(3) + (1 - saturation) * _LUMA_OF_BGR
        results["img"] = cv2.transform(results["img"], brightness * mix)
        return results

"""Loading a sample's image from a video or from its extracted frames."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from mmocr.datasets.transforms import LoadImageFromFile, LoadImageFromNDArray
from mmocr.registry import TRANSFORMS

from mmvtext_plugins.video.crops import rectify
from mmvtext_plugins.video.pool import read_frame


@TRANSFORMS.register_module()
class LoadVideoFrame(LoadImageFromFile):
    """Load a frame of a video. Our datasets put this in the place of ``LoadImageFromFile``.

    It takes the arguments of MMOCR's ``LoadImageFromFile``, of which it uses ``color_type`` and
    ``to_float32``.

    Required Keys:

    - video_path and frame_index, or img
    - quad (optional): only its inside is kept, straightened

    Added Keys:

    - img
    - img_shape
    - ori_shape
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image = results.get("img")
        if image is None:
            image = read_frame(results["video_path"], results["frame_index"])
        if "quad" in results:
            image = rectify(image, results["quad"])
        if self.color_type.startswith("grayscale"):
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        results["img"] = image.astype(np.float32) if self.to_float32 else image
        results["img_shape"] = results["ori_shape"] = image.shape[:2]
        return results


def with_video_loader(pipeline: list[Any]) -> list[Any]:
    """Replace MMOCR's image loaders in a pipeline by :class:`LoadVideoFrame`.

    Args:
        pipeline: The transforms, as configs or already built.

    Returns:
        A new list of transforms.
    """

    def adapted(step: Any) -> Any:
        if type(step) in (LoadImageFromFile, LoadImageFromNDArray):
            return LoadVideoFrame(to_float32=step.to_float32, color_type=step.color_type)
        is_loader = isinstance(step, dict) and str(step["type"]).split(".")[-1] in (
            "LoadImageFromFile",
            "LoadImageFromNDArray",
        )
        return {**step, "type": LoadVideoFrame} if is_loader else step

    return list(map(adapted, pipeline))

"""A transform that keeps unreliable interpolated boxes out of the loss."""

from __future__ import annotations

from typing import Any

from mmcv.transforms import BaseTransform
from mmocr.registry import TRANSFORMS

from mmvtext_plugins.mm.datasets.base import PipelineInputError


@TRANSFORMS.register_module()
class IgnoreUnreliableBoxes(BaseTransform):
    """Mark an interpolated box as ignored if it has moved far from the nearest keyframe.

    Put it before the first transform that drops boxes, and not inside a wrapper.

    Required Keys:

    - instances, with the ``keyframe_distance`` and ``motion`` that ``MMVTextDataset`` adds for it

    Modified Keys:

    - instances
    - gt_ignored (optional)

    Args:
        max_travel: The limit on a box's speed times its distance from a keyframe, in line heights.
            A lower limit trusts fewer boxes, and leaves less to learn from.
    """

    def __init__(self, max_travel: float = 1.0) -> None:
        self.max_travel = max_travel

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        instances = results["instances"]
        lacks_motion = any("motion" not in box for box in instances)
        if lacks_motion or len(results.get("gt_ignored", instances)) != len(instances):
            raise PipelineInputError(
                "IgnoreUnreliableBoxes must be a step of an MMVTextDataset's pipeline, outside any "
                "wrapper and before any transform that drops boxes"
            )
        for row, box in enumerate(instances):
            if box["keyframe_distance"] * box["motion"] > self.max_travel:
                box["ignore"] = True
                if "gt_ignored" in results:
                    results["gt_ignored"][row] = True
        return results

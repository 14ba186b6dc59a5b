"""PSENet's loss (Wang et al., CVPR 2019)."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from mmocr.registry import MODELS
from torch.nn import functional

from mmvtext_plugins.mm.models.detection.targets import Box, MapLoss

_EPSILON = 1e-3
_NEGATIVE_RATIO = 3
_IGNORED, _BACKGROUND = 0, 1


@MODELS.register_module()
class PSEMapLoss(MapLoss):
    """PSENet's loss: Dice on the whole text with hard negatives, and on each kernel in the text.

    Args:
        kernels: The number of kernels, which must equal the number of the head's outputs.
        min_ratio: The smallest kernel's scale. The head's other outputs are evenly spread up to 1.
        weight_text: The weight of the whole text's term. The kernels' term has 1 minus this.
        max_shrink_dist: The furthest that an edge is moved inwards, in pixels.
    """

    def __init__(
        self,
        kernels: int = 7,
        min_ratio: float = 0.4,
        weight_text: float = 0.7,
        max_shrink_dist: float = 20,
    ) -> None:
        super().__init__()
        self.ratios = np.linspace(1, min_ratio, kernels)
        self.weight_text, self.max_shrink_dist = weight_text, max_shrink_dist

    def draw(self, boxes: list[Box], shape: tuple[int, int]) -> np.ndarray:
        """Draw one map that counts how many of the nested kernels each pixel lies in."""
        level = np.full(shape, _BACKGROUND, np.uint8)
        for box in sorted(boxes, key=lambda box: box.ignored):
            window, depths = box.depths(shape)
            depth = depths.min(0)
            if box.ignored:
                level[window][depth > 0] = _IGNORED
            else:
                margins = np.minimum(box.margin(self.ratios), self.max_shrink_dist)
                inside = _BACKGROUND + np.searchsorted(margins, depth)
                level[window] = np.maximum(level[window], inside)
        return level[None]

    def forward(self, preds: torch.Tensor, samples: Any) -> dict[str, torch.Tensor]:
        logits = functional.interpolate(preds.contiguous(), scale_factor=4.0, mode="bilinear")
        level = self.targets(samples, logits.shape[2:], logits.device)[0].flatten(1)
        whole, kernels = logits.flatten(2).sigmoid().split([1, len(self.ratios) - 1], 1)
        whole, text = whole[:, 0], level > _BACKGROUND

        with torch.no_grad():
            background = level == _BACKGROUND
            count = torch.minimum(_NEGATIVE_RATIO * text.sum(1), background.sum(1))
            hardest = (whole * background).topk(max(int(count.max()), 1)).values
            least = hardest.gather(1, (count[:, None] - 1).clamp(min=0)) * (count[:, None] > 0)
            sampled = text | (background & (whole >= least))
            within = ((whole > 0.5) & (level != _IGNORED))[:, None]
            steps = torch.arange(1, len(self.ratios), device=level.device, dtype=level.dtype)
            shrunk = level[:, None] > _BACKGROUND + steps[:, None]
        return {
            "loss_text": self.weight_text * _dice(whole * sampled, text),
            "loss_kernel": (1 - self.weight_text) * _dice(kernels * within, shrunk & within),
        }


def _dice(chance: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    both = chance.square().sum(-1) + truth.sum(-1) + 2 * _EPSILON
    return 1 - (2 * (chance * truth).sum(-1) / both).mean()

"""EAST with rotated boxes (Zhou et al., CVPR 2017)."""

from __future__ import annotations

import math
from typing import Any, Sequence

import cv2
import numpy as np
import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmocr.models.textdet.heads import BaseTextDetHead
from mmocr.registry import MODELS
from torch import nn
from torch.nn import functional
from torchvision.models import vgg

from mmvtext_plugins.core.geometry import reading_order
from mmvtext_plugins.mm.models.detection.targets import Box, MapLoss
from mmvtext_plugins.ocr.maps import EAST_STRIDE

_IGNORED, _BACKGROUND, _TEXT = range(3)
_USUAL_DISTANCE, _FURTHEST = 16, 4096
_GEOMETRY_AGAINST_DICE = 100
_EPSILON = 1e-5


@MODELS.register_module()
class VGG16Stem(BaseModule):
    """VGG16 with batch normalisation. It gives the maps after its second to fifth pooling."""

    def __init__(self) -> None:
        super().__init__(init_cfg={"type": "Kaiming", "layer": "Conv2d"})
        self.features = vgg.make_layers(vgg.cfgs["D"], batch_norm=True)

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        pooled = []
        for layer in self.features:
            image = layer(image)
            if isinstance(layer, nn.MaxPool2d):
                pooled.append(image)
        return tuple(pooled[1:])


@MODELS.register_module()
class EASTMerge(BaseModule):
    """EAST's neck. From the coarsest map down, it doubles a map, joins the next, and convolves.

    Args:
        in_channels: The channels of the backbone's maps, from the finest to the coarsest.
        channels: The channels after each merge.
    """

    def __init__(self, in_channels: Sequence[int], channels: Sequence[int] = (128, 64, 32)) -> None:
        super().__init__()
        norm = {"type": "BN"}
        self.stages = nn.ModuleList(
            nn.Sequential(
                ConvModule(coarse + fine, out, 1, norm_cfg=norm),
                ConvModule(out, out, 3, padding=1, norm_cfg=norm),
            )
            for coarse, fine, out in zip(
                [in_channels[-1], *channels], in_channels[-2::-1], channels
            )
        )
        self.last = ConvModule(channels[-1], channels[-1], 3, padding=1, norm_cfg=norm)

    def forward(self, maps: Sequence[torch.Tensor]) -> Any:
        merged = maps[-1]
        for stage, fine in zip(self.stages, maps[-2::-1]):
            doubled = functional.interpolate(merged, scale_factor=2.0, mode="bilinear")
            merged = stage(torch.cat([doubled, fine], 1))
        return self.last(merged)


@MODELS.register_module()
class EASTHead(BaseTextDetHead):
    """EAST's head. It gives the score, the distances to the four edges, and the angle.

    Args:
        in_channels: The number of channels that the neck gives.
        settings: The ``module_loss`` and ``postprocessor`` of MMOCR's ``BaseTextDetHead``.
    """

    def __init__(self, in_channels: int = 32, **settings: Any) -> None:
        super().__init__(init_cfg={"type": "Normal", "layer": "Conv2d", "std": 0.01}, **settings)
        self.output = nn.Conv2d(in_channels, 6, 1)

    def forward(self, features: torch.Tensor, data_samples: Any = None) -> torch.Tensor:
        score, distances, angle = self.output(features).float().split([1, 4, 1], 1)
        distances = (
            _USUAL_DISTANCE * distances.clamp(max=math.log(_FURTHEST / _USUAL_DISTANCE)).exp()
        )
        return torch.cat([score.sigmoid(), distances, (angle.sigmoid() - 0.5) * (math.pi / 2)], 1)


@MODELS.register_module()
class EASTMapLoss(MapLoss):
    """EAST's loss: Dice on the score, and on text pixels -log IoU and 1 - cos of the angle.

    It is the loss of argman/EAST, multiplied by 100 so that the log can show it.

    Args:
        shrink: The share of a box's shorter side by which each edge moves in for the score map.
        weight_geometry: The weight of the box and angle terms together.
        weight_angle: The weight of the angle term against the box term.
        min_sidelength: A box with a side shorter than this many pixels is ignored.
    """

    def __init__(
        self,
        shrink: float = 0.3,
        weight_geometry: float = 1.0,
        weight_angle: float = 20.0,
        min_sidelength: float = 10,
    ) -> None:
        super().__init__()
        self.shrink, self.weight_geometry, self.weight_angle = shrink, weight_geometry, weight_angle
        self.min_sidelength = min_sidelength

    def _is_ignored(self, box: Box) -> bool:
        return box.ignored or min(box.width, box.height) < self.min_sidelength

    def draw(self, boxes: list[Box], shape: tuple[int, int]) -> np.ndarray:
        size = [-(-side // EAST_STRIDE) for side in shape]
        maps = np.zeros((6, *size), np.float32)
        maps[0] = _BACKGROUND
        for box in sorted(boxes, key=self._is_ignored):
            corners = cv2.boxPoints(cv2.minAreaRect(box.quad.astype(np.float32)))
            rectangle = reading_order(corners[None])[0]
            window, depths = box._replace(quad=rectangle).depths(size, stride=EAST_STRIDE)
            part = maps[(slice(None), *window)]
            if self._is_ignored(box):
                part[0, depths.min(0) > 0] = _IGNORED
                continue
            shrunk = depths.min(0) > self.shrink * min(box.width, box.height)
            part[0, shrunk] = _TEXT
            part[1:5, shrunk] = depths[:, shrunk]
            part[5, shrunk] = math.atan2(*(rectangle[1] - rectangle[0])[::-1])
        return maps

    def forward(self, preds: torch.Tensor, samples: Any) -> dict[str, torch.Tensor]:
        targets = self.targets(samples, preds.shape[2:], preds.device)
        text, score = targets[0] == _TEXT, preds[:, 0] * (targets[0] != _IGNORED)
        dice = 2 * score[text].sum() / (score.sum() + text.sum() + _EPSILON)

        said, true = preds.transpose(0, 1)[1:, text], targets[1:, text]
        shared = _area(torch.minimum(said[:4], true[:4]))
        iou = (shared + 1) / (_area(said) + _area(true) - shared + 1)
        turned = 1 - (said[4] - true[4]).cos()
        # The mean is over all pixels, and not only those of text.
        of_a_pixel = self.weight_geometry * _GEOMETRY_AGAINST_DICE / text.numel()
        return {
            "loss_score": 1 - dice,
            "loss_box": of_a_pixel * -iou.log().sum(),
            "loss_angle": of_a_pixel * self.weight_angle * turned.sum(),
        }


def _area(distances: torch.Tensor) -> torch.Tensor:
    return (distances[0] + distances[2]) * (distances[1] + distances[3])

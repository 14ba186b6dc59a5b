"""MMOCR's single-stage detector, in the memory layout and precision that are quickest."""

from __future__ import annotations

import copy
from typing import Any

import torch
from mmcv.cnn import fuse_conv_bn
from mmdet.models.backbones import ResNet
from mmocr.models.textdet.detectors import SingleStageTextDetector
from mmocr.registry import MODELS
from torch import nn

from mmvtext_plugins.mm.checkpoints import load_backbone
from mmvtext_plugins.mm.models.precision import check_precision, mixed_precision, uses_bf16


def _in_float32(module: nn.Module, inputs: Any, maps: Any) -> Any:
    return maps.float() if torch.is_tensor(maps) else [_in_float32(module, inputs, m) for m in maps]


@MODELS.register_module()
class MapDetector(SingleStageTextDetector):
    """A segmentation-based text detector, which runs in channels-last layout and mixed precision.

    It is MMOCR's ``SingleStageTextDetector``, made faster, and the two share their checkpoints.

    Args:
        precision: ``bf16``, ``float32``, or ``auto`` for bf16 where the hardware has it. Weights
            and losses are always float32.
        backbone_weights: ImageNet weights to start from: a hub repository such as
            ``timm/resnet18.a1_in1k``, or a file.
        parts: The arguments of ``SingleStageTextDetector``: ``backbone``, ``neck``, ``det_head``,
            ``data_preprocessor`` and ``init_cfg``.
    """

    def __init__(
        self, precision: str = "auto", backbone_weights: str | None = None, **parts: Any
    ) -> None:
        check_precision(precision)
        super().__init__(**parts)
        self._copies: dict[torch.dtype, Any] = {}  # a plain dict keeps them out of checkpoints
        self.precision, self.backbone_weights = precision, backbone_weights
        self.det_head.register_forward_hook(_in_float32)
        self.to(memory_format=torch.channels_last)

    def init_weights(self) -> None:
        super().init_weights()
        if self.backbone_weights:
            load_backbone(self.backbone, self.backbone_weights)

    def loss(self, inputs: torch.Tensor, data_samples: Any) -> Any:
        with mixed_precision(self.precision, inputs.device):
            return super().loss(inputs.contiguous(memory_format=torch.channels_last), data_samples)

    def network(self) -> nn.Sequential:
        """Return a copy of the network for inference, which turns a normalised batch into maps."""
        parts = [self.backbone, *([self.neck] if self.with_neck else []), self.det_head]
        network = copy.deepcopy(nn.Sequential(*parts)).eval().requires_grad_(False)
        for part in network:
            # mmcv pairs layers by their order, which only in known networks is the data's order.
            if type(part) is ResNet or type(part).__module__.startswith(("mmocr.", "mmvtext_")):
                fuse_conv_bn(part)
        return network

    def predict(self, inputs: torch.Tensor, data_samples: Any) -> Any:
        if self.training:
            return super().predict(inputs, data_samples)
        return self.det_head.postprocessor(self.maps(inputs), data_samples)

    def maps(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return the head's maps for a normalised batch, using the faster copy for inference."""
        dtype = torch.bfloat16 if uses_bf16(self.precision, inputs.device) else torch.float32
        if dtype not in self._copies:
            self._copies[dtype] = self.network().to(dtype).to(memory_format=torch.channels_last)
        with torch.no_grad():
            maps = self._copies[dtype](inputs.to(dtype, memory_format=torch.channels_last))
        return torch.as_tensor(maps)

    # Whatever may change the weights, or move them, drops the copy.

    def train(self, mode: bool = True) -> Any:
        self._copies.clear()
        return super().train(mode)

    def _apply(self, *arguments: Any, **settings: Any) -> Any:
        self._copies.clear()
        return super()._apply(*arguments, **settings)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        self._copies.clear()
        super()._load_from_state_dict(*arguments)

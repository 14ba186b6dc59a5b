"""CRNN's backbone at a size that a CPU trains in minutes. MMOCR's own has fixed widths."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmocr.registry import MODELS
from torch import nn


@MODELS.register_module()
class SlimVGG(BaseModule):
    """A small CRNN backbone, which turns a line 32 pixels high into one feature per four columns.

    Args:
        in_channels: 1 for grey lines, and 3 for colour.
        channels: The channels of each of the five convolutions.
    """

    def __init__(
        self, in_channels: int = 1, channels: Sequence[int] = (16, 32, 64, 96, 128)
    ) -> None:
        super().__init__()
        first, second, third, fourth, last = channels
        norm = {"type": "BN"}
        self.layers = nn.Sequential(
            ConvModule(in_channels, first, 4, stride=2, padding=1, norm_cfg=norm),
            ConvModule(first, second, 3, stride=2, padding=1, norm_cfg=norm),
            ConvModule(second, third, 3, padding=1, norm_cfg=norm),
            nn.MaxPool2d((2, 1)),
            ConvModule(third, fourth, 3, padding=1, norm_cfg=norm),
            nn.MaxPool2d((2, 1)),
            ConvModule(fourth, last, (2, 3), padding=(0, 1), norm_cfg=norm),
        ).to(memory_format=torch.channels_last)

    def forward(self, lines: torch.Tensor) -> Any:
        return self.layers(lines)

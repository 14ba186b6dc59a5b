"""Bidirectional LSTMs over a line's features, in and out as (batch, channels, 1, columns)."""

from __future__ import annotations

from typing import Any

import torch
from mmengine.model import BaseModule
from mmocr.registry import MODELS
from torch import nn


@MODELS.register_module()
class StackedLSTMEncoder(BaseModule):
    """``hidden`` is of each direction."""

    def __init__(self, in_channels: int = 512, hidden: int = 512, layers: int = 2) -> None:
        super().__init__()
        self.lstm = nn.LSTM(in_channels, hidden, layers, batch_first=True, bidirectional=True)

    def forward(self, features: torch.Tensor, data_samples: Any = None) -> Any:
        return self.lstm(features.squeeze(2).transpose(1, 2))[0].transpose(1, 2).unsqueeze(2)


@MODELS.register_module()
class ResidualLSTMEncoder(BaseModule):
    """A bidirectional LSTM added to its input, which lets CTC find its alignment early."""

    def __init__(self, channels: int = 128) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, channels // 2, batch_first=True, bidirectional=True)

    def forward(self, features: torch.Tensor, data_samples: Any = None) -> Any:
        context, _ = self.lstm(features.squeeze(2).transpose(1, 2))
        return features + context.transpose(1, 2).unsqueeze(2)

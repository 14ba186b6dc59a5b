"""GRCNN (Wang and Hu, NIPS 2017): gated recurrent convolutions."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmocr.registry import MODELS
from torch import nn


class GatedRecurrentConv(nn.Module):
    """A convolution that refines its output in several steps, each under a gate.

    x(t) = ReLU(BN(w_f * u) + BN(BN(w_r * x(t-1)) G(t))), with the gate
    G(t) = sigmoid(BN(g_f * u) + BN(g_r * x(t-1))). As in the authors' code, each step has its own
    w_r and g_r.
    """

    def __init__(self, in_channels: int, channels: int, steps: int) -> None:
        super().__init__()
        self.feed = nn.Conv2d(in_channels, channels, 3, padding=1, bias=False)
        self.recur = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=1, bias=False) for _ in range(steps)
        )
        self.gate_feed = nn.Conv2d(in_channels, channels, 1, bias=False)
        self.gate_recur = nn.ModuleList(
            nn.Conv2d(channels, channels, 1, bias=False) for _ in range(steps)
        )
        self.first_norm = nn.BatchNorm2d(channels)
        self.norms: Any = nn.ModuleList(
            nn.ModuleList(nn.BatchNorm2d(channels) for _ in range(5)) for _ in range(steps)
        )

    def forward(self, features: torch.Tensor) -> Any:
        fed, gate_fed = self.feed(features), self.gate_feed(features)
        state = self.first_norm(fed).relu()
        for recur, gate_recur, norms in zip(self.recur, self.gate_recur, self.norms):
            of_gate_fed, of_gate_state, of_fed, of_state, of_gated = norms
            gate = (of_gate_fed(gate_fed) + of_gate_state(gate_recur(state))).sigmoid()
            state = (of_fed(fed) + of_gated(of_state(recur(state)) * gate)).relu()
        return state


@MODELS.register_module()
class GRCNN(BaseModule):
    """GRCNN's backbone, which turns a line of 100 x 32 into 26 features.

    Args:
        in_channels: 1 for grey lines, and 3 for colour.
        channels: The channels of the first convolution, the three gated layers and the last
            convolution.
        steps: The number of recurrent steps in each gated layer.
        stem_stride: 2 halves the line before the first pooling, in place of the second.
    """

    def __init__(
        self,
        in_channels: int = 1,
        channels: Sequence[int] = (64, 64, 128, 256, 512),
        steps: int = 5,
        stem_stride: int = 1,
    ) -> None:
        super().__init__()
        stem, first, second, third, last = channels
        self.layers = nn.Sequential(
            ConvModule(in_channels, stem, 2 + stem_stride, stem_stride, padding=1),
            nn.MaxPool2d(2),
            GatedRecurrentConv(stem, first, steps),
            nn.MaxPool2d(2 // stem_stride),
            GatedRecurrentConv(first, second, steps),
            nn.MaxPool2d(2, (2, 1), (0, 1)),
            GatedRecurrentConv(second, third, steps),
            nn.MaxPool2d(2, (2, 1), (0, 1)),
            ConvModule(third, last, 2, norm_cfg={"type": "BN"}),
        ).to(memory_format=torch.channels_last)

    def forward(self, lines: torch.Tensor) -> Any:
        return self.layers(lines)

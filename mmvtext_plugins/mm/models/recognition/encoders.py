"""Bidirectional LSTMs over a line's features, in and out as (batch, channels, 1, columns)."""

from __future__ import annotations

from typing import Any

import torch
from mmengine.dist import is_distributed
from mmengine.model import BaseModule
from mmocr.registry import MODELS
from torch import nn

from mmvtext_plugins.core.errors import InputError


class _ProjectedLSTM(nn.Module):
    """A linear projection, then a bidirectional LSTM. A checkpoint may change the width between."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(2 * hidden, width)
        self.lstm = nn.LSTM(width, hidden, batch_first=True, bidirectional=True)
        self._built_width = width

    def forward(self, columns: torch.Tensor) -> Any:
        width = self.lstm.input_size
        if self.training and width != self._built_width and is_distributed():
            # The wrapper that shares the gradients has fixed their sizes before loading.
            raise InputError(
                "to train this checkpoint in several processes, "
                f"add --cfg-options model.encoder.projection={width}"
            )
        return self.lstm(self.projection(columns))[0]

    def shapes_for(self, saved: dict[str, Any], prefix: str) -> dict[str, tuple[int, ...]]:
        """The shapes that depend on the projection's width, for the width in ``saved``."""
        width = len(saved.get(f"{prefix}projection.bias", self.projection.bias))
        gates = 4 * self.lstm.hidden_size
        return {
            "projection.weight": (width, self.projection.in_features),
            "projection.bias": (width,),
            "lstm.weight_ih_l0": (gates, width),
            "lstm.weight_ih_l0_reverse": (gates, width),
        }

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        for name, shape in self.shapes_for(state_dict, prefix).items():
            weights = self.get_parameter(name)
            if weights.shape != shape:  # in place, since an optimiser may already hold it
                weights.data, weights.grad = weights.new_zeros(shape), None
        self.projection.out_features = self.lstm.input_size = len(self.projection.weight)
        self.lstm.flatten_parameters()
        super()._load_from_state_dict(state_dict, prefix, *rest)


@MODELS.register_module()
class StackedLSTMEncoder(BaseModule):
    """Bidirectional LSTMs with a linear projection between each and the next, as in CRNN.

    Args:
        in_channels: The number of channels that the backbone gives.
        hidden: The size of each direction's state. The output has twice as many channels.
        layers: The number of LSTMs.
        projection: The projection's width, by default ``hidden``. A checkpoint keeps its own.
    """

    def __init__(
        self,
        in_channels: int = 512,
        hidden: int = 512,
        layers: int = 2,
        projection: int | None = None,
    ) -> None:
        super().__init__()
        self.lstm = nn.LSTM(in_channels, hidden, batch_first=True, bidirectional=True)
        self.upper = nn.Sequential(
            *(_ProjectedLSTM(hidden, projection or hidden) for _ in range(layers - 1))
        )

    def forward(self, features: torch.Tensor, data_samples: Any = None) -> Any:
        columns, _ = self.lstm(features.squeeze(2).transpose(1, 2))
        return self.upper(columns).transpose(1, 2).unsqueeze(2)


@MODELS.register_module()
class ResidualLSTMEncoder(BaseModule):
    """A bidirectional LSTM added to its input, which lets CTC find its alignment early.

    Args:
        channels: The number of channels, in and out.
    """

    def __init__(self, channels: int = 128) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, channels // 2, batch_first=True, bidirectional=True)

    def forward(self, features: torch.Tensor, data_samples: Any = None) -> Any:
        context, _ = self.lstm(features.squeeze(2).transpose(1, 2))
        return features + context.transpose(1, 2).unsqueeze(2)

"""RARE (Shi et al., CVPR 2016): its rectifier and its attention decoder."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmocr.models.textrecog.decoders import BaseDecoder
from mmocr.models.textrecog.preprocessors.tps_preprocessor import TPStransform
from mmocr.registry import MODELS
from torch import nn
from torch.nn import functional

# tanh never reaches the picture's edge, so the fiducial points start a little inside it.
_MARGIN = 0.05
# How many features the attention can move on from one character to the next.
_REACH = 16
# How far a character usually is from its place in an even row, as a share of its width.
_TOLERANCE = 0.3


@MODELS.register_module()
class RARERectifier(BaseModule):
    """RARE's rectifier, which straightens a line by a thin-plate spline.

    It predicts fiducial points along the line's top and bottom, and starts as the identity. MMOCR's
    ``STN`` differs in that it has ASTER's localisation network.

    Args:
        in_channels: 1 for grey lines, and 3 for colour.
        size: Height and width of its input and its output.
        channels: The channels of each convolution of the localisation network.
        hidden: The width of its two fully connected layers.
        points: The number of fiducial points.
        pooling: The localisation network sees the line this many times smaller.
    """

    def __init__(
        self,
        in_channels: int = 1,
        size: tuple[int, int] = (32, 100),
        channels: Sequence[int] = (64, 128, 256, 512),
        hidden: int = 1024,
        points: int = 20,
        pooling: int = 1,
    ) -> None:
        super().__init__()
        self.tps = TPStransform(size, points, [_MARGIN, _MARGIN])
        layers: list[nn.Module] = [nn.AvgPool2d(pooling)]
        for before, after in zip([in_channels, *channels], channels):
            layers += [ConvModule(before, after, 3, padding=1, norm_cfg={"type": "BN"})]
            layers += [nn.MaxPool2d(2)]
        height, width = (side // pooling >> len(channels) for side in size)
        self.locate = nn.Sequential(
            *layers,
            nn.Flatten(),
            nn.Linear(channels[-1] * height * width, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
        )
        self.fiducials = nn.Linear(hidden, 2 * points)
        with torch.no_grad():
            self.fiducials.weight.zero_()
            self.fiducials.bias.copy_((2 * self.tps.target_control_points - 1).atanh().flatten())

    def forward(self, lines: torch.Tensor) -> Any:
        located = self.locate(lines)
        # The spline's large terms cancel. In half precision it would move pixels by whole strokes.
        with torch.autocast(lines.device.type, enabled=False):
            points = self.fiducials(located.float()).tanh().view(lines.shape[0], -1, 2)
            return self.tps(lines, (points + 1) / 2)


@MODELS.register_module()
class RAREDecoder(BaseDecoder):
    """RARE's attention decoder, which is a GRU that decodes greedily.

    Each step attends from the last state and the last attention weights, and is given the last
    character.

    Args:
        in_channels: The number of channels that the encoder gives.
        hidden: The size of the GRU's state.
        weight_alignment: The weight of a loss that draws the attention to where each character
            would be if all were equally wide. RARE has no such loss; it is for a short training.
        settings: The arguments of MMOCR's ``BaseDecoder``, such as ``dictionary`` and
            ``max_seq_len``.
    """

    def __init__(
        self,
        in_channels: int = 512,
        hidden: int = 256,
        weight_alignment: float = 0.0,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.weight_alignment = weight_alignment
        self.embedding = nn.Embedding(self.dictionary.num_classes, hidden)
        self.of_frame = nn.Linear(in_channels, hidden)
        self.of_state = nn.Linear(hidden, hidden, bias=False)
        # The logits of each move, the longest first. Unguided, it learns whole words by their look.
        self.moves = nn.Parameter(-(((torch.arange(_REACH, -1, -1) - 3) / 4) ** 2))
        self.energy = nn.Linear(hidden, 1, bias=False)
        self.gru = nn.GRU(in_channels + hidden, hidden)  # a GRUCell cannot be exported
        self.classify = nn.Linear(hidden, self.dictionary.num_classes)
        # At the start, the output follows what the attention sees, and not the text before it.
        with torch.no_grad():
            self.embedding.weight.mul_(0.1)
            self.gru.get_parameter("bias_ih_l0")[hidden : 2 * hidden] = -2  # the update gate
            self.classify.weight.mul_(3)

    def _start(self, encoded: torch.Tensor) -> tuple[torch.Tensor, ...]:
        frames = encoded.squeeze(2).transpose(1, 2).contiguous()
        keys = self.of_frame(frames)
        weights = torch.zeros_like(keys[..., 0])
        weights[:, 0] = 1
        return frames, keys, torch.zeros_like(keys[:, 0]), weights

    def _step(
        self,
        frames: torch.Tensor,
        keys: torch.Tensor,
        state: torch.Tensor,
        weights: torch.Tensor,
        character: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        before = functional.pad(weights, (_REACH, 0))[:, None]
        expected = functional.conv1d(before, self.moves.softmax(0)[None, None])[:, 0]
        fit = self.energy((keys + self.of_state(state)[:, None]).tanh())[..., 0]
        weights = (fit + (expected + 1e-4).log()).softmax(1)
        glimpse = (weights[..., None] * frames).sum(1)
        return self.gru(torch.cat([glimpse, character], 1)[None], state[None])[1][0], weights

    def _teacher_forced(self, encoded: torch.Tensor, samples: Any) -> tuple[Any, torch.Tensor]:
        """Each step's logits and attention weights, given the true characters before it."""
        frames, keys, state, weights = self._start(encoded)
        given = self.embedding(self.module_loss.teacher_inputs(samples).to(encoded.device))
        states, attention = [], []
        for character in given.unbind(1):
            state, weights = self._step(frames, keys, state, weights, character)
            states.append(state)
            attention.append(weights)
        return self.classify(torch.stack(states, 1)), torch.stack(attention, 1)

    def loss(self, feat: Any, out_enc: torch.Tensor, data_samples: Any) -> Any:
        samples = self.module_loss.get_targets(data_samples)
        logits, attention = self._teacher_forced(out_enc, samples)
        losses = self.module_loss(logits, samples)
        if self.weight_alignment:
            losses["loss_alignment"] = self.weight_alignment * misalignment(attention, samples)
        return losses

    def forward_train(self, feat: Any, out_enc: torch.Tensor, data_samples: Any) -> Any:
        return self._teacher_forced(out_enc, data_samples)[0]

    def forward_test(self, feat: Any, out_enc: torch.Tensor, data_samples: Any = None) -> Any:
        frames, keys, state, weights = self._start(out_enc)
        said = torch.full_like(weights[:, 0], self.dictionary.start_idx, dtype=torch.long)
        ended, outputs = torch.zeros_like(said, dtype=torch.bool), []
        for _ in range(self.max_seq_len):
            state, weights = self._step(frames, keys, state, weights, self.embedding(said))
            outputs.append(self.classify(state))
            said = outputs[-1].argmax(1)
            if not torch.jit.is_tracing():  # an exported graph always takes every step
                ended |= said == self.dictionary.end_idx
                if ended.all():
                    break
        return torch.stack(outputs, 1).softmax(2)


def misalignment(attention: torch.Tensor, samples: Sequence[Any]) -> torch.Tensor:
    """Compute the mean -log of the attention near each character, if all are equally wide.

    Args:
        attention: The weights, of shape (lines, steps, columns).
        samples: The lines, each with its label's ``codes``.

    Returns:
        The loss, as a scalar.
    """
    _, steps, columns = attention.shape
    attention = attention.float()
    lengths = attention.new_tensor([len(sample.gt_text.codes) for sample in samples])[:, None]
    widths = columns * attention.new_tensor([sample.get("valid_ratio", 1) for sample in samples])
    pitch = widths[:, None] / lengths.clamp(min=1)
    step, column = (
        torch.arange(count, device=attention.device) + 0.5 for count in (steps, columns)
    )
    distance = (column - (step * pitch)[..., None]) / (_TOLERANCE * pitch[..., None]).clamp(min=1)
    near = (attention * (-distance.square() / 2).exp()).sum(2)
    is_character = step < lengths
    return -((near + 1e-6).log() * is_character).sum() / is_character.sum().clamp(min=1)

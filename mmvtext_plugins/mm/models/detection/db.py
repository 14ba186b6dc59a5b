"""DB's loss (Liao et al., AAAI 2020), and a head that also tells captions from scene text."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import torch
from mmocr.models.textdet.heads import DBHead
from mmocr.registry import MODELS
from torch import nn
from torch.nn import functional

from mmvtext_plugins.mm.datasets.detection import CAPTION_LABEL, SCENE_LABEL
from mmvtext_plugins.mm.models.detection.targets import Box, MapLoss

_EPSILON = 1e-6
_NEGATIVE_RATIO = 3
_BACKGROUND_LOGIT = -2
# The first target map's values.
_IGNORED, _BACKGROUND, _TEXT, _SCENE, _CAPTION = range(5)
_KIND_OF_LABEL = {SCENE_LABEL: _SCENE, CAPTION_LABEL: _CAPTION}


@MODELS.register_module()
class DBMapLoss(MapLoss):
    """DB's loss, with the terms of MMOCR's ``DBModuleLoss``, computed in one pass over the batch.

    Args:
        shrink_ratio: The ratio by which each box is shrunk for the probability map.
        weight_prob: The weight of the probability map's cross-entropy, relative to the Dice loss.
        weight_thr: The weight of the threshold map's L1 loss.
        thr_min, thr_max: The threshold map's target far from a box's border, and on the border.
        min_sidelength: A box with a side shorter than this many pixels is ignored.
        weight_category: The weight of the caption map's cross-entropy, if the head has that map.
    """

    def __init__(
        self,
        shrink_ratio: float = 0.4,
        weight_prob: float = 5.0,
        weight_thr: float = 10.0,
        thr_min: float = 0.3,
        thr_max: float = 0.7,
        min_sidelength: float = 8,
        weight_category: float = 0.5,
    ) -> None:
        super().__init__()
        self.shrink_ratio, self.min_sidelength = shrink_ratio, min_sidelength
        self.weight_prob, self.weight_thr = weight_prob, weight_thr
        self.thr_min, self.thr_max, self.weight_category = thr_min, thr_max, weight_category

    def margin(self, box: Box) -> float:
        """Return how far each edge of ``box`` is moved inwards to make its target."""
        return float(box.margin(self.shrink_ratio))

    def draw(self, boxes: list[Box], shape: tuple[int, int]) -> np.ndarray:
        """Draw the class of each pixel, and its nearness to a border from 1 to 255."""
        maps = np.zeros((2, *shape), np.uint8)
        kind, border = maps
        kind[:] = _BACKGROUND
        for box in boxes:
            margin = self.margin(box)
            window, depths = box.depths(shape, margin + 1)
            across = np.minimum(depths[:2], depths[2:])
            depth = across.min(0)
            if box.ignored or min(box.width, box.height) < self.min_sidelength:
                kind[window][depth > -0.5] = _IGNORED
                continue
            # The half pixel is what a contour through the pixels' centres loses again.
            shrunk = (depth > margin - 0.5) & (kind[window] != _IGNORED)
            kind[window][shrunk] = _KIND_OF_LABEL.get(box.label, _TEXT)
            outside = np.hypot(*np.minimum(across, 0))
            nearness = np.maximum(1 - np.maximum(outside, depth) / np.float32(margin), 0)
            level = (1.5 + 254 * nearness).astype(np.uint8) * (outside <= margin)
            np.maximum(border[window], level, out=border[window])
        return maps

    def forward(self, preds: Sequence[Any], samples: Any) -> dict[str, torch.Tensor]:
        """Compute the loss terms.

        ``preds`` holds the logits, the threshold map or None, the binary map, and any caption map.
        """
        logits, threshold, binary, *caption = preds
        kind, border = self.targets(samples, logits.shape[1:], logits.device).flatten(1)
        logits, binary = logits.flatten(), binary.flatten()
        (text,) = torch.where(kind >= _TEXT)

        with torch.no_grad():
            background = kind == _BACKGROUND
            count = min(_NEGATIVE_RATIO * len(text), int(background.sum()))
            hardest = _largest(logits.masked_fill(~background, -torch.inf), count)
        chosen = logits[torch.cat([text, hardest])]
        chosen = torch.cat([-chosen[: len(text)], chosen[len(text) :]])
        marked = (binary * (kind != _IGNORED)).sum()
        losses = {
            "loss_prob": self.weight_prob * _mean(functional.softplus(chosen)),
            "loss_db": 1 - 2 * binary[text].sum() / (marked + len(text) + _EPSILON),
        }
        if threshold is not None:
            (near,) = torch.where(border > 0)
            wanted = self.thr_min + (border[near] - 1) * ((self.thr_max - self.thr_min) / 254)
            losses["loss_thr"] = self.weight_thr * _mean((threshold.flatten()[near] - wanted).abs())
        if caption:
            known = text[kind[text] != _TEXT]
            said = caption[0].flatten()[known]
            wrongness = functional.softplus(torch.where(kind[known] == _CAPTION, -said, said))
            losses["loss_category"] = self.weight_category * _mean(wrongness)
        return losses


def _mean(values: torch.Tensor) -> torch.Tensor:
    return values.sum() / (len(values) + _EPSILON)


def _largest(values: torch.Tensor, count: int) -> torch.Tensor:
    """The places of the ``count`` largest. On a CPU, NumPy's selection is several times quicker."""
    if values.device.type != "cpu" or not count:
        return values.topk(count, sorted=False).indices
    return torch.from_numpy(np.argpartition(values.numpy(), -count)[-count:])


@MODELS.register_module()
class SteadyDBHead(DBHead):
    """MMOCR's DB head, with an initialisation that lets a narrow head learn reliably.

    It starts by predicting background, and with equal weights for the four pixels of each
    upsampling. From MMOCR's own initialisation, a narrow head may never get its background below
    one half. It takes the arguments of MMOCR's ``DBHead``.
    """

    def init_weights(self) -> None:
        super().init_weights()
        if "Pretrained" in str(self.init_cfg):
            return
        with torch.no_grad():
            for layer in self.modules():
                if isinstance(layer, nn.ConvTranspose2d):
                    layer.weight.copy_(layer.weight[..., :1, :1].clone())
            last = self.binarize[-1]
            last.weight.abs_()[::2].neg_()
            last.bias.fill_(_BACKGROUND_LOGIT)


@MODELS.register_module()
class CaptionDBHead(SteadyDBHead):
    """DB's head with one more map, which says whether the text there is a caption.

    It learns that from an ``MMVTextDataset`` with ``with_category=True``.

    Args:
        in_channels: The number of channels that the neck gives.
        settings: The other arguments of MMOCR's ``DBHead``, such as ``module_loss`` and
            ``postprocessor``.
    """

    def __init__(self, in_channels: int, **settings: Any) -> None:
        super().__init__(in_channels, **settings)
        self.caption = nn.Conv2d(in_channels, 1, 1)

    def forward(self, img: torch.Tensor, data_samples: Any = None, mode: str = "predict") -> Any:
        maps = super().forward(img, data_samples, mode)
        caption = self.caption(img)
        if mode == "predict":
            return torch.stack([maps, _at_full_size(caption.sigmoid())], 1)
        return (*maps[:3], _at_full_size(caption))


def _at_full_size(quarter: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(quarter, scale_factor=4.0)[:, 0]

"""PP-OCR's detector: a DB network without its threshold branch, and with a caption output."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, Sequence

import numpy as np
import torch
from mmocr.models.textdet.heads import BaseTextDetHead
from mmocr.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.mm.datasets.detection import CAPTION_LABEL, SCENE_LABEL
from mmvtext_plugins.mm.models.detection.db import DBMapLoss
from mmvtext_plugins.mm.models.detection.detector import MapDetector
from mmvtext_plugins.mm.models.detection.postprocessors import DBQuadPostprocessor
from mmvtext_plugins.mm.models.detection.targets import Box, boxes_of
from mmvtext_plugins.mm.models.onnx_graph import OnnxGraph
from mmvtext_plugins.mm.models.ppocr import caption_output
from mmvtext_plugins.mm.models.ppocr.files import add_metadata, metadata_in, open_model
from mmvtext_plugins.mm.samples import as_array
from mmvtext_plugins.ocr import ppocr_detection

# The caption output is given only while it is right for this share of the recent training boxes of
# each category. A worse one would spoil what the tracks' motion says.
_LEAST_CATEGORY_RECALL, _RECENT_BOXES = 0.8, 50


@MODELS.register_module()
class PPOCRDetector(MapDetector):
    """PP-OCR's text detector, starting from its pretrained weights.

    Args:
        source: A folder of ONNX files or two hub repositories, as for ``spot --models``. The
            default is ``$MMVTEXT_MODELS`` if that is set, and otherwise PP-OCR's small models.
        frozen_layers: How many of the first convolutions are not trained. They work on the largest
            maps, so leaving them out makes a step much quicker.
        det_head: ``module_loss`` takes the settings of :class:`PPOCRMapLoss`, and
            ``postprocessor`` those of ``DBQuadPostprocessor``. By default the boxes are decoded as
            ``spot`` decodes them: with an expansion of 1.0, and of 1.4 once it has been trained.
        precision: ``bf16``, ``float32``, or ``auto`` for bf16 where the hardware has it.
        data_preprocessor: Its config. The default is the normalisation that ``spot`` uses.
    """

    is_pretrained = True

    def __init__(
        self,
        source: str | None = None,
        frozen_layers: int = 5,
        det_head: dict[str, Any] | None = None,
        precision: str = "auto",
        data_preprocessor: dict[str, Any] | None = None,
    ) -> None:
        path, model = open_model(source, "det")
        caption = caption_output.take_caption_output(model)
        graph, head = OnnxGraph(model, path), det_head or {}
        graph.freeze_first(frozen_layers)
        decoder = ppocr_detection.decoder_of(path, metadata_in(model))
        features, channels = _neck_output(graph, path)
        normalisation = {"mean": ppocr_detection.MEAN, "std": ppocr_detection.STD}
        super().__init__(
            precision,
            backbone={"type": _Network, "graph": graph, "features": features},
            det_head={
                "type": _Head,
                "channels": channels,
                "module_loss": {"type": PPOCRMapLoss, **head.get("module_loss", {})},
                "postprocessor": {
                    "type": DBQuadPostprocessor,
                    **dataclasses.asdict(decoder),
                    **head.get("postprocessor", {}),
                },
            },
            data_preprocessor=data_preprocessor
            or {"type": "mmocr.TextDetDataPreprocessor", "pad_size_divisor": 32, **normalisation},
        )
        if caption is not None:
            self.det_head.caption.load_state_dict(
                dict(zip(("weight", "bias"), map(torch.from_numpy, caption)))
            )
            self.det_head.category_recall.fill_(1)
        expands_as_pretrained = decoder is ppocr_detection.DEFAULT_DECODER and (
            "unclip_ratio" not in head.get("postprocessor", {})
        )
        self._pretrained = self._last_weights() if expands_as_pretrained else None

    def _last_weights(self) -> Tensor:
        weights: Tensor = list(self.backbone.graph.parameters())[-1]
        return weights.detach().cpu().clone()

    def _expand_as_trained(self) -> None:
        """Switch to the larger expansion that trained weights need, once the weights change."""
        if self._pretrained is not None and not torch.equal(self._pretrained, self._last_weights()):
            postprocessor, self._pretrained = self.det_head.postprocessor, None
            postprocessor.decoder = dataclasses.replace(
                postprocessor.decoder, unclip_ratio=ppocr_detection.TRAINED_DECODER.unclip_ratio
            )

    def maps(self, inputs: Tensor) -> Tensor:
        self._expand_as_trained()
        return ppocr_detection.in_tiles(super().maps, inputs, torch.cat)

    def to_onnx(self) -> Any:
        """Return the ``ModelProto`` for ``spot``, with the current weights and thresholds."""
        self._expand_as_trained()
        model, head = self.backbone.graph.to_onnx(), self.det_head
        if head.knows_categories:
            weights = (values.detach().cpu().numpy() for values in head.caption.parameters())
            caption_output.add_caption_output(model, self.backbone.features, *weights)
        add_metadata(model, ppocr_detection.metadata_of(head.postprocessor.decoder))
        return model


def _neck_output(graph: OnnxGraph, source: object) -> tuple[str, int]:
    """Return the name and the number of channels of the features that DB's head reads.

    They are the input of the last convolution before the first transposed one.
    """
    operators = [node.operator for node in graph.nodes]
    if "ConvTranspose" not in operators:
        raise InputError(f"{source}: is not a DB text detector, since it has no ConvTranspose")
    before = graph.nodes[: operators.index("ConvTranspose")]
    name = [node for node in before if node.operator == "Conv"][-1].inputs[0]
    with torch.no_grad():
        return name, graph(torch.zeros(1, 3, 32, 32), [name])[0].shape[1]


class _Network(nn.Module):
    """The whole ONNX graph, in the place of a backbone.

    It gives the text map's logits, the neck's ``features``, and the values that ``also`` names.
    """

    def __init__(self, graph: OnnxGraph, features: str) -> None:
        super().__init__()
        self.graph, self.features = graph, features

    def forward(self, batch: Tensor, also: Sequence[str] = ()) -> tuple[Tensor, ...]:
        last = self.graph.nodes[-1]
        if last.operator == "Sigmoid":
            return tuple(self.graph(batch, [last.inputs[0], self.features, *also]))
        # The server models end in the mean of two maps.
        chance, *features = self.graph(batch, [last.output, self.features, *also])
        return (chance.float().logit(1e-6), *features)


class _Head(BaseTextDetHead):
    """A head that adds the caption map, once training has taught it both categories.

    Attributes:
        category_recall: The share of recent scene boxes, and of captions, that it got right.
    """

    def __init__(self, channels: int, **parts: Any) -> None:
        super().__init__(**parts)
        self.caption = nn.Conv2d(channels, 1, 1)
        for weights in self.caption.parameters():
            nn.init.zeros_(weights)
        self.register_buffer("category_recall", torch.zeros(2))

    @property
    def knows_categories(self) -> bool:
        """Whether the caption map is accurate enough on both categories to be given out."""
        return bool(self.category_recall.min() >= _LEAST_CATEGORY_RECALL)

    def forward(self, outputs: Sequence[Tensor], samples: Any = None, mode: str = "predict") -> Any:
        logits, features = outputs
        if mode == "predict" and not self.knows_categories:
            return logits.float().sigmoid()
        if not self.category_recall.min():  # one category alone would only bend the features
            features = features.detach()
        stride = float(caption_output.FEATURE_STRIDE)
        caption = functional.interpolate(self.caption(features), scale_factor=stride)
        if mode == "predict":
            return torch.cat([logits.float(), caption.float()], 1).sigmoid()
        return logits[:, 0], caption[:, 0]

    def loss(self, outputs: Sequence[Tensor], samples: Sequence[Any]) -> Any:
        logits, caption = self(outputs, samples, "loss")
        self._update_recall(as_array(caption) > 0, samples)
        return self.module_loss((logits, caption), samples)

    def _update_recall(self, is_caption: np.ndarray, samples: Sequence[Any]) -> None:
        recall = dict(zip((SCENE_LABEL, CAPTION_LABEL), self.category_recall.tolist()))
        for predicted, sample in zip(is_caption, samples):
            for box in boxes_of(sample.gt_instances):
                x, y = box.quad.mean(0).astype(int)
                in_view = 0 <= y < predicted.shape[0] and 0 <= x < predicted.shape[1]
                if box.label in recall and in_view and not box.ignored:
                    is_right = predicted[y, x] == (box.label == CAPTION_LABEL)
                    recall[box.label] += (is_right - recall[box.label]) / _RECENT_BOXES
        self.category_recall.copy_(torch.tensor(list(recall.values())))


@MODELS.register_module()
class PPOCRMapLoss(DBMapLoss):
    """DB's loss without the threshold map, which PP-OCR's published networks lack.

    Each box is shrunk by the inverse of the decoder's rule for growing it, so a tuned network gives
    boxes as tight as the labels with the pretrained one's settings, however long the line.

    Args:
        unclip_ratio: The ratio in that rule. It is a little above the decoder's, since a learnt map
            is blurred, and so wider than its target at the decoder's low threshold.
        min_sidelength: Boxes thinner than this many pixels are ignored.
        weight_prob: The weight of the text map's cross-entropy, relative to the Dice loss.
        weight_category: The weight of the caption map's cross-entropy.
    """

    def __init__(
        self,
        unclip_ratio: float = 1.6,
        min_sidelength: float = 5,
        weight_prob: float = 1.0,
        weight_category: float = 0.5,
    ) -> None:
        super().__init__(
            weight_prob=weight_prob, min_sidelength=min_sidelength, weight_category=weight_category
        )
        self.unclip_ratio = unclip_ratio

    def margin(self, box: Box) -> float:
        # The smaller root of: margin = ratio * area / perimeter, both of the shrunk rectangle.
        ratio = self.unclip_ratio
        a, half_b = 8 + 4 * ratio, (1 + ratio) * (box.width + box.height)
        return (half_b - math.sqrt(half_b**2 - a * ratio * box.width * box.height)) / a

    def forward(self, preds: Sequence[Tensor], samples: Any) -> dict[str, Tensor]:
        logits, caption = (maps.float() for maps in preds)
        return super().forward((logits, None, logits.sigmoid(), caption), samples)

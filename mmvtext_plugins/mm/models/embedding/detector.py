"""PP-OCR's detector, frozen, with a head that learns an embedding for each box."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import torch
from mmocr.registry import MODELS
from torch import Tensor

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import polygons_to_quads
from mmvtext_plugins.core.table import NO_TRACK
from mmvtext_plugins.mm.models.embedding.head import BoxEmbeddingHead
from mmvtext_plugins.mm.models.embedding.pooling import jittered, pool_quads
from mmvtext_plugins.mm.models.onnx_graph import OnnxGraph
from mmvtext_plugins.mm.models.ppocr.detector import PPOCRDetector
from mmvtext_plugins.mm.models.precision import mixed_precision
from mmvtext_plugins.mm.samples import as_array, found_in
from mmvtext_plugins.ocr.ppocr_detection import PHOTO_TILING

_STRIDES = 4, 8, 16
# Larger batches spend as long on getting fresh memory from the system as on arithmetic.
_FRAMES_AT_ONCE_ON_A_CPU = 2


@MODELS.register_module()
class PPOCREmbeddingDetector(PPOCRDetector):
    """PP-OCR's text detector, which also gives ``pred_instances.embeds`` for a tracker.

    The detector stays as it is. Only the embedding head trains, on an ``MMVTextClipDataset``.

    Args:
        embed_head: The settings of :class:`BoxEmbeddingHead`, or the ``type`` and settings of
            another head with the same methods. Its ``in_channels`` is filled in.
        box_jitter: How far the sides of the true boxes are moved in training, in line heights.
        settings: The arguments of :class:`PPOCRDetector`. The ``source`` may also be a folder that
            ``finetune`` wrote.
    """

    is_pretrained = False  # the head is not, so a test needs a checkpoint

    def __init__(
        self, embed_head: dict[str, Any] | None = None, box_jitter: float = 0.12, **settings: Any
    ) -> None:
        super().__init__(**settings)
        self.requires_grad_(False)
        self.det_head.module_loss = None  # so that the loader draws no target maps
        self.box_jitter = box_jitter
        self._stages, channels = _backbone_stages(self.backbone.graph)
        self.embed_head = MODELS.build(
            {"type": BoxEmbeddingHead, **(embed_head or {}), "in_channels": 2 * channels}
        )

    def loss(self, inputs: Tensor, data_samples: Any) -> Any:
        """Compute the embedding head's loss on a batch of frames from clips."""
        return self.embed_head.loss(*self._pool_true_boxes(inputs, data_samples))

    def predict(self, inputs: Tensor, data_samples: Any) -> Any:
        """Detect text, and return the samples with the ``embeds`` of their boxes."""
        for sample, pooled in zip(data_samples, self.detect_and_pool(inputs, data_samples)):
            sample.pred_instances.embeds = self.embed_head(pooled)
        return data_samples

    @torch.no_grad()
    def _pool_true_boxes(self, inputs: Tensor, samples: Sequence[Any]) -> tuple[Tensor, Tensor]:
        """Return the pooled features of the true boxes in view, and a track number for each."""
        if not all("instances_id" in sample.gt_instances for sample in samples):
            raise InputError("embeddings are learnt from track ids: train on an MMVTextClipDataset")
        quads, tracks = [], []
        for sample in samples:
            truth = sample.gt_instances
            boxes = polygons_to_quads(map(as_array, truth.get("polygons", ())))
            ids, centres = as_array(truth.instances_id), boxes.mean(1)
            in_view = ((centres > 0) & (centres < sample.img_shape[::-1])).all(1)
            usable = in_view & (ids != NO_TRACK)
            quads.append(jittered(boxes[usable], self.box_jitter))
            tracks += [(sample.video_id, track) for track in ids[usable].tolist()]
        numbers = {track: number for number, track in enumerate(tracks)}
        step, parts = len(inputs) if inputs.is_cuda else _FRAMES_AT_ONCE_ON_A_CPU, []
        for start in range(0, len(inputs), step):
            stages = self._run(self.backbone.graph, inputs[start : start + step])
            parts += self._pool(stages, quads[start : start + step])
        pooled = torch.cat(parts)
        return pooled, pooled.new_tensor([numbers[track] for track in tracks], dtype=torch.long)

    @torch.no_grad()
    def detect_and_pool(self, inputs: Tensor, samples: Sequence[Any]) -> list[Tensor]:
        """Set each sample's ``pred_instances``, and give the pooled features of those boxes."""
        if inputs[0, 0].numel() > PHOTO_TILING[0]:  # so large a frame is searched in tiles
            maps, stages = self.maps(inputs), self._run(self.backbone.graph, inputs)
        else:
            logits, neck, *stages = self._run(self.backbone, inputs)
            maps = self.det_head((logits, neck.float()))
        self.det_head.postprocessor(maps, samples)
        quads = [
            found_in(sample.pred_instances).quads * np.array(sample.get("scale_factor", 1))
            for sample in samples
        ]
        return self._pool(stages, quads)

    def _run(self, network: Any, inputs: Tensor) -> Sequence[Tensor]:
        with mixed_precision(self.precision, inputs.device):
            outputs: Sequence[Tensor] = network(
                inputs.contiguous(memory_format=torch.channels_last), self._stages
            )
        return outputs

    @staticmethod
    def _pool(stages: Sequence[Tensor], quads: Sequence[np.ndarray]) -> list[Tensor]:
        return [pool_quads(dict(zip(_STRIDES, maps)), own) for own, *maps in zip(quads, *stages)]


def _backbone_stages(graph: OnnxGraph) -> tuple[list[str], int]:
    """Return the names of the backbone's last maps at ``_STRIDES``, and their total channels.

    Each is the input of the convolution that halves the size again. The neck's features are not
    used, since they keep little information besides where the text is.
    """
    side = 64
    halving = [node for node in graph.nodes if list(node.attributes.get("strides", ())) == [2, 2]]
    names = [node.inputs[0] for node in halving if node.operator == "Conv"]
    with torch.no_grad():
        shapes = [maps.shape for maps in graph(torch.zeros(1, 3, side, side), names)]
    found: dict[int, tuple[str, int]] = {}
    for name, shape in zip(names, shapes):
        found.setdefault(side // shape[-1], (name, shape[1]))
    if not found.keys() >= set(_STRIDES):
        raise InputError("this detector's backbone lacks features at strides of 4, 8 and 16 pixels")
    return [found[stride][0] for stride in _STRIDES], sum(found[stride][1] for stride in _STRIDES)

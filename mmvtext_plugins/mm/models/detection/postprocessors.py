"""Post-processors that turn a detector's maps into quads. None needs a compiled op."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import torch
from mmengine.structures import InstanceData
from mmocr.registry import MODELS

from mmvtext_plugins.mm.samples import as_array
from mmvtext_plugins.ocr.maps import DECODERS, DBDecoder, EASTDecoder, PSEDecoder


class MapPostprocessor:
    """The base class that wraps a decoder of :mod:`mmvtext_plugins.ocr.maps` for MMOCR.

    Args:
        settings: The fields of the decoder that the subclass's ``kind`` names.
    """

    kind: str

    def __init__(self, **settings: Any) -> None:
        self.decoder = DECODERS[self.kind](**settings)

    def __call__(self, maps: torch.Tensor, samples: Sequence[Any], training: bool = False) -> Any:
        for sample, own in zip(samples, as_array(maps.contiguous())):
            found = self.decoder(own).scaled(1 / np.array(sample.get("scale_factor", 1)))
            sample.pred_instances = InstanceData(
                polygons=list(found.quads.reshape(-1, 8).astype(np.float32)),
                scores=torch.from_numpy(found.scores).float(),
            )
            if not np.isnan(found.caption).all():
                sample.pred_instances.caption_scores = torch.from_numpy(found.caption).float()
        return samples


@MODELS.register_module()
class DBQuadPostprocessor(MapPostprocessor):
    """DB's post-processor. It finds the shrunk lines in a map, and expands their rectangles.

    Args:
        mask_thr: A pixel with a higher probability belongs to a shrunk line.
        min_text_score: A line whose pixels have a lower mean probability is dropped.
        min_kernel_width: A line that is thinner than this many pixels before expansion is dropped.
        unclip_ratio: The ratio in DB's own rule of expansion, which leaves a long line too thin.
        shrink_ratio: The ratio by which the training targets were shrunk. If it is set, that
            shrinking is undone exactly, and ``unclip_ratio`` is not used.
    """

    kind = "db"

    def __init__(
        self,
        *,
        mask_thr: float = DBDecoder.mask_thr,
        min_text_score: float = DBDecoder.min_text_score,
        min_kernel_width: float = DBDecoder.min_kernel_width,
        unclip_ratio: float = DBDecoder.unclip_ratio,
        shrink_ratio: float | None = DBDecoder.shrink_ratio,
    ) -> None:
        super().__init__(
            mask_thr=mask_thr,
            min_text_score=min_text_score,
            min_kernel_width=min_kernel_width,
            unclip_ratio=unclip_ratio,
            shrink_ratio=shrink_ratio,
        )


@MODELS.register_module()
class PSEQuadPostprocessor(MapPostprocessor):
    """PSENet's post-processor. It grows each smallest kernel by progressive scale expansion.

    Args:
        upsample: The factor by which the maps are enlarged first. 4 is the paper's PSENet-1s, and 1
            is its quicker PSENet-4s.
        min_text_score: A line whose pixels have a lower mean probability is dropped.
        min_kernel_area: A line is dropped if its smallest kernel covers fewer pixels of the
            network's input.
        min_text_area: A line is dropped if all of it covers fewer pixels of the network's input.
    """

    kind = "pse"

    def __init__(
        self,
        *,
        upsample: int = PSEDecoder.upsample,
        min_text_score: float = PSEDecoder.min_text_score,
        min_kernel_area: float = PSEDecoder.min_kernel_area,
        min_text_area: float = PSEDecoder.min_text_area,
    ) -> None:
        super().__init__(
            upsample=upsample,
            min_text_score=min_text_score,
            min_kernel_area=min_kernel_area,
            min_text_area=min_text_area,
        )


@MODELS.register_module()
class EASTPostprocessor(MapPostprocessor):
    """EAST's post-processor. It merges the pixels' rotated boxes by locality-aware NMS.

    Args:
        score_thr: A pixel with a higher score gives a box.
        merge_thr: Neighbouring boxes are merged if their IoU is above this.
        nms_thr: If the IoU of two merged boxes is above this, the weaker one is dropped.
        min_pixels: A box that was merged from fewer pixels is dropped.
    """

    kind = "east"

    def __init__(
        self,
        *,
        score_thr: float = EASTDecoder.score_thr,
        merge_thr: float = EASTDecoder.merge_thr,
        nms_thr: float = EASTDecoder.nms_thr,
        min_pixels: int = EASTDecoder.min_pixels,
    ) -> None:
        super().__init__(
            score_thr=score_thr, merge_thr=merge_thr, nms_thr=nms_thr, min_pixels=min_pixels
        )

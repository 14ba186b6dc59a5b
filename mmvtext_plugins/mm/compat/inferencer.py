"""Makes ``MMOCRInferencer`` cut out lines in the way that our recognisers were trained on.

MMOCR cuts out the upright box around a line, with wide margins. A recogniser that was trained on
tight, straightened lines cannot read that. Other recognisers still get MMOCR's crops.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmocr.apis import MMOCRInferencer
from mmocr.datasets.transforms import InferencerLoader

from mmvtext_plugins.mm.datasets.loading import with_video_loader
from mmvtext_plugins.mm.models.ppocr.recognizer import PPOCRRecognizer
from mmvtext_plugins.mm.samples import found_in
from mmvtext_plugins.ocr.models import in_batches_of_one_shape
from mmvtext_plugins.ocr.ppocr_recognition import with_margins


def repair_inferencer() -> None:
    """Make ``MMOCRInferencer`` give tight, straightened crops to a recogniser of video lines."""
    stock_forward = MMOCRInferencer.forward

    @functools.wraps(stock_forward)
    def forward(self: Any, inputs: Any, batch_size: int = 1, *rest: Any, **settings: Any) -> Any:
        if self.mode != "det_rec" or not _is_for_video(self.textrec_inferencer.cfg):
            return stock_forward(self, inputs, batch_size, *rest, **settings)
        detector_batch = (rest[0] if rest else settings.get("det_batch_size")) or batch_size
        found = self.textdet_inferencer(
            inputs, return_datasamples=True, batch_size=detector_batch, progress_bar=False
        )["predictions"]
        readings = [
            _read_lines(self.textrec_inferencer, image, found_in(sample.pred_instances).quads)
            for image, sample in zip(self._inputs2ndarrray(inputs), found)
        ]
        return {"det": found, "rec": readings}

    MMOCRInferencer.forward = forward


def _is_for_video(config: Any) -> bool:
    return str(config.test_dataloader.dataset.get("type")).endswith("MMVTextRecogDataset")


@torch.no_grad()
def _read_lines(recognizer: Any, image: np.ndarray, quads: np.ndarray) -> list[Any]:
    """Recognise each quad of a BGR image with a ``TextRecInferencer``, giving one sample each."""
    steps = [
        step.from_ndarray if isinstance(step, InferencerLoader) else step
        for step in recognizer.pipeline.transforms
    ]
    pipeline = Compose(with_video_loader(steps))
    if isinstance(recognizer.model, PPOCRRecognizer):
        quads = with_margins(quads)
    lines = [pipeline({"img": image, "img_path": None, "quad": quad}) for quad in quads]
    return in_batches_of_one_shape(
        lambda alike: recognizer.model.test_step(pseudo_collate(alike)),
        lines,
        [line["inputs"].shape for line in lines],
    )

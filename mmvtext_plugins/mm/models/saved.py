"""A detector that replays the saved detections of an earlier test."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from mmocr.registry import MODELS

from mmvtext_plugins.core.text import CAPTION
from mmvtext_plugins.formats.catalog import require_label_files
from mmvtext_plugins.formats.embeddings import find_embeds, read_with_embeds
from mmvtext_plugins.mm.samples import place_of


@MODELS.register_module()
class SavedDetections(BaseModel):
    """A detector that replays the boxes, texts and embeddings that an earlier test saved.

    As a spotter's detector, it lets several recognisers share one run of a real one.

    Args:
        folder: That test's ``detections`` folder, with one ``<name>.json`` per video.
    """

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.folder, self._name = Path(folder), ""

    def forward(self, inputs: Any = None, data_samples: Any = None, mode: str = "predict") -> Any:
        for sample in data_samples:
            place = place_of(sample)
            if self._name != place.video.labels.name:
                self._name = place.video.labels.name
                (file,) = require_label_files(self.folder / f"{self._name}.json")
                self._table = read_with_embeds(file, find_embeds([file])[0])
            rows = self._table[self._table.rows_of(place.frame)]
            sample.pred_instances = InstanceData(
                polygons=list(rows.quad.reshape(-1, 8)), scores=torch.tensor(rows.score)
            )
            if rows.text.present.any():
                sample.pred_instances.texts = rows.text.tolist()
            if rows.embeds is not None:
                sample.pred_instances.embeds = torch.tensor(rows.embeds)
            if rows.category.present.any():
                is_caption = rows.category.test(CAPTION.__eq__)
                sample.pred_instances.caption_scores = torch.from_numpy(is_caption).float()
        return data_samples

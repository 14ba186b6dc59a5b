"""A detector outside the package that reads the truth, so that right answers are known."""

import os
import time
from pathlib import Path

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from mmocr.registry import HOOKS, MODELS


@MODELS.register_module()
class OracleDetector(BaseModel):
    """Gives each readable box as a polygon of five corners, except on every ``miss``-th frame.

    ``ids`` is ``true``, or ``new`` for another id on every frame. With ``embeds``, each box gets
    an embedding that gives its track away.
    """

    def __init__(self, reads=True, miss=0, ids=None, embeds=False):
        super().__init__(data_preprocessor={"type": "TextDetDataPreprocessor"})
        self.reads, self.miss, self.ids, self.embeds = reads, miss, ids, embeds
        self.unused = torch.nn.Parameter(torch.zeros(1))

    def forward(self, inputs, data_samples, mode):
        for sample in data_samples:
            place = sample.frame_place
            truth = place.video.labels.read()
            seen = not self.miss or place.frame % self.miss != 1
            rows = truth[(truth.frame == place.frame) & ~truth.text.test("###".__eq__) & seen]
            sample.pred_instances = InstanceData(
                polygons=[np.vstack([quad, quad[[0, 3]].mean(0)]).ravel() for quad in rows.quad],
                scores=torch.full((len(rows),), 0.95),
            )
            if self.ids and len(rows):
                offset = 1000 * place.frame * (self.ids == "new")
                sample.pred_instances.instances_id = torch.from_numpy(rows.track + offset)
            if self.embeds:
                sample.pred_instances.embeds = torch.eye(64)[rows.track % 64]
            if self.reads:
                sample.pred_instances.texts = list(rows.text)
        return data_samples


@HOOKS.register_module()
class NotingHook(Hook):
    """Notes the frames that each rank trains on, and waits to be killed in $STALL_IN_EPOCH."""

    def after_train_iter(self, runner, batch_idx, data_batch, outputs):
        with open(f"seen_{runner.epoch + 1}_{runner.rank}", "a") as seen:
            seen.writelines(f"{sample.img_path}\n" for sample in data_batch["data_samples"])
        if runner.epoch + 1 == int(os.environ["STALL_IN_EPOCH"]) and batch_idx == 2:
            Path("stalled").touch()
            time.sleep(600)

"""A spotter trained with our configs, as the models of ``mmvtext spot``."""

from __future__ import annotations

import hashlib
from pathlib import Path

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import init_default_scope
from mmocr.registry import MODELS

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.mm.datasets.loading import with_video_loader
from mmvtext_plugins.mm.models.spotter import VideoTextSpotter
from mmvtext_plugins.mm.samples import predicted_rows
from mmvtext_plugins.spotting.models import Reading


def load_spotter(path: str) -> tuple[Config, VideoTextSpotter]:
    """With the weights of its ``load_from``, or those that it names for each part."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such config")
    config = Config.fromfile(path)
    init_default_scope("mmocr")
    with located(path):
        if config.get("model", {}).get("type") != "VideoTextSpotter" or not config.model.get(
            "recognizer"
        ):
            raise InputError("is not a spotter's config, with a detector and a recogniser")
        spotter = revert_sync_batchnorm(MODELS.build(config.model))
        if config.get("load_from"):
            spotter.load_checkpoint(config.load_from)
        spotter.load_missing_weights()
    return config, spotter.eval()


class TrainedModels:
    """The detector always sees a frame at the size that its config tests at."""

    def __init__(self, path: str) -> None:
        config, self._spotter = load_spotter(path)
        self._pipeline = Compose(with_video_loader(config.test_dataloader.dataset.pipeline))
        digest = hashlib.sha256(config.pretty_text.encode())
        for weights in self._spotter.state_dict().values():
            digest.update(weights.numpy().tobytes())
        self.identity = digest.hexdigest()
        self._spotter.to(get_device())

    def detect(self, image: np.ndarray, pixels: int | None) -> np.ndarray:
        frame = self._pipeline({"img": image, "img_path": None, "instances": []})
        with torch.no_grad():
            (found,) = self._spotter.detector.test_step(pseudo_collate([frame]))
        return predicted_rows(found.pred_instances, 0).quad

    def read(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]:
        with torch.no_grad():
            return self._spotter.read(image, quads)

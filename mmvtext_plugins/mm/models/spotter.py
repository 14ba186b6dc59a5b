"""A detector, a recogniser and a tracking head as one model."""

from __future__ import annotations

from collections import OrderedDict
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.model import BaseModel
from mmengine.runner import load_state_dict
from mmengine.structures import InstanceData
from mmocr.registry import MODELS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.words import as_words
from mmvtext_plugins.mm.checkpoints import (
    PRETRAINED,
    read_checkpoint,
    unfit_weights,
)
from mmvtext_plugins.mm.configs import read_config
from mmvtext_plugins.mm.datasets.loading import with_video_loader
from mmvtext_plugins.mm.models.dictionary import check_characters
from mmvtext_plugins.mm.models.ppocr.recognizer import PPOCRRecognizer
from mmvtext_plugins.mm.models.track_head import build_track_head
from mmvtext_plugins.mm.samples import place_of, predicted_rows
from mmvtext_plugins.mm.work_folders import find_checkpoint
from mmvtext_plugins.ocr import ppocr_recognition
from mmvtext_plugins.ocr.models import Reading, in_batches_of_one_shape
from mmvtext_plugins.tracking.run import checked_ids
from mmvtext_plugins.video.pool import read_frame


def _is_pretrained(part: Any) -> bool:
    return getattr(part, "is_pretrained", False)


@MODELS.register_module()
class VideoTextSpotter(BaseModel):
    """Finds, reads and links the text of frames that come in order.

    A checkpoint may hold the whole spotter or either part. Training trains the detector, and
    leaves the recogniser as it is. If the detector gives ``instances_id``, those ids are kept and
    the tracking head is not used.

    Args:
        detector: Any MMOCR model that gives ``pred_instances.polygons`` and ``scores``.
        recognizer: The path of a recogniser's config, or a dict with that config's ``model`` and
            ``test_pipeline``. Not needed if the detector gives ``texts``.
        track_head: ``TextTrackHead``, an mmdet tracker, or a class with ``reset`` and ``update``.
        detector_weights, recognizer_weights: A checkpoint or a work folder, used for a part that
            the runner's checkpoint lacks. A PP-OCR part with neither keeps its pretrained weights.
        min_score: Drop a box that is read, if the detector's score times the reading's confidence
            is below this. The paper keeps every box.
        words: Split each line at its spaces, and track the words. ICDAR, DSText and RoadText are
            labelled so.
    """

    def __init__(
        self,
        detector: dict[str, Any],
        recognizer: str | dict[str, Any] | None = None,
        track_head: dict[str, Any] | None = None,
        detector_weights: str | None = None,
        recognizer_weights: str | None = None,
        min_score: float = 0.0,
        words: bool = False,
    ) -> None:
        super().__init__()
        self.min_score, self.words = min_score, words
        self.detector = MODELS.build(detector)
        self.data_preprocessor = self.detector.data_preprocessor
        self.recognizer: Any = None
        self._unloaded = {"detector": detector_weights} if self.detector.state_dict() else {}
        if recognizer is not None:
            config = read_config(recognizer) if isinstance(recognizer, str) else recognizer
            # Several processes refuse a model with nothing to train, even to test it.
            has_nothing_else = not list(self.detector.parameters())
            self.recognizer = MODELS.build(config["model"]).requires_grad_(has_nothing_else)
            self.crop_steps = config["test_pipeline"]
            self.crop_pipeline = Compose(with_video_loader(self.crop_steps))
            self._unloaded["recognizer"] = recognizer_weights
        for part, source in list(self._unloaded.items()):
            if source in (None, PRETRAINED) and _is_pretrained(getattr(self, part)):
                del self._unloaded[part]
        self.track_head = build_track_head(track_head or {"type": "TextTrackHead"})
        self._expected: tuple[object, int] | None = None

    @property
    def is_pretrained(self) -> bool:
        """Whether a part comes with weights of its own."""
        return _is_pretrained(self.detector) or _is_pretrained(self.recognizer)

    def init_weights(self) -> None:
        """Training starts a new detector. A missing recogniser is better found now than later."""
        self.detector.init_weights()
        if not _is_pretrained(self.detector):
            self._unloaded.pop("detector", None)
        self.load_missing_weights()

    def load_checkpoint(self, source: str) -> None:
        if source == PRETRAINED:
            return
        path = find_checkpoint(source)
        checkpoint = read_checkpoint(path)
        check_characters(self.recognizer, checkpoint, path)
        load_state_dict(self, OrderedDict(checkpoint.get("state_dict", checkpoint)))

    def load_missing_weights(self) -> None:
        for part, source in list(self._unloaded.items()):
            if source is None or not Path(source).expanduser().exists():
                raise InputError(
                    f"the spotter has no weights for its {part}"
                    + (f": {source} does not exist" if source else "")
                    + f". Train it, or set model.{part}_weights to its checkpoint"
                )
            path = find_checkpoint(source)
            checkpoint = read_checkpoint(path)
            weights = self._weights_for(part, checkpoint.get("state_dict", checkpoint))
            check_characters(getattr(self, part), checkpoint, path)
            if weights is None:
                raise InputError(f"{path}: its weights do not fit this config's {part}")
            getattr(self, part).load_state_dict(weights, strict=False)
            del self._unloaded[part]

    def _weights_for(self, part: str, saved: dict[str, Any]) -> dict[str, Any] | None:
        needed = getattr(self, part).state_dict()
        for prefix in (f"{part}.", "", "module."):
            if not unfit_weights(getattr(self, part), saved, prefix):
                return OrderedDict((key, saved.get(prefix + key, needed[key])) for key in needed)
        return None

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Rewrite a checkpoint of one part as one of the whole."""
        parts = ["detector"] + ["recognizer"] * (self.recognizer is not None)
        found = {part: self._weights_for(part, state_dict) for part in parts}
        for part, weights in found.items():
            if weights is not None:
                self._unloaded.pop(part, None)
            elif any(key.startswith(f"{part}.") for key in state_dict):
                raise InputError(f"the checkpoint's weights do not fit this config's {part}")
        if not any(weights is not None for weights in found.values()):
            raise InputError(
                "the checkpoint fits neither this config's detector nor its recogniser"
            )
        self.load_missing_weights()
        state_dict.clear()
        for part, weights in found.items():
            for key, value in (weights or getattr(self, part).state_dict()).items():
                state_dict[f"{part}.{key}"] = value

    def train(self, mode: bool = True) -> VideoTextSpotter:
        super().train(mode)
        if self.recognizer is not None:
            self.recognizer.eval()
        return self

    def forward(self, inputs: Any = None, data_samples: Any = None, mode: str = "tensor") -> Any:
        if mode != "predict":
            return self.detector(inputs, data_samples, mode=mode)
        self.load_missing_weights()
        samples = self.detector(inputs, data_samples, mode=mode)
        for sample in samples:
            self._read_and_link(sample)
        return samples

    def read(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]:
        """What each quad of a BGR image reads. PP-OCR's crops get margins, as in ``spot``."""
        if isinstance(self.recognizer, PPOCRRecognizer):
            cuts = ppocr_recognition.with_margins(quads)
            return list(map(ppocr_recognition.placed, self._read_crops(image, cuts), cuts))
        return self._read_crops(image, quads)

    def _read_crops(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]:
        blank = {"img": image, "img_path": None, "instances": [{"text": ""}]}
        lines = [self.crop_pipeline({**blank, "quad": quad}) for quad in quads]
        shapes = [line["inputs"].shape for line in lines]
        return in_batches_of_one_shape(self._read_alike, lines, shapes)

    def _read_alike(self, lines: list[Any]) -> list[Reading]:
        samples = self.recognizer.test_step(pseudo_collate(lines))
        texts = (sample.pred_text for sample in samples)
        return [Reading.of(text.item, text.score, text.get("columns", ())) for text in texts]

    def _read_and_link(self, sample: Any) -> None:
        place = place_of(sample)
        if place.position == 0:
            self.track_head.reset()
        elif self._expected != (place.video, place.position):
            raise InputError("a spotter needs each video's frames in order: use VideoSampler")
        self._expected = place.video, place.position + 1

        image = lru_cache(None)(partial(read_frame, place.video.pixels, place.frame))
        rows = predicted_rows(sample.pred_instances, place.frame)
        caption_scores = sample.pred_instances.get("caption_scores")
        kept, centres = np.arange(len(rows)), None
        if self.recognizer is not None and len(rows):
            readings = self.read(image(), rows.quad)
            rows = rows.with_text([reading.text for reading in readings])
            rows = rows.replace(score=rows.score * [reading.confidence for reading in readings])
            kept = np.flatnonzero(~(rows.score < self.min_score))  # a box with no score stays
            rows, centres = rows[kept], [readings[row].centres for row in kept]
        if self.words:
            kept = np.repeat(kept, [max(len(text.split()), 1) for text in rows.text])
            rows = as_words(rows, centres)
        caption_scores = None if caption_scores is None else caption_scores[kept]
        if self.words or "instances_id" not in sample.pred_instances:
            rows = rows.replace(track=checked_ids(self.track_head, place.frame, rows, image))
            # The metric runs this same head's second pass when the video ends.
            sample.set_field(self.track_head, "track_head", field_type="metainfo")
        sample.pred_instances = InstanceData(
            polygons=list(rows.quad.reshape(-1, 8).astype(np.float32)),
            scores=torch.from_numpy(rows.score),
            instances_id=torch.from_numpy(rows.track),
        )
        if caption_scores is not None:
            sample.pred_instances.caption_scores = caption_scores
        if rows.embeds is not None:
            sample.pred_instances.embeds = torch.from_numpy(rows.embeds)
        if rows.text.present.any():
            sample.pred_instances.texts = rows.text.tolist()

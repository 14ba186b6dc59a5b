"""A detector, a recogniser and a tracking head as one model."""

from __future__ import annotations

from collections import OrderedDict
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Callable, Iterable, Sequence

import numpy as np
from mmengine.dataset import Compose, pseudo_collate
from mmengine.model import BaseModel
from mmengine.runner import load_state_dict
from mmocr.registry import MODELS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.words import as_words
from mmvtext_plugins.mm.checkpoints import (
    PRETRAINED,
    read_checkpoint,
    unfit_weights,
)
from mmvtext_plugins.mm.configs import read_config
from mmvtext_plugins.mm.datasets.detection import FramePlace
from mmvtext_plugins.mm.datasets.loading import with_video_loader
from mmvtext_plugins.mm.models.dictionary import check_characters
from mmvtext_plugins.mm.models.engine import SpotterModels, spot_video
from mmvtext_plugins.mm.models.ppocr.recognizer import PPOCRRecognizer
from mmvtext_plugins.mm.models.track_head import build_track_head
from mmvtext_plugins.mm.samples import as_instances, place_of, predicted_rows
from mmvtext_plugins.mm.speed import LOADING, RECOGNITION, TRACKING, timed
from mmvtext_plugins.mm.work_folders import find_checkpoint
from mmvtext_plugins.ocr import ppocr_recognition
from mmvtext_plugins.ocr.models import Reading, in_batches_of_one_shape
from mmvtext_plugins.tracking.run import checked_ids
from mmvtext_plugins.video.pool import read_frame

EVERY_FRAME, SCHEDULED = "every_frame", "scheduled"
# PP-OCR's scores for one line take megabytes, so a batch of crowded frames is read in parts.
_LINES_AT_ONCE = 32


def _is_pretrained(part: Any) -> bool:
    return getattr(part, "is_pretrained", False)


@MODELS.register_module()
class VideoTextSpotter(BaseModel):
    """A video text spotter, which detects, recognises and tracks the text of frames in order.

    A checkpoint may hold the whole spotter or either part. Training trains the detector, and
    leaves the recogniser as it is. If the detector gives ``instances_id``, those ids are kept and
    the tracking head is not used. If it gives ``embeds``, the head gets them with the boxes.

    Args:
        detector: The config of any MMOCR model that gives ``pred_instances.polygons`` and
            ``scores``.
        recognizer: The path of a recogniser's config, or a dict with that config's ``model`` and
            ``test_pipeline``. Not needed if the detector gives ``texts``.
        track_head: The config of ``TextTrackHead`` (the default), of an mmdet tracker, or of a
            class with ``reset`` and ``update``.
        detector_weights, recognizer_weights: A checkpoint or a work folder, used for a part that
            the runner's checkpoint lacks. A PP-OCR part with neither keeps its pretrained weights.
        min_score: Drop a box that is read, if the detector's score times the reading's confidence
            is below this. The paper keeps every box.
        words: Split each line at its spaces, and track the words. ICDAR, DSText and RoadText are
            labelled so. The tracking head links them even if the detector gives ids for lines.
        engine: ``every_frame`` or ``scheduled`` runs both networks under the engine of ``spot``,
            which follows each line by its pixels and reads its best crops. The detector sees every
            frame, or those that the engine chooses. ``track_head`` and ``min_score`` are not used.

    Attributes:
        detector_pipeline: The test pipeline, which ``EngineHook`` sets for the engine.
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
        engine: str | None = None,
    ) -> None:
        super().__init__()
        if engine not in (None, EVERY_FRAME, SCHEDULED):
            raise InputError(
                f"the spotter's engine is {EVERY_FRAME} or {SCHEDULED}, not {engine!r}"
            )
        if engine and recognizer is None:
            raise InputError("the spotter's engine needs a recognizer, to read each line's crops")
        self.min_score, self.words, self.engine = min_score, words, engine
        self.detector_pipeline: Sequence[Any] | None = None
        self.detector = MODELS.build(detector)
        self.data_preprocessor = self.detector.data_preprocessor
        self.recognizer: Any = None
        self._unloaded = {"detector": detector_weights} if self.detector.state_dict() else {}
        if recognizer is not None:
            config = read_config(recognizer) if isinstance(recognizer, str) else recognizer
            self.recognizer = MODELS.build(config["model"]).requires_grad_(False)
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
        """Initialise the detector for training, and load the other weights now to fail early."""
        self.detector.init_weights()
        if not _is_pretrained(self.detector):
            self._unloaded.pop("detector", None)
        self.load_missing_weights()

    def load_checkpoint(self, source: str) -> None:
        """Load a checkpoint or a work folder, of the whole spotter or of either part."""
        if source == PRETRAINED:
            return
        path = find_checkpoint(source)
        checkpoint = read_checkpoint(path)
        check_characters(self.recognizer, checkpoint, path)
        load_state_dict(self, OrderedDict(checkpoint.get("state_dict", checkpoint)))

    def load_missing_weights(self) -> None:
        """Load ``detector_weights`` and ``recognizer_weights`` for the parts that have none yet."""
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
        if self.engine:
            return list(map(self._from_engine, data_samples))
        samples = self.detector(inputs, data_samples, mode=mode)
        places = list(map(place_of, samples))
        images = [lru_cache(None)(partial(_frame_pixels, place)) for place in places]
        found = [predicted_rows(s.pred_instances, at.frame) for s, at in zip(samples, places)]
        readings: Sequence[list[Reading] | None] = [None] * len(samples)
        if self.recognizer is not None:
            with timed(RECOGNITION):
                pixels = (image() if len(rows) else None for image, rows in zip(images, found))
                readings = self.read_together(pixels, [rows.quad for rows in found])
        with timed(TRACKING):
            return list(map(self._linked, samples, found, readings, images))

    def read(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]:
        """Recognise the text in one image.

        Args:
            image: A BGR image.
            quads: Its lines, of shape (lines, 4, 2).

        Returns:
            One reading per line.
        """
        return self.read_together([image], [quads])[0]

    def read_together(
        self, images: Iterable[Any], quads: Sequence[np.ndarray]
    ) -> list[list[Reading]]:
        """Read the lines of several pictures together. PP-OCR's crops get margins, as in ``spot``.

        Args:
            images: BGR pictures. One that has no quads may be None.
            quads: For each picture, its lines, of shape (lines, 4, 2).

        Returns:
            For each picture, a reading of each line.
        """
        has_margins = isinstance(self.recognizer, PPOCRRecognizer)
        cuts = list(map(ppocr_recognition.with_margins, quads)) if has_margins else quads
        blank = {"img_path": None, "instances": [{"text": ""}]}
        lines = [
            self.crop_pipeline({**blank, "img": image, "quad": cut})
            for image, own in zip(images, cuts)
            for cut in own
        ]
        shapes = [line["inputs"].shape for line in lines]
        readings = iter(in_batches_of_one_shape(self._read_alike, lines, shapes))
        if has_margins:
            readings = map(
                ppocr_recognition.with_relative_centres, readings, chain.from_iterable(cuts)
            )
        return [list(islice(readings, len(own))) for own in cuts]

    def _read_alike(self, lines: list[Any]) -> Iterable[Reading]:
        for start in range(0, len(lines), _LINES_AT_ONCE):
            batch = pseudo_collate(lines[start : start + _LINES_AT_ONCE])
            for text in (sample.pred_text for sample in self.recognizer.test_step(batch)):
                yield Reading.of(text.item, text.score, text.get("columns", ()))

    def _next_place(self, sample: Any) -> FramePlace:
        place = place_of(sample)
        if place.position and self._expected != (place.video, place.position):
            raise InputError("a spotter needs each video's frames in order: use VideoSampler")
        self._expected = place.video, place.position + 1
        return place

    def _linked(
        self,
        sample: Any,
        rows: TextTable,
        readings: list[Reading] | None,
        image: Callable[[], np.ndarray],
    ) -> Any:
        """Give the detector's ``rows`` their readings and track ids, and put them in the sample."""
        place = self._next_place(sample)
        if place.position == 0:
            self.track_head.reset()
        caption_scores = sample.pred_instances.get("caption_scores")
        kept, centres = np.arange(len(rows)), None
        if readings:
            rows = rows.with_text([reading.text for reading in readings])
            rows = rows.replace(score=rows.score * [reading.confidence for reading in readings])
            kept = np.flatnonzero(~(rows.score < self.min_score))  # a box with no score stays
            rows, centres = rows[kept], [readings[row].centres for row in kept]
        if self.words:
            kept = np.repeat(kept, [max(len((text or "").split()), 1) for text in rows.text])
            rows = as_words(rows, centres)
        if self.words or "instances_id" not in sample.pred_instances:
            rows = rows.replace(track=checked_ids(self.track_head, place.frame, rows, image))
            # The metric runs this same head's second pass when the video ends.
            sample.set_field(self.track_head, "track_head", field_type="metainfo")
        sample.pred_instances = as_instances(rows)
        if caption_scores is not None:
            sample.pred_instances.caption_scores = caption_scores[kept]
        return sample

    @timed(TRACKING)
    def _from_engine(self, sample: Any) -> Any:
        """Give the sample its frame of the engine's tracks, which are made as its video starts."""
        place = self._next_place(sample)
        if self.detector_pipeline is None:
            raise InputError("the spotter's engine needs EngineHook among the config's hooks")
        if place.position == 0:
            models = SpotterModels(self, self.detector_pipeline)
            self._engine_tracks = spot_video(place, models, self.engine == EVERY_FRAME, self.words)
        rows = self._engine_tracks[self._engine_tracks.rows_of(place.frame)]
        sample.pred_instances = as_instances(rows)
        return sample


@timed(LOADING)
def _frame_pixels(place: FramePlace) -> np.ndarray:
    return read_frame(place.video.pixels, place.frame)

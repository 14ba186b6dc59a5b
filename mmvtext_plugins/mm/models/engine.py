"""Running a spotter's detector and recogniser in the engine of ``mmvtext spot``."""

from __future__ import annotations

import hashlib
import threading
from typing import Any, Sequence

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.mm.datasets.detection import FramePlace
from mmvtext_plugins.mm.datasets.loading import with_video_loader
from mmvtext_plugins.mm.datasets.ppocr_inputs import PPOCRResize
from mmvtext_plugins.mm.samples import found_in
from mmvtext_plugins.mm.speed import DETECTION, RECOGNITION, timed
from mmvtext_plugins.ocr.maps import Detections
from mmvtext_plugins.ocr.models import Reading
from mmvtext_plugins.spotting.options import Options
from mmvtext_plugins.spotting.video import Spotting
from mmvtext_plugins.video.stream import VideoStream


class SpotterModels:
    """An adapter that gives a spotter's detector and recogniser the interface of ``Models``.

    Args:
        spotter: A ``VideoTextSpotter`` with a recogniser.
        pipeline: The detector's test pipeline. It sets the size at which the detector sees a
            picture, unless it has ``PPOCRResize``, which lets the engine choose.
        settings: Any text that tells this spotter from another with the same weights.
    """

    def __init__(self, spotter: Any, pipeline: Sequence[Any], settings: str = "") -> None:
        self._spotter, self._settings = spotter, settings
        self._pipeline = Compose(with_video_loader(list(pipeline)))
        steps = self._pipeline.transforms
        self.fills_its_input = not any(isinstance(step, PPOCRResize) for step in steps)
        # The engine detects in a second thread. Each network uses all of the device, so they take
        # turns, which also lets each be timed.
        self._device_lock = threading.Lock()

    @property
    def identity(self) -> str:
        """A hash of the spotter's settings and weights."""
        digest = hashlib.sha256(self._settings.encode())
        for weights in self._spotter.state_dict().values():
            digest.update(weights.cpu().numpy().tobytes())
        return digest.hexdigest()

    def detect(self, image: np.ndarray, pixels: int | None) -> Detections:
        """Detect the lines in a BGR image. Only ``PPOCRResize`` uses ``pixels``."""
        blank: dict[str, object] = {"img_path": None, "instances": []}
        with self._device_lock, timed(DETECTION), torch.no_grad():
            frame = self._pipeline({**blank, "img": image, "detector_pixels": pixels})
            (found,) = self._spotter.detector.test_step(pseudo_collate([frame]))
        return found_in(found.pred_instances)

    def read(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]:
        """Recognise the text in each quad of a BGR image."""
        with self._device_lock, timed(RECOGNITION), torch.no_grad():
            return list(self._spotter.read(image, quads))


def spot_video(
    place: FramePlace, models: SpotterModels, every_frame: bool, words: bool
) -> TextTable:
    """Run the engine of ``spot`` on a dataset's video, up to the last frame that is tested.

    Args:
        place: The place of any frame of the video.
        models: The detector and the recogniser.
        every_frame: Detect and read on every frame.
        words: Give a track to each word instead of each line.

    Returns:
        The tracks.
    """
    stream, stop = VideoStream(place.video.pixels), None
    if stream.expected_frames > place.last_frame + 1:
        stop = next((frame.time for frame in stream if frame.number > place.last_frame), None)
    spotted = Spotting(place.video.pixels, models, Options(every_frame, words, stop=stop)).run()
    if spotted.interrupted:
        raise KeyboardInterrupt
    if spotted.problem:
        raise InputError(spotted.problem)
    return spotted.table()

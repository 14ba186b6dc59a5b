"""PP-OCR's detector and recogniser, run from their ONNX files."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Iterator

import numpy as np

from mmvtext_plugins.ocr import ppocr_detection, ppocr_recognition
from mmvtext_plugins.ocr.accelerating import DETECTOR, RECOGNIZER, accelerated_file, uses_int8
from mmvtext_plugins.ocr.maps import Detections
from mmvtext_plugins.ocr.model_files import (
    find_model_file,
    find_recognizer,
    read_characters,
    read_metadata,
)
from mmvtext_plugins.ocr.models import PHOTO_PIXELS, Reading, in_batches_of_one_shape
from mmvtext_plugins.ocr.runtimes import Network, fastest_runtime, load_network
from mmvtext_plugins.runtime.files import fingerprint
from mmvtext_plugins.video.crops import rectify

# The widths of the lines in one batch add up to no more than this many pixels.
_MOST_BATCH_COLUMNS = 1088


class PPOCR:
    """A pretrained or fine-tuned PP-OCR detector and recogniser, as the models of ``spot``.

    On a processor without bf16 most layers run in 8 bits, unless ``MMVTEXT_INT8`` is 0. A
    photograph, which is seen only once, always gets the unquantised detector.

    Args:
        source: A folder of ONNX files, or two hub repositories.
        script: Use PaddlePaddle's recogniser for this script instead of the source's own.
    """

    def __init__(self, source: str, script: str | None = None) -> None:
        self._path = detector = find_model_file(source, "det")
        recognizer = find_recognizer(source, script) if script else find_model_file(source, "rec")
        self._runtime = fastest_runtime(detector)
        int8 = self._runtime == "openvino" and uses_int8()
        quick_detector = (
            accelerated_file(detector, DETECTOR) if self._runtime == "openvino" else detector
        )
        quick_recognizer = accelerated_file(recognizer, RECOGNIZER) if int8 else recognizer
        self._quick_detector = (
            self._detector
            if quick_detector == detector
            else load_network(quick_detector, self._runtime)
        )
        # The recogniser loads in the background while the first frame is decoded and detected.
        pool = ThreadPoolExecutor(1)
        self._decode_line = ppocr_recognition.LineDecoder(read_characters(recognizer), recognizer)
        self._recognizer = pool.submit(load_network, quick_recognizer, self._runtime)
        pool.shutdown(wait=False)
        self._decode_maps = ppocr_detection.decoder_of(detector, read_metadata(detector))
        self.identity = f"{fingerprint(detector)} {fingerprint(recognizer)} {self._decode_maps}"
        self.identity += " int8" * int8

    @cached_property
    def _detector(self) -> Network:
        return load_network(self._path, self._runtime)

    def detect(self, image: np.ndarray, pixels: int | None) -> Detections:
        """Detect the text in ``image`` at about ``pixels`` pixels, as ``Models.detect`` does."""
        seen, size = ppocr_detection.resized(image, pixels), np.array(image.shape[1::-1])
        batch, in_tiles = ppocr_detection.as_batch(seen), ppocr_detection.in_tiles
        if pixels and pixels < PHOTO_PIXELS[0]:
            maps = in_tiles(self._quick_detector, batch, tiling=ppocr_detection.VIDEO_TILING)[0]
        else:
            maps = in_tiles(self._detector, batch)[0]
        return self._decode_maps(maps).scaled(size / seen.shape[1::-1]).clipped(size)

    def read(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]:
        """Read the text in the ``quads`` of ``image``, as ``Models.read`` does."""
        cuts = ppocr_recognition.with_margins(quads)
        lines = [ppocr_recognition.resized(rectify(image, cut)) for cut in cuts]
        readings = in_batches_of_one_shape(self._read_alike, lines, [line.shape for line in lines])
        return list(map(ppocr_recognition.with_relative_centres, readings, cuts))

    def _read_alike(self, lines: list[np.ndarray]) -> Iterator[Reading]:
        size = max(_MOST_BATCH_COLUMNS // lines[0].shape[1], 1) if len(lines) > 8 else 1
        for start in range(0, len(lines), size):
            batch = ppocr_recognition.as_batch(lines[start : start + size])
            probabilities = ppocr_recognition.in_windows(self._recognizer.result(), batch)
            yield from map(self._decode_line, probabilities)

"""PP-OCR's detector and recogniser, from ONNX files."""

from __future__ import annotations

import math
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import reading_order
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.core.text import has_chinese
from mmvtext_plugins.spotting.model_files import find_model_files, read_characters
from mmvtext_plugins.spotting.models import Reading
from mmvtext_plugins.spotting.runtimes import fastest_runtime, load_network
from mmvtext_plugins.video.crops import rectify

_FULL_PIXELS = 1280 * 736
_LINE_HEIGHT = 48
# Each new input shape costs a runtime some preparation, so lines are padded to a few widths.
_LINE_WIDTHS = (96, 192, 320, 480, 720, 1088, 1600, 2400, 3600)
_MOST_BATCH_COLUMNS = 1920
_LEAST_SPACE = 0.1
_PIXEL_THRESHOLD, _BOX_THRESHOLD, _UNCLIP_RATIO = 0.3, 0.5, 1.4


def _as_batch(images: list[np.ndarray]) -> np.ndarray:
    batch: np.ndarray = cv2.dnn.blobFromImages(images, 1 / 127.5, mean=(127.5,) * 3)
    return batch


class PPOCR:
    def __init__(self, source: str) -> None:
        self._files = detector, recognizer = find_model_files(source)
        runtime = fastest_runtime(detector)
        self._detector = load_network(detector, runtime)
        # The recogniser gets ready while the first frame is decoded and looked at.
        pool = ThreadPoolExecutor(1)
        self._characters = ["", *read_characters(recognizer), " "]
        self._recognizer = pool.submit(load_network, recognizer, runtime)
        pool.shutdown(wait=False)

    @property
    def identity(self) -> str:
        return " ".join(
            f"{file.name}:{file.stat().st_size}:{file.stat().st_mtime_ns}" for file in self._files
        )

    def detect(self, image: np.ndarray, pixels: int | None) -> np.ndarray:
        size = np.array(image.shape[1::-1])
        scale = min(
            math.sqrt((pixels or _FULL_PIXELS) / size.prod()),
            1.5 if pixels is None or pixels > _FULL_PIXELS / 2 else 1,
        )
        seen = np.maximum(np.rint(size * scale / 32), 1).astype(int) * 32
        resized = cv2.resize(
            image, seen.tolist(), interpolation=cv2.INTER_AREA if scale < 0.45 else cv2.INTER_LINEAR
        )
        quads = quads_of_map(self._detector(_as_batch([resized]))[0, 0]) * (size / seen)
        return reading_order(np.clip(quads, 0, size))

    def read(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]:
        by_width = defaultdict(list)
        for index, quad in enumerate(quads):
            line = rectify(image, quad)
            width = min(max(round(line.shape[1] * _LINE_HEIGHT / len(line)), 8), _LINE_WIDTHS[-1])
            padded = np.full(
                (_LINE_HEIGHT, next(w for w in _LINE_WIDTHS if w >= width), 3), 128, np.uint8
            )
            padded[:, :width] = cv2.resize(line, (width, _LINE_HEIGHT))
            by_width[padded.shape[1]].append((index, padded))
        readings: dict[int, Reading] = {}
        for width, lines in by_width.items():
            size = max(_MOST_BATCH_COLUMNS // width, 1) if len(lines) > 8 else 1
            for start in range(0, len(lines), size):
                indices, batch = zip(*lines[start : start + size])
                outputs = self._recognizer.result()(_as_batch(list(batch)))
                readings.update(zip(indices, map(self._decode, outputs)))
        return [readings[index] for index in range(len(quads))]

    def _decode(self, probabilities: np.ndarray) -> Reading:
        if probabilities.shape[1] not in (len(self._characters), len(self._characters) - 1):
            raise InputError(f"{self._files[1]}: its outputs do not fit its list of characters")
        best = probabilities.argmax(1)
        if probabilities.shape[1] == len(self._characters):
            # In small or tight lettering the space comes second to "nothing", but far above noise.
            best[(best == 0) & (probabilities[:, -1] > _LEAST_SPACE)] = len(self._characters) - 1
        firsts = np.flatnonzero(run_starts(best))
        scores = np.maximum.reduceat(probabilities[np.arange(len(best)), best], firsts)
        characters = [self._characters[code] for code in best[firsts]]
        inked = [bool(character.strip()) for character in characters]
        written = np.flatnonzero(best[firsts])
        text = _with_chinese_spaces([characters[index] for index in written], firsts[written])
        return Reading.of(" ".join(text.split()), scores[inked].tolist())


def _with_chinese_spaces(characters: list[str], columns: np.ndarray) -> str:
    """The recogniser often skips a space between Chinese characters, whose even pitch shows it."""
    chinese = np.array([has_chinese(character) for character in characters], bool)
    between = np.flatnonzero(chinese[1:] & chinese[:-1])
    pitch = np.diff(columns)[between]
    if len(pitch) > 2:
        usual = np.median(pitch)
        for index in between[(pitch >= 1.45 * usual) & (pitch >= usual + 2)]:
            characters[index] += " "
    return "".join(characters)


def quads_of_map(probability: np.ndarray) -> np.ndarray:
    """DB's map marks each line shrunk; grow each one's rectangle back."""
    marked = (probability > _PIXEL_THRESHOLD).astype(np.uint8)
    quads = []
    for outline in cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][:1000]:
        centre, (width, height), angle = cv2.minAreaRect(outline)
        left, top, columns, rows = cv2.boundingRect(outline)
        inside = cv2.drawContours(
            np.zeros((rows, columns), np.uint8), [outline], 0, 1, -1, offset=(-left, -top)
        )
        score = cv2.mean(probability[top : top + rows, left : left + columns], inside)[0]
        if min(width, height) >= 2 and score >= _BOX_THRESHOLD:
            growth = _UNCLIP_RATIO * width * height / (width + height)
            quads.append(cv2.boxPoints((centre, (width + growth, height + growth), angle)))
    return np.reshape(quads, (-1, 4, 2)).astype(np.float64) + 0.5

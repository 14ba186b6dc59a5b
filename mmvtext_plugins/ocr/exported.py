"""Running the ONNX detector and recogniser that ``mmvtext export`` writes."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Dict, List, Literal, Optional, Tuple

import cv2
import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.formats.sources import decode
from mmvtext_plugins.ocr.maps import DECODERS, Detections
from mmvtext_plugins.ocr.models import Reading, in_batches_of_one_shape
from mmvtext_plugins.ocr.runtimes import fastest_runtime, load_network
from mmvtext_plugins.runtime.files import fingerprint
from mmvtext_plugins.video.crops import rectify

RECIPE_FILE, DETECTOR_FILE, RECOGNIZER_FILE = "spotter.json", "detector.onnx", "recognizer.onnx"


class Pixels(msgspec.Struct):
    """The preprocessing of a network's input.

    Attributes:
        channels: The colour channels that the network takes, in order.
        mean: The value that is subtracted from each channel.
        std: The value that each channel is then divided by.
        pad_to: The height and the width are padded to multiples of this.
    """

    channels: Literal["bgr", "rgb", "gray"]
    mean: List[float]
    std: List[float]
    pad_to: int

    def batch(self, images: list[np.ndarray]) -> np.ndarray:
        """Stack ``images`` of one size, BGR or grey, into a normalised and padded NCHW batch."""
        stacked = np.stack(images).reshape(len(images), *images[0].shape[:2], -1)
        planes = (stacked[..., ::-1] if self.channels == "rgb" else stacked).transpose(0, 3, 1, 2)
        height, width = planes.shape[2:]
        padded = (-(-side // self.pad_to) * self.pad_to for side in (height, width))
        batch = np.zeros((*planes.shape[:2], *padded), np.float32)
        mean, std = (
            np.array(values, np.float32)[:, None, None] for values in (self.mean, self.std)
        )
        np.divide(planes - mean, std, out=batch[..., :height, :width])
        return batch


class DetectorRecipe(msgspec.Struct):
    """The preprocessing and decoding of an exported detector.

    Attributes:
        pixels: The preprocessing of its input.
        size: The long and the short side that a frame is scaled to fit.
        decoder: The name of the decoder that turns its maps into boxes.
        settings: That decoder's settings.
    """

    pixels: Pixels
    size: Tuple[int, int]
    decoder: Literal["db", "pse", "east"]
    settings: Dict[str, Any]

    def resized(self, image: np.ndarray) -> np.ndarray:
        """Return ``image`` scaled to fit ``size``, with its aspect ratio kept."""
        sides = image.shape[1::-1]
        scale = min(max(self.size) / max(sides), min(self.size) / min(sides))
        resized: np.ndarray = cv2.resize(image, [max(int(side * scale + 0.5), 1) for side in sides])
        return resized


class RecognizerRecipe(msgspec.Struct):
    """The preprocessing and decoding of an exported recogniser.

    Attributes:
        pixels: The preprocessing of its input.
        height: The height that a line is scaled to.
        widths: The least and the greatest width of a scaled line.
        width_step: The width is rounded to a multiple of this.
        characters: The character of each output class, or "" for a class that writes nothing.
        end: The class that ends the text in an attention decoder, or None for CTC.
    """

    pixels: Pixels
    height: int
    widths: Tuple[int, int]
    width_step: int
    characters: List[str]
    end: Optional[int]

    def resized(self, line: np.ndarray) -> np.ndarray:
        """Return the BGR crop ``line`` at the network's input size, in grey if it needs that."""
        if self.pixels.channels == "gray":
            line = cv2.cvtColor(line, cv2.COLOR_BGR2GRAY)
        width = math.ceil(self.height / len(line) * line.shape[1])
        width = min(max(width, self.widths[0]), self.widths[1])
        width = max(round(width / self.width_step), 1) * self.width_step
        resized: np.ndarray = cv2.resize(line, (width, self.height))
        return resized

    def reading(self, probabilities: np.ndarray) -> Reading:
        """Decode ``probabilities`` of shape (steps, classes) greedily, and return the reading."""
        if probabilities.shape[1] != len(self.characters):
            raise InputError(f"{RECOGNIZER_FILE} does not fit the characters in {RECIPE_FILE}")
        best = probabilities.argmax(1)
        emitted = run_starts(best) if self.end is None else np.cumsum(best == self.end) == 0
        steps = [step for step in np.flatnonzero(emitted) if self.characters[best[step]]]
        text = "".join(self.characters[code] for code in best[steps])
        return Reading.of(text, probabilities[steps, best[steps]].tolist())


class Recipe(msgspec.Struct):
    """The contents of ``spotter.json``, which describes an exported detector and recogniser."""

    version: Literal[1]
    detector: DetectorRecipe
    recognizer: RecognizerRecipe


class ExportedModels:
    """An exported detector and recogniser, as the models of ``spot``.

    The detector always sees an image at the test size of its config.

    Args:
        folder: The folder that ``mmvtext export`` wrote.
    """

    fills_its_input = True

    def __init__(self, folder: Path) -> None:
        files = recipe, detector, recognizer = [
            folder / name for name in (RECIPE_FILE, DETECTOR_FILE, RECOGNIZER_FILE)
        ]
        for file in files:
            if not file.is_file():
                raise InputError(f"{file}: no such file; export the pair again")
        with located(recipe):
            try:
                self._recipe = msgspec.json.decode(decode(recipe.read_bytes()), type=Recipe)
                decoder = DECODERS[self._recipe.detector.decoder]
                self._decode = msgspec.convert(self._recipe.detector.settings, decoder)
            except msgspec.DecodeError as error:
                raise InputError(f"is not as `mmvtext export` writes it ({error})") from None
        self.identity, runtime = " ".join(map(fingerprint, files)), fastest_runtime(detector)
        self._detector = load_network(detector, runtime)
        self._recognizer = load_network(recognizer, runtime)

    def detect(self, image: np.ndarray, pixels: int | None) -> Detections:
        """Detect the text in ``image``, as ``Models.detect`` does, but ignore ``pixels``."""
        resized = self._recipe.detector.resized(image)
        maps = self._detector(self._recipe.detector.pixels.batch([resized]))[0]
        found: Detections = self._decode(maps)
        return found.scaled(np.divide(image.shape[1::-1], resized.shape[1::-1]))

    def read(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]:
        """Read the text in the ``quads`` of ``image``, as ``Models.read`` does."""
        recipe = self._recipe.recognizer
        lines = [recipe.resized(rectify(image, quad)) for quad in quads]
        return in_batches_of_one_shape(
            lambda batch: map(recipe.reading, self._recognizer(recipe.pixels.batch(batch))),
            lines,
            [line.shape for line in lines],
        )

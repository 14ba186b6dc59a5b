"""A detector and a recogniser for drawn scenes, which need no network, and such scenes.

Each line is a row of bars in a colour of its own. The colour says what it reads.
"""

import cv2
import numpy as np

from mmvtext_plugins.core.geometry import reading_order
from mmvtext_plugins.ocr.maps import Detections
from mmvtext_plugins.ocr.models import Reading
from mmvtext_plugins.video.crops import rectify

TEXTS = [f"{chr(65 + code // 26)}{chr(97 + code % 26) * 3} line" for code in range(40)]


def bars(code, height=24):
    """The pixels of line ``code``, which are the only ones with a full red channel."""
    widths = np.random.default_rng(code).integers(2, 6, 40) * height // 24
    inked = np.repeat(np.arange(len(widths)) % 2 == 0, np.maximum(widths, 1))[: 5 * height]
    inked[-2:] = True
    pixels = np.full((height, len(inked), 3), 20, np.uint8)
    pixels[:, inked] = 50 + 5 * code, 230, 255
    pixels[height // 3 : height // 2, len(inked) // 5 : len(inked) // 3] = 20
    return pixels


def wall(size, seed=0):
    tones = np.random.default_rng(seed).integers(
        30, 150, (size[1] // 24, size[0] // 24, 3), np.uint8
    )
    return cv2.resize(tones, size, interpolation=cv2.INTER_LINEAR)


def put(image, code, left, top, height=24):
    """Draw a line, and return its quad."""
    pixels = bars(code, height)
    image[top : top + height, left : left + pixels.shape[1]] = pixels
    right, bottom = left + pixels.shape[1], top + height
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


class FakeModels:
    """``pixels`` and ``reads`` count the work that it is asked for."""

    identity = "fake"

    def __init__(self):
        self.pixels = self.reads = 0

    def detect(self, image, pixels):
        self.pixels += pixels
        red = cv2.morphologyEx(np.uint8(image[..., 2] > 190), cv2.MORPH_CLOSE, np.ones((3, 15)))
        outlines = cv2.findContours(red, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        quads = [cv2.boxPoints(cv2.minAreaRect(one)) + 0.5 for one in outlines if len(one) > 3]
        return Detections.of(reading_order(np.reshape(quads, (-1, 4, 2))), 0.95)

    def read(self, image, quads):
        self.reads += len(quads)
        readings = []
        for quad in quads:
            crop = rectify(image, quad).reshape(-1, 3).astype(int)
            ink = crop[(crop[:, 2] > 252) & (crop[:, 1] > crop[:, 0] - 20)]
            text = TEXTS[round((np.median(ink[:, 0]) - 50) / 5)] if len(ink) > 20 else ""
            readings.append(Reading.of(text, [1.0] * len(text.replace(" ", ""))))
        return readings

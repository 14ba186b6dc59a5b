"""Synthetic pictures of text on a busy background, for calibrating and checking a detector."""

from __future__ import annotations

import string

import cv2
import numpy as np

_SIZE = 384, 256
_CHARACTERS = list(string.ascii_letters + string.digits + " ")


def draw_scene(seed: int) -> np.ndarray:
    """Draw the BGR picture for ``seed``: noise at several scales, shapes and lines of text."""
    rng = np.random.default_rng(seed)

    def color() -> list[int]:
        stark = rng.choice([0, 255], 3 if rng.random() < 0.5 else 1) * np.ones(3, int)
        return list(map(int, stark if rng.random() < 0.6 else rng.integers(0, 256, 3)))

    def place() -> list[int]:
        return list(map(int, rng.integers((0, 0), _SIZE)))

    ground = np.full((*_SIZE[::-1], 3), rng.integers(0, 256, 3), np.float32)
    for cells in (3, 12, 48, 192):
        noise = rng.normal(0, rng.uniform(0, 40), (cells, cells, 3)).astype(np.float32)
        ground += cv2.resize(noise, _SIZE, interpolation=cv2.INTER_CUBIC) * (seed % 4 > 0)
    scene = np.clip(ground, 0, 255).astype(np.uint8)
    for _ in range(rng.integers(1, 8)):
        cv2.rectangle(scene, place(), place(), color(), int(rng.choice([-1, 1, 3])))
        cv2.line(scene, place(), place(), color(), int(rng.integers(1, 6)), cv2.LINE_AA)
    row = 0
    while (row := row + round(36 * (size := float(rng.choice([0.35, 0.5, 0.8, 1.6]))))) < _SIZE[1]:
        text, start = "".join(rng.choice(_CHARACTERS, rng.integers(3, 24))), (place()[0] // 2, row)
        ink, weight = color(), max(round(2 * size), 1)
        layers = [([255 - shade for shade in ink], weight + 2)] * (rng.random() < 0.5)
        for shades, thickness in [*layers, (ink, weight)]:
            cv2.putText(
                scene, text, start, cv2.FONT_HERSHEY_SIMPLEX, size, shades, thickness, cv2.LINE_AA
            )
        row += int(rng.integers(0, 30))
    return scene

"""Synthetic lines of text that need no font file and no labels.

They calibrate a recogniser's quantisation. In fine-tuning, the pretrained network's output on them
is a target, which keeps the recogniser from forgetting.
"""

from __future__ import annotations

import string

import cv2
import numpy as np

from mmvtext_plugins.ocr.ppocr_recognition import LINE_HEIGHT

# Lines are drawn at twice their final size, so that shrinking smooths them.
_HEIGHT = 2 * LINE_HEIGHT
_WIDTH = 6 * LINE_HEIGHT
# One line in this many is Latin text.
_LATIN_EVERY = 3
# How a character's square is divided among its components: left, top, right and bottom of each.
_LAYOUTS = (
    [(0, 0, 1, 1)],
    [(0, 0, 0.4, 1), (0.45, 0, 1, 1)],
    [(0, 0, 1, 0.45), (0, 0.5, 1, 1)],
)
_LATIN = list(string.ascii_letters + string.digits + string.ascii_lowercase + "   .,'!?-")
_FONTS = cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX


def draw_lines(count: int, seed: int) -> list[np.ndarray]:
    """Draw random lines: two in three of strokes that look Chinese, and the rest of Latin text.

    Args:
        count: The number of lines.
        seed: The random seed.

    Returns:
        BGR images of one size, at the recogniser's input height.
    """
    rng, lines = np.random.default_rng(seed), []
    for number in range(1, count + 1):
        ink, ground = rng.permutation([rng.integers(0, 110, 3), rng.integers(150, 256, 3)])
        line = np.full((_HEIGHT, _WIDTH, 3), ground, np.uint8)
        draw = _draw_characters if number % _LATIN_EVERY else _draw_latin
        draw(rng, line, ink.tolist())
        line = cv2.resize(line, (_WIDTH // 2, _HEIGHT // 2), interpolation=cv2.INTER_AREA)
        blurred = cv2.GaussianBlur(line, (0, 0), rng.uniform(0.3, 1.5))
        noisy = blurred + rng.normal(0, rng.uniform(0, 8), line.shape)
        lines.append(noisy.clip(0, 255).astype(np.uint8))
    return lines


def _draw_characters(rng: np.random.Generator, line: np.ndarray, ink: list[int]) -> None:
    thickness, pitch, margin = int(rng.integers(2, 10)), int(rng.integers(70, _HEIGHT)), 8
    size = np.array([pitch, _HEIGHT]) - 2 * margin
    for left in range(margin, _WIDTH - pitch + 2 * margin, pitch):
        for component in np.reshape(_LAYOUTS[rng.integers(len(_LAYOUTS))], (-1, 2, 2)):
            for _ in range(rng.integers(3, 6)):
                ends = component[0] + _stroke(rng) * (component[1] - component[0])
                start, end = (ends * size + (left, margin)).astype(int).tolist()
                cv2.line(line, start, end, ink, thickness)


def _stroke(rng: np.random.Generator) -> np.ndarray:
    """The two ends of a level, upright or slanting stroke in the unit square."""
    ends, kind = rng.uniform(0, 0.4, (2, 2)) + np.array([[0], [0.6]]), rng.random()
    if kind < 0.4:
        ends[:, 1] = rng.integers(5) / 4
    elif kind < 0.7:
        ends[:, 0] = rng.integers(3) / 2
    elif kind < 0.85:
        ends[:, 0] = ends[::-1, 0]
    return ends


def _draw_latin(rng: np.random.Generator, line: np.ndarray, ink: list[int]) -> None:
    text, font = "".join(rng.choice(_LATIN, 8)), _FONTS[rng.integers(len(_FONTS))]
    scale, thickness = rng.uniform(1.8, 2.8), int(rng.integers(2, 7))
    cv2.putText(line, text, (4, 3 * _HEIGHT // 4), font, scale, ink, thickness, cv2.LINE_AA)

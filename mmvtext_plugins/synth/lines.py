"""Synthetic images of random text lines, to pre-train a recogniser on its whole dictionary."""

from __future__ import annotations

from typing import Sequence

import cv2
import numpy as np

from mmvtext_plugins.synth.lettering import contrasting_colors, draw_line, paste
from mmvtext_plugins.synth.random_text import RandomText

_LONGEST_CHINESE, _LONGEST_LATIN = 10, 20


class RenderedLines:
    """A sequence of synthetic line images. Each is rendered on demand, and is always the same.

    Args:
        characters: The dictionary to draw the text from.
        count: The number of lines.
        seed: The random seed.
    """

    def __init__(self, characters: Sequence[str], count: int, seed: int) -> None:
        self._seed, self._text = seed, RandomText(characters)
        rng = np.random.default_rng(seed)
        self._is_chinese = (rng.random(count, np.float32) < 0.6) & self._text.has_chinese
        longest = np.where(self._is_chinese, _LONGEST_CHINESE, _LONGEST_LATIN).astype(np.uint8)
        self._length = rng.integers(1, longest + 1, dtype=np.uint8)

    def __len__(self) -> int:
        return len(self._length)

    def aspect_ratios(self) -> np.ndarray:
        """Estimate each line's ratio of width to height, without rendering it."""
        ratios: np.ndarray = self._length * np.where(self._is_chinese, 0.82, 0.45) + 0.2
        return ratios

    def __getitem__(self, index: int) -> tuple[str, np.ndarray, np.ndarray]:
        """Return the text of line ``index``, its BGR image, and its quad in that image."""
        rng = np.random.default_rng([self._seed, index])
        text = self._text(rng, int(self._length[index]), self._is_chinese[index])
        ink, background = contrasting_colors(rng)
        outlined = rng.random() < 0.4
        line = draw_line(
            text,
            int(rng.integers(14, 36)),
            ink,
            outline=background if outlined else None,
            serif=rng.random() < 0.25,
        )
        tones = rng.integers(0, 256, 3) if outlined else background
        patches = np.clip(tones + rng.normal(0, 30 if outlined else 8, (2, 5, 3)), 0, 255)
        image = cv2.resize(patches.astype(np.uint8), line.pixels.shape[1::-1])
        paste(image, line.pixels, 0, 0)
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.2, 0.025 * len(image)))
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))]
        return text, cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], 1), line.quad

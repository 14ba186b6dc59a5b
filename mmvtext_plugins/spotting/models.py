"""What spotting needs of a detector and a recogniser."""

from __future__ import annotations

from typing import NamedTuple, Protocol, Sequence

import numpy as np


class Reading(NamedTuple):
    """``confidence`` is the mean over the characters, and ``weakest`` the least."""

    text: str
    confidence: float
    weakest: float

    @classmethod
    def of(cls, text: str, scores: Sequence[float]) -> Reading:
        if not text.strip() or not len(scores):
            return cls("", 0.0, 0.0)
        return cls(text.strip(), float(np.mean(scores)), float(min(scores)))


class Models(Protocol):
    @property
    def identity(self) -> str:
        """Changes whenever the results might."""

    def detect(self, image: np.ndarray, pixels: int | None) -> np.ndarray:
        """The quads in a BGR image, looking at about ``pixels`` pixels, or with None in full."""

    def read(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]: ...

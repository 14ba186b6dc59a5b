"""The interface between the spotting engine and its detector and recogniser."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Callable, Hashable, Iterable, NamedTuple, Protocol, Sequence

import numpy as np

from mmvtext_plugins.ocr.maps import Detections

# A reading with a lower confidence is taken for a false detection.
_LEAST_CONFIDENCE = 0.6
# The same for a single character. It is higher, because shapes are often read as one.
_LEAST_CONFIDENCE_OF_A_CHARACTER = 0.85
# The detector's input has about this many pixels when it sees a video frame at full size.
FULL_FRAME_PIXELS = 1280 * 736
# No image is enlarged for the detector by more than this factor.
MOST_ENLARGEMENT = 1.5
# The range of a photograph's size for the detector. One outside it is resized towards it.
PHOTO_PIXELS = 1920 * 1088, 3840 * 2176


class Reading(NamedTuple):
    """The recogniser's output for one box.

    Attributes:
        text: The text that was read.
        confidence: The mean of ``scores``.
        weakest: The lowest of ``scores``.
        scores: The probability of each character other than a space.
        centres: The centre of each of those characters, as a share of the box's length. It is empty
            if the recogniser gives no positions.
    """

    text: str
    confidence: float
    weakest: float
    scores: tuple[float, ...] = ()
    centres: tuple[float, ...] = ()

    @classmethod
    def of(cls, text: str, scores: Sequence[float], centres: Sequence[float] = ()) -> Reading:
        """Build a reading, and compute its confidences.

        Args:
            text: The text. Spaces at its ends are removed.
            scores: The probability of each character other than a space.
            centres: The centre of each of those characters, if that is known.

        Returns:
            The reading. It is empty, with confidence 0, if there is no text.
        """
        if not text.strip() or not len(scores):
            return cls("", 0.0, 0.0)
        mean, least = float(np.mean(scores)), float(min(scores))
        return cls(text.strip(), mean, least, tuple(scores), tuple(centres))


class Models(Protocol):
    """A text detector and a recogniser. ``spot`` accepts any object with these members.

    A detector that scales every image to one size says so with ``fills_its_input = True``. It is
    then never given a narrow part of a frame, in which it would enlarge the text many times.
    """

    @property
    def identity(self) -> str:
        """A string that changes whenever the models' results might change."""

    def detect(self, image: np.ndarray, pixels: int | None) -> Detections:
        """Detect the lines of text in an image.

        Args:
            image: A BGR image.
            pixels: About how many pixels the image should be resized to, or None for the full size.

        Returns:
            The quads and their scores, in the coordinates of ``image``.
        """

    def read(self, image: np.ndarray, quads: np.ndarray) -> list[Reading]:
        """Recognise the text in some boxes of an image.

        Args:
            image: A BGR image.
            quads: The boxes, of shape (boxes, 4, 2). They are tight, as people draw them.

        Returns:
            One reading per box.
        """


def is_text(text: str, confidence: float) -> bool:
    """Return whether a reading of ``text`` has enough ``confidence`` to be reported."""
    least = _LEAST_CONFIDENCE_OF_A_CHARACTER if len(text) == 1 else _LEAST_CONFIDENCE
    return bool(text) and confidence >= least


def photo_pixels(photo: np.ndarray) -> int:
    """Return the detector's input size for ``photo``, in pixels.

    It is larger than for a video frame, because a photograph is seen only once.
    """
    return int(np.clip(photo.shape[0] * photo.shape[1], *PHOTO_PIXELS))


def in_batches_of_one_shape(
    read: Callable[[list[Any]], Iterable[Reading]], lines: Sequence[Any], shapes: Sequence[Hashable]
) -> list[Reading]:
    """Recognise lines in batches that each hold a single input shape.

    Padding to the widest line would make a reading depend on the other lines of its frame.

    Args:
        read: Recognises one batch of lines.
        lines: The recogniser's inputs.
        shapes: The shape of each line.

    Returns:
        One reading per line, in the order of ``lines``.
    """
    rows_of = defaultdict(list)
    for row, shape in enumerate(shapes):
        rows_of[shape].append(row)
    readings: dict[int, Reading] = {}
    for rows in rows_of.values():
        readings.update(zip(rows, read([lines[row] for row in rows])))
    return [readings[row] for row in range(len(lines))]

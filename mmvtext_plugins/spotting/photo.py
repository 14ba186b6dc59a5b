"""Spotting the text of a photograph: detection and recognition, with no tracking."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from mmvtext_plugins.core.geometry import upright_bounds
from mmvtext_plugins.core.words import split_line
from mmvtext_plugins.ocr.models import Models, is_text, photo_pixels
from mmvtext_plugins.spotting.reading import SCORE_TO_TURN, read_any_way_up
from mmvtext_plugins.spotting.tracks import Part, Track
from mmvtext_plugins.tracking.tagging import Evidence


def spot_photo(
    photo: np.ndarray, models: Models, words: bool
) -> Iterator[tuple[Track, np.ndarray]]:
    """Detect and read the lines of a photograph, at full detail.

    Args:
        photo: A BGR image.
        models: The detector and the recogniser.
        words: Whether to split each line into words.

    Yields:
        Each line as a track of one frame, with its quad in an array of shape (1, 4, 2).
    """
    found = models.detect(photo, photo_pixels(photo))
    bounds = upright_bounds(found.quads) / np.tile(photo.shape[1::-1], 2)
    readings = read_any_way_up(models, photo, found.quads, (found.scores > SCORE_TO_TURN).tolist())
    for quad, box, (reading, _), caption in zip(found.quads, bounds, readings, found.caption):
        if is_text(reading.text, reading.confidence):
            score = round(reading.confidence, 4)
            line = Track(0, 0, 0.0, 0.0, reading.text, score, tuple(box.tolist()), reading.weakest)
            line.evidence = Evidence(detector_votes=float(np.nan_to_num(caption - 0.5)))
            for word in split_line(reading.text, reading.centres) if words else ():
                line.parts.append(Part(word.text, (word.start, word.stop), score, score))
            yield line, quad[None]

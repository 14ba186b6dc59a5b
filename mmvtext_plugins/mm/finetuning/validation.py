"""Scoring a PP-OCR pair on held-out frames, and choosing the detector's thresholds there."""

from __future__ import annotations

import dataclasses
from typing import Dict, NamedTuple, Sequence

import numpy as np
import torch
from mmengine.device import get_device

from mmvtext_plugins.core.labels import readable_lines
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.evaluation.evaluate import evaluate
from mmvtext_plugins.evaluation.frame_level import count_readings, reading_scores
from mmvtext_plugins.mm.finetuning.holdout import HeldOutFrame, different_lines
from mmvtext_plugins.mm.models.spotter import VideoTextSpotter
from mmvtext_plugins.mm.samples import as_array
from mmvtext_plugins.ocr import ppocr_detection
from mmvtext_plugins.ocr.maps import DBDecoder, Detections
from mmvtext_plugins.ocr.models import is_text, photo_pixels
from mmvtext_plugins.runtime.files import is_photo
from mmvtext_plugins.runtime.parallel import progress
from mmvtext_plugins.video.pool import read_frame

_EXPANSIONS = 0.8, 1.0, 1.2, 1.4, 1.6, 1.8, 2.0
_THRESHOLDS = 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9
# What a setting must gain for each step away from the usual one, in held-out lines. With few
# lines, the best setting is mostly luck, and this keeps the usual one.
_LINES_PER_STEP = 0.25

# One frame's boxes at each expansion, down to the lowest threshold.
Boxes = Dict[float, Detections]


class Quality(NamedTuple):
    """F-scores of single frames: for a box in the right place, and with the right text too."""

    detection: float
    spotting: float

    @property
    def mean(self) -> float:
        """The mean of the two F-scores."""
        return (self.detection + self.spotting) / 2


class LineQuality(NamedTuple):
    """The share of labelled lines that are read exactly, and their mean 1 - NED."""

    accuracy: float
    similarity: float


def detect(spotter: VideoTextSpotter, frame: HeldOutFrame) -> Boxes:
    """Detect the text in a frame once, and decode the boxes at every candidate expansion.

    Args:
        spotter: A spotter with PP-OCR's detector.
        frame: The held-out frame.

    Returns:
        The boxes for each ``unclip_ratio``, down to the lowest candidate threshold.
    """
    image, decoder = _image(frame), spotter.detector.det_head.postprocessor.decoder
    seen = ppocr_detection.resized(image, photo_pixels(image) if is_photo(frame.pixels) else None)
    batch = torch.from_numpy(ppocr_detection.as_batch(seen)).to(get_device())
    maps, size = as_array(spotter.detector.maps(batch).contiguous())[0], image.shape[1::-1]
    lowest = min(*_THRESHOLDS, decoder.min_text_score)
    return {
        expansion: dataclasses.replace(decoder, unclip_ratio=expansion, min_text_score=lowest)(maps)
        .scaled(np.divide(size, seen.shape[1::-1]))
        .clipped(size)
        for expansion in {*_EXPANSIONS, decoder.unclip_ratio}
    }


def read(spotter: VideoTextSpotter, frame: HeldOutFrame, found: Detections) -> TextTable:
    """Recognise a frame's detected boxes, and keep those that ``spot`` would report.

    Args:
        spotter: A spotter with a recogniser.
        frame: The held-out frame.
        found: The detected boxes.

    Returns:
        The boxes, with their readings and the detector's scores.
    """
    with torch.no_grad():
        readings = spotter.read(_image(frame), found.quads)
    rows = TextTable.of(found.quads, score=found.scores, text=[line.text for line in readings])
    return rows[np.array([is_text(line.text, line.confidence) for line in readings], bool)]


def read_labelled_lines(spotter: VideoTextSpotter, frame: HeldOutFrame) -> list[str]:
    """Recognise the readable, labelled boxes of a frame.

    Args:
        spotter: A spotter with a recogniser.
        frame: The held-out frame.

    Returns:
        One reading per box.
    """
    with torch.no_grad():
        return [line.text for line in spotter.read(_image(frame), _lines(frame).quad)]


def line_quality(frames: Sequence[HeldOutFrame], readings: Sequence[list[str]]) -> LineQuality:
    """Score the recogniser on the labelled boxes.

    Args:
        frames: The held-out frames.
        readings: The result of :func:`read_labelled_lines` for each frame.

    Returns:
        The line accuracy and the mean 1 - NED.
    """
    true = Strings.concatenate([_lines(frame).text for frame in frames])
    predicted = Strings.of(text for of_frame in readings for text in of_frame)
    scores = reading_scores(count_readings(true, predicted))
    return LineQuality(float(scores["REC_ACC_ALL"]), float(scores["REC_1-NED_ALL"]))


def quality(
    frames: Sequence[HeldOutFrame], results: Sequence[TextTable], threshold: float
) -> Quality:
    """Score the detected and recognised boxes, frame by frame.

    Args:
        frames: The held-out frames.
        results: The boxes of each frame.
        threshold: Boxes with a lower score are left out.

    Returns:
        The F-scores of detection and of spotting.
    """
    truth, result = _as_one_video([frame.truth for frame in frames]), _as_one_video(results)
    scores = evaluate(truth, result[result.score >= threshold], frame_level=True).overall
    return Quality(scores["DET_F"], scores.get("TID_F1", 0.0))


def best_decoder(
    spotter: VideoTextSpotter,
    frames: Sequence[HeldOutFrame],
    boxes: Sequence[Boxes],
    usual: DBDecoder,
) -> tuple[DBDecoder, Quality]:
    """Choose the detector's expansion and box threshold that score best on the held-out frames.

    The expansion is chosen by detection alone, so that the boxes are recognised only once.

    Args:
        spotter: A spotter with a recogniser.
        frames: The held-out frames.
        boxes: The result of :func:`detect` for each frame.
        usual: The default decoder. Other settings must beat it by a margin.

    Returns:
        The decoder with the chosen settings, and its scores.
    """
    step_cost = _LINES_PER_STEP / count_lines(frames)

    def best(settings: Sequence[float], scores: Sequence[float], default: float) -> int:
        steps = np.abs(np.arange(len(settings)) - np.abs(np.subtract(settings, default)).argmin())
        smoothed = np.convolve(np.pad(scores, 1, "edge"), [0.2, 0.6, 0.2], "valid")
        return int((smoothed - step_cost * steps).argmax())

    def detection_at(expansion: float) -> float:
        results = [TextTable.of(b[expansion].quads, score=b[expansion].scores) for b in boxes]
        return max(quality(frames, results, threshold).detection for threshold in _THRESHOLDS)

    by_expansion = list(map(detection_at, _EXPANSIONS))
    expansion = _EXPANSIONS[best(_EXPANSIONS, by_expansion, usual.unclip_ratio)]
    pairs = progress(zip(frames, boxes), "choosing thresholds", len(frames), "frame")
    results = [read(spotter, frame, found[expansion]) for frame, found in pairs]
    qualities = [quality(frames, results, threshold) for threshold in _THRESHOLDS]
    chosen = best(_THRESHOLDS, [one.mean for one in qualities], usual.min_text_score)
    decoder = dataclasses.replace(usual, unclip_ratio=expansion, min_text_score=_THRESHOLDS[chosen])
    return decoder, qualities[chosen]


def count_lines(frames: Sequence[HeldOutFrame]) -> int:
    """Count the different readable texts in the frames."""
    return different_lines(TextTable.concatenate([_lines(frame) for frame in frames]))


def _image(frame: HeldOutFrame) -> np.ndarray:
    return read_frame(frame.pixels, frame.number)


def _lines(frame: HeldOutFrame) -> TextTable:
    return frame.truth[readable_lines(frame.truth)]


def _as_one_video(frames: Sequence[TextTable]) -> TextTable:
    """Join frames into one table with one track per box.

    TID_F1 is then the F-score of the boxes with the right text.
    """
    table = TextTable.concatenate(
        [
            rows.replace(frame=np.full(len(rows), number), labelled_frames=np.array([number]))
            for number, rows in enumerate(frames)
        ]
    )
    return table.replace(track=np.arange(len(table)))

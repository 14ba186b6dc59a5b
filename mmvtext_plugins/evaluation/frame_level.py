"""Detection and recognition, frame by frame and without ids: Table 2 of the paper."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from mmvtext_plugins.core.assignment import uncontested
from mmvtext_plugins.core.geometry import Overlaps
from mmvtext_plugins.core.labels import unreadable_rows
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.text import has_chinese, normalize
from mmvtext_plugins.evaluation.counts import ratio
from mmvtext_plugins.evaluation.scene import Scene


class DetectionCounts(NamedTuple):
    """The scored boxes of both sides, and how many of them match."""

    true_boxes: int
    predicted_boxes: int
    matches: int


class MatchedDetections(NamedTuple):
    """Masks of the scored true and predicted rows, and the matches between them."""

    real: np.ndarray
    scored: np.ndarray
    matches: Overlaps

    def counts(self, true_rows: np.ndarray | None = None) -> DetectionCounts:
        """Count within ``true_rows``. A prediction that matches a box outside them is left out."""
        real = self.real if true_rows is None else self.real & true_rows
        inside = int(real[self.matches.a].sum())
        unmatched = int(self.scored.sum()) - len(self.matches.a)
        return DetectionCounts(int(real.sum()), inside + unmatched, inside)


class ReadingCounts(NamedTuple):
    """The lines read, those read right, and the sum of their 1 - NED.

    Each field has two values: for lines with a Chinese character, and for the rest.
    """

    lines: np.ndarray
    correct: np.ndarray
    similarity: np.ndarray


def match_detections(scene: Scene, min_score: float) -> MatchedDetections:
    """Match boxes by ICDAR 2015's rule: IoU above one half, first free partner in file order."""
    real, pairs = ~unreadable_rows(scene.truth), scene.overlaps
    scored = ~(scene.result.score < min_score)
    scored[pairs.b[~real[pairs.a] & (pairs.b_covered > 0.5)]] = False
    pairs = pairs.take(real[pairs.a] & scored[pairs.b] & (pairs.iou > 0.5))
    matched = uncontested(pairs.a, pairs.b)
    taken_truth, taken_result = set(), set()
    for pair in np.flatnonzero(~matched).tolist():
        if pairs.a[pair] not in taken_truth and pairs.b[pair] not in taken_result:
            taken_truth.add(pairs.a[pair])
            taken_result.add(pairs.b[pair])
            matched[pair] = True
    return MatchedDetections(real, scored, pairs.take(matched))


def detection_scores(counts: DetectionCounts) -> dict[str, Any]:
    """Turn counts into the precision, recall and F-score of detection."""
    return {
        "DET_P": ratio(counts.matches, counts.predicted_boxes),
        "DET_R": ratio(counts.matches, counts.true_boxes),
        "DET_F": ratio(2 * counts.matches, counts.true_boxes + counts.predicted_boxes),
    }


def count_readings(true: Strings, predicted: Strings) -> ReadingCounts:
    """Compare true and predicted texts row by row, after the ``paper`` protocol's normalisation."""
    keys = true.codes.astype(np.int64) * (len(predicted.values) + 1) + predicted.codes
    _, rows, repeats = np.unique(keys, return_index=True, return_counts=True)
    similarity = np.array(
        [
            Levenshtein.normalized_similarity(normalize(a), normalize(b))
            for a, b in zip(true[rows], predicted[rows])
        ]
    )
    group = np.where(true[rows].test(has_chinese), 0, 1)
    weights = repeats, repeats * (similarity == 1), repeats * similarity
    return ReadingCounts(*(np.bincount(group, weight, 2) for weight in weights))


def reading_scores(counts: ReadingCounts) -> dict[str, Any]:
    """Turn counts into line accuracy and 1 - NED, for Chinese lines, the others and all."""
    scores = {}
    for name, share in (("CH", (1, 0)), ("AN", (0, 1)), ("ALL", (1, 1))):
        lines, correct, similarity = (field @ share for field in counts)
        scores[f"REC_ACC_{name}"] = ratio(correct, lines)
        scores[f"REC_1-NED_{name}"] = ratio(similarity, lines)
        scores[f"REC_LINES_{name}"] = lines.astype(np.int64)
    return scores

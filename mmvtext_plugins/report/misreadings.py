"""The true tracks that were found but read wrongly."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from mmvtext_plugins.evaluation.losses import MISREAD, UNSCORED, Causes
from mmvtext_plugins.evaluation.scene import Scene
from mmvtext_plugins.report.style import shortened

_LONGEST_TEXT = 300


@dataclass
class Misreading:
    """A true track, and its commonest wrong reading.

    Attributes:
        boxes, misread: How many scored boxes the track has, and how many were read wrongly.
        frame, quad: One true box that was read as ``predicted``. Frames count from 0.
        crop: That box as a JPEG, where the video is at hand.
    """

    video: str
    track: int
    true: str
    predicted: str
    boxes: int
    misread: int
    frame: int
    quad: np.ndarray
    crop: bytes | None = None

    def differences(self) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """The ranges of characters that differ, case apart, in the true and the predicted text."""
        true, predicted = ([c.casefold() for c in text] for text in (self.true, self.predicted))
        edits = [edit for edit in Levenshtein.opcodes(true, predicted) if edit.tag != "equal"]
        return (
            [(edit.src_start, edit.src_end) for edit in edits if edit.tag != "insert"],
            [(edit.dest_start, edit.dest_end) for edit in edits if edit.tag != "delete"],
        )


def worst_misreadings(scene: Scene, causes: Causes, most: int) -> list[Misreading]:
    truth, (true_text, predicted_text) = scene.truth, scene.written_texts
    track, wrong = truth.track_index(), np.flatnonzero(causes.truth == MISREAD)
    wrong = wrong[np.argsort(track[wrong], kind="stable")]
    tracks, starts, counts = np.unique(track[wrong], return_index=True, return_counts=True)
    lengths = np.bincount(track[causes.truth != UNSCORED])
    found = []
    for place in np.argsort(-counts, kind="stable")[:most]:
        rows = wrong[starts[place] :][: counts[place]]
        readings = predicted_text.codes[causes.partner[rows]] + 1
        rows = rows[readings == np.bincount(readings).argmax()]
        row = rows[len(rows) // 2]  # at its ends a line is often fading, or half out of view
        found.append(
            Misreading(
                truth.name,
                int(truth.track[row]),
                shortened(true_text[row], _LONGEST_TEXT),
                shortened(predicted_text[causes.partner[row]], _LONGEST_TEXT),
                int(lengths[tracks[place]]),
                int(counts[place]),
                int(truth.frame[row]),
                truth.quad[row].copy(),
            )
        )
    return found

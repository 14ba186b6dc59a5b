"""The true tracks that were found but read wrongly."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from typing import Callable, List, Tuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.evaluation.error_analysis import MISREAD, UNSCORED, Causes
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.evaluation.scene import Scene
from mmvtext_plugins.report.style import shortened

_LONGEST_TEXT = 300
_Ranges = List[Tuple[int, int]]


@dataclass
class Misreading:
    """A true track, and its commonest wrong reading.

    Attributes:
        video: The video's name.
        track: The true track's id.
        true, predicted: The two texts, as written.
        boxes, misread: How many scored boxes the track has, and how many were read wrongly.
        frame, quad: One true box that was read as ``predicted``. Frames count from 0.
        lane: The track's number in its video's timeline.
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
    lane: int
    crop: bytes | None = None

    def differences(self, protocol: str = "paper") -> tuple[_Ranges, _Ranges]:
        """Find where the two texts differ in a way that counts under a protocol.

        Args:
            protocol: Its name. Under ``paper``, for example, case and punctuation do not count.

        Returns:
            The ranges of characters that differ, in the true and in the predicted text.
        """
        rules = get_protocol(protocol)
        true, true_spans = _compared_form(self.true, rules.true_form)
        predicted, predicted_spans = _compared_form(self.predicted, rules.predicted_form)
        edits = [edit for edit in Levenshtein.opcodes(true, predicted) if edit.tag != "equal"]
        return (
            _joined([span for one in edits for span in true_spans[one.src_start : one.src_end]]),
            _joined([s for one in edits for s in predicted_spans[one.dest_start : one.dest_end]]),
        )


def _compared_form(text: str, form: Callable[[Strings], Strings]) -> tuple[str, _Ranges]:
    """The text as a protocol compares it, and where in ``text`` each of its characters is from."""
    starts = [at for at, char in enumerate(text) if not (at and unicodedata.combining(char))]
    spans = list(zip(starts, [*starts[1:], len(text)]))
    # Behind a digit, a lone punctuation mark is treated as it is within a line.
    whole, *padded = form(Strings.of([text, *(f"0{text[start:stop]}" for start, stop in spans)]))
    pieces = [piece[1:] for piece in padded]
    if "".join(pieces) != whole:  # as when a text with no letters is compared as written
        pieces = [text[start:stop] for start, stop in spans]
    return "".join(pieces), [span for span, piece in zip(spans, pieces) for _ in piece]


def _joined(spans: _Ranges) -> _Ranges:
    joined: _Ranges = []
    for start, stop in spans:
        if joined and start <= joined[-1][1]:
            start = joined.pop()[0]
        joined.append((start, stop))
    return joined


def worst_misreadings(scene: Scene, causes: Causes, most: int) -> tuple[list[Misreading], int]:
    """The ``most`` tracks with the most misread boxes, and how many tracks have any."""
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
                int(tracks[place]),
            )
        )
    return found, len(tracks)

"""The four scoring protocols. All but ``paper`` reproduce a published script, quirks included."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Callable

import numpy as np
from rapidfuzz.distance import Levenshtein

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import Overlaps
from mmvtext_plugins.core.groups import first_of_each
from mmvtext_plugins.core.labels import frame_text, unreadable_rows
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import is_unreadable, normalize


@dataclass(frozen=True)
class Protocol:
    """What one benchmark means by a match.

    Attributes:
        name: As ``--protocol`` takes it.
        ignored: The true boxes that are not scored, without and with text.
        excuses: Which overlaps with an ignored box make a prediction count for nothing.
        true_text, predicted_text: The texts to compare, as written.
        true_form, predicted_form: What each is turned into before they are compared.
        near_enough: Whether two texts that differ match all the same.
        unscored_predictions: The predictions left out of the task with text.
        coordinates: What is done to the corners before overlaps are measured.
        place_excludes_half: An IoU of exactly one half is no match.
        text_needs_place: With text, boxes must still overlap.
        match_beats_excuse: A prediction that matches a real box is scored wherever it lies.
        cost_is_overlap: The matcher minimises IoU rather than 1 - IoU.
        motp_is_overlap: MOTP is the mean IoU rather than the mean of 1 - IoU.
        unmatched_motp_with_text: MOTP_T of a video with no match.
        drops_unlabelled_frames: Predictions on frames that the truth lacks are not scored.
        keeps_last_repeat: Of a frame's boxes with one id, the last is scored, not the first.
        skips_missing_videos: A video with no result is left out, rather than all missed.
        averages_videos: The overall score is the mean of the videos', not that of their sum.
    """

    name: str
    ignored: Callable[[TextTable, bool], np.ndarray]
    excuses: Callable[[Overlaps], np.ndarray]
    true_text: Callable[[TextTable], Strings]
    predicted_text: Callable[[TextTable], Strings]
    true_form: Callable[[Strings], Strings] = lambda texts: texts
    predicted_form: Callable[[Strings], Strings] = lambda texts: texts
    near_enough: Callable[[str, str], bool] | None = None
    unscored_predictions: Callable[[TextTable], np.ndarray] | None = None
    coordinates: Callable[[np.ndarray], np.ndarray] = np.asarray
    place_excludes_half: bool = False
    text_needs_place: bool = True
    match_beats_excuse: bool = False
    cost_is_overlap: bool = False
    motp_is_overlap: bool = False
    unmatched_motp_with_text: float = 0.0
    drops_unlabelled_frames: bool = False
    keeps_last_repeat: bool = False
    skips_missing_videos: bool = False
    averages_videos: bool = False

    def one_box_an_id(self, frame: np.ndarray, track: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The mask ``rows``, with one box left where a frame has several of one track."""
        order = slice(None, None, -1 if self.keeps_last_repeat else 1)
        kept = rows.copy()
        kept[rows] = first_of_each((frame * len(track) + track)[rows][order])[order]
        return kept


def _mostly_inside(overlaps: Overlaps) -> np.ndarray:
    return overlaps.b_covered > 0.5


def _paper_true_text(truth: TextTable) -> Strings:
    usable = truth.track_text.test(lambda text: bool(text) and not is_unreadable(text))
    return truth.track_text.where(usable, truth.text)


_NOT_KEPT_BY_SCRIPTS = re.compile("[^\u4e00-\u9fa5a-zA-Z0-9]")


def _bovtext_form(text: str) -> str:
    return _NOT_KEPT_BY_SCRIPTS.sub("", text).lower()


def _bovtext_ignored(truth: TextTable, with_text: bool) -> np.ndarray:
    text = truth.track_text.filled(truth.text) if with_text else truth.text
    return text.test(("###", "#1").__contains__)


def _bovtext_near_enough(a: str, b: str) -> bool:
    distance = Levenshtein.distance(a, b, score_cutoff=max(len(a), len(b)) // 10 + 1)
    return distance <= 1 or 1 - distance / max(len(a), len(b)) >= 0.9


def listed_text(table: TextTable) -> Strings:
    """Each row's track text: from the file's list if it has one, else the commonest reading."""
    if table.track_text.values:
        return table.track_text
    return table.commonest_in_track(
        table.text.map(lambda text: None if is_unreadable(text) else text)
    )


def _rrc_ignored(truth: TextTable, with_text: bool) -> np.ndarray:
    marked = truth.text.test(lambda text: "#" in text)
    return marked | ~listed_text(truth).present if with_text else marked


PAPER = Protocol(
    name="paper",
    ignored=lambda truth, with_text: unreadable_rows(truth),
    excuses=_mostly_inside,
    true_text=_paper_true_text,
    predicted_text=frame_text,
    true_form=lambda texts: texts.map(normalize, ""),
    predicted_form=lambda texts: texts.map(normalize, ""),
    match_beats_excuse=True,
)
MMVTEXT = Protocol(
    name="mmvtext",
    ignored=lambda truth, with_text: np.zeros(len(truth), bool),
    excuses=_mostly_inside,
    true_text=frame_text,
    predicted_text=frame_text,
    coordinates=np.trunc,
    text_needs_place=False,
    unmatched_motp_with_text=1.0,
    drops_unlabelled_frames=True,
    skips_missing_videos=True,
)
BOVTEXT = Protocol(
    name="bovtext",
    ignored=_bovtext_ignored,
    excuses=lambda overlaps: overlaps.iou > 0.5,
    true_text=lambda truth: truth.track_text.filled(truth.text),
    predicted_text=frame_text,
    true_form=lambda texts: texts.map(_bovtext_form, ""),
    predicted_form=lambda texts: texts.map(_bovtext_form, "error"),
    near_enough=_bovtext_near_enough,
    coordinates=np.trunc,
    cost_is_overlap=True,
    motp_is_overlap=True,
    drops_unlabelled_frames=True,
)
RRC = Protocol(
    name="rrc",
    ignored=_rrc_ignored,
    excuses=_mostly_inside,
    true_text=listed_text,
    predicted_text=listed_text,
    true_form=lambda texts: texts.map(lambda text: _NOT_KEPT_BY_SCRIPTS.sub("", text.upper())),
    predicted_form=lambda texts: texts.map(str.upper),
    unscored_predictions=lambda result: ~listed_text(result).present,
    coordinates=lambda quads: np.maximum(np.trunc(quads), 0),
    place_excludes_half=True,
    motp_is_overlap=True,
    keeps_last_repeat=True,
    averages_videos=True,
)
PROTOCOLS = {protocol.name: protocol for protocol in (PAPER, MMVTEXT, BOVTEXT, RRC)}
# Stands where a protocol's name does, though cues are matched by rules of their own.
SUBTITLES = "subtitles"


def get_protocol(name: str) -> Protocol:
    """Look up a protocol by its name, in any letter case."""
    if name.lower() not in PROTOCOLS:
        raise InputError(f"the protocol is one of {', '.join(PROTOCOLS)}, not {name!r}")
    return PROTOCOLS[name.lower()]

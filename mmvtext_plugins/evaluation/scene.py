"""One video's truth beside its result: which boxes are scored, and which pairs may match."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Iterable

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import Hulls, Overlaps, keys_in_ranges, measure, nearby_pairs
from mmvtext_plugins.core.limits import MAX_OVERLAPS_PER_VIDEO
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.evaluation.protocols import Protocol


@dataclass(frozen=True)
class Side:
    """The truth or the result: each row's frame, its track from 0, and whether it is scored."""

    frame: np.ndarray
    track: np.ndarray
    scored: np.ndarray

    @property
    def track_lengths(self) -> np.ndarray:
        """The number of scored boxes in each track."""
        return np.bincount(self.track, self.scored)


@dataclass(frozen=True)
class Task:
    """Tracking or spotting on one video, with the true and predicted rows that may match."""

    truth: Side
    result: Side
    pairs: Overlaps
    cost_is_overlap: bool

    @property
    def cost(self) -> np.ndarray:
        """What the matcher minimises for each pair."""
        return self.pairs.iou if self.cost_is_overlap else 1 - self.pairs.iou

    def among_scored(self, pairs: Overlaps) -> Overlaps:
        """The pairs of which both boxes are scored."""
        return pairs.take(np.flatnonzero(self.truth.scored[pairs.a] & self.result.scored[pairs.b]))

    def narrowed(self, true_rows: np.ndarray, predicted_rows: np.ndarray) -> Task:
        """The same task, with only the rows of the two masks scored."""
        task = replace(
            self,
            truth=replace(self.truth, scored=self.truth.scored & true_rows),
            result=replace(self.result, scored=self.result.scored & predicted_rows),
        )
        return replace(task, pairs=task.among_scored(self.pairs))


class Scene:
    """One video's truth and result under a protocol, whose overlaps all metrics share."""

    def __init__(self, truth: TextTable, result: TextTable, protocol: Protocol) -> None:
        self.protocol = protocol
        labelled = np.isin(result.frame, truth.labelled_frames)
        self.boxes_on_unlabelled_frames = int((~labelled).sum())
        if protocol.drops_unlabelled_frames and self.boxes_on_unlabelled_frames:
            result = result[labelled]
        self.truth, self.result = truth, result
        self._true_track, self._predicted_track = truth.track_index(), result.track_index()
        self.repeated_truths = self.repeated_predictions = 0
        self._hulls = (
            Hulls.of(protocol.coordinates(truth.quad)),
            Hulls.of(protocol.coordinates(result.quad)),
        )
        touching = self._measure(nearby_pairs(*self._hulls, truth.frame, result.frame))
        self.overlaps = touching.take(np.flatnonzero(touching.iou > 0))

    def task(self, with_text: bool) -> Task:
        """The spotting task, in which a match needs the right text, or else the tracking task."""
        return self._spotting if with_text else self._tracking

    @cached_property
    def _tracking(self) -> Task:
        return self._task(with_text=False)

    @cached_property
    def _spotting(self) -> Task:
        return self._task(with_text=True)

    def in_place(self, pairs: Overlaps) -> np.ndarray:
        """A mask of the pairs that overlap enough to match."""
        return pairs.iou > 0.5 if self.protocol.place_excludes_half else pairs.iou >= 0.5

    def same_text(self, pairs: Overlaps) -> np.ndarray:
        """A mask of the pairs whose texts the protocol takes to be the same."""
        texts, near_enough = self._texts, self.protocol.near_enough
        true, predicted = texts.codes[pairs.a], texts.codes[len(self.truth) + pairs.b]
        same: np.ndarray = true == predicted
        if near_enough is not None:
            span = len(texts.values)
            keys = true[~same].astype(np.int64) * span + predicted[~same]
            distinct, which = np.unique(keys, return_inverse=True)
            verdicts = [
                near_enough(texts.values[key // span], texts.values[key % span])
                for key in distinct.tolist()
            ]
            same[~same] = np.array(verdicts, bool)[which]
        return same

    @cached_property
    def written_texts(self) -> tuple[Strings, Strings]:
        """The true and the predicted text that the protocol takes for each row."""
        return self.protocol.true_text(self.truth), self.protocol.predicted_text(self.result)

    @cached_property
    def _texts(self) -> Strings:
        protocol, (true, predicted) = self.protocol, self.written_texts
        return Strings.concatenate([protocol.true_form(true), protocol.predicted_form(predicted)])

    def _task(self, with_text: bool) -> Task:
        protocol, overlaps = self.protocol, self.overlaps
        ignored = protocol.ignored(self.truth, with_text)
        if with_text:  # a box that was never transcribed cannot be misread
            ignored = ignored | ~self.written_texts[0].present
        real = protocol.one_box_an_id(self.truth.frame, self._true_track, ~ignored)
        self.repeated_truths = max(self.repeated_truths, int((~ignored & ~real).sum()))

        in_place = self.in_place(overlaps)
        excused = np.zeros(len(self.result), bool)
        excused[overlaps.b[ignored[overlaps.a] & protocol.excuses(overlaps)]] = True
        if protocol.match_beats_excuse:
            excused[overlaps.b[real[overlaps.a] & in_place]] = False
        if with_text and protocol.unscored_predictions:
            excused |= protocol.unscored_predictions(self.result)
        scored = protocol.one_box_an_id(self.result.frame, self._predicted_track, ~excused)
        self.repeated_predictions = max(self.repeated_predictions, int((~excused & ~scored).sum()))

        pairs = overlaps.take(np.flatnonzero(in_place))
        if with_text and not protocol.text_needs_place:
            pairs = self._pairs_of_equal_text()
        elif with_text:
            pairs = pairs.take(np.flatnonzero(self.same_text(pairs)))
        task = Task(
            Side(self.truth.frame, self._true_track, real),
            Side(self.result.frame, self._predicted_track, scored),
            pairs,
            protocol.cost_is_overlap,
        )
        return task.narrowed(real, scored)

    def _pairs_of_equal_text(self) -> Overlaps:
        frames = np.concatenate([self.truth.frame, self.result.frame])
        keys = frames * (len(self._texts.values) + 1) + self._texts.codes
        true, predicted = np.split(keys, [len(self.truth)])
        return self._measure(keys_in_ranges(predicted, true, true + 1))

    def _measure(self, batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> Overlaps:
        """Measure the pairs' overlaps, in file order, which the matcher's first step depends on."""
        keys, total = [np.empty(0, np.int64)], 0
        span = max(len(self.result), 1)
        for true_rows, predicted_rows in batches:
            keys.append(true_rows * span + predicted_rows)
            total += len(true_rows)
            if total > MAX_OVERLAPS_PER_VIDEO:
                raise InputError(
                    f"frame {self.truth.frame[true_rows[-1]] + 1}: the video is past the limit of "
                    f"{MAX_OVERLAPS_PER_VIDEO:,} overlapping pairs of boxes"
                )
        return measure(*self._hulls, *np.divmod(np.sort(np.concatenate(keys)), span))

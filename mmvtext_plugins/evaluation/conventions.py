"""Detecting results that use other units or other frame numbers than the truth."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import Hulls, measure, nearby_pairs
from mmvtext_plugins.core.groups import first_of_each
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.evaluation.tables import printable

# Fractions of the picture pass 1 where a box runs over its edge.
_LARGEST_FRACTION = 2
_SHIFTS = (0, 1, -1)
_ALL_BOXES, _FIRST_BOXES, _LAST_BOXES = range(3)
_SAMPLED_BOXES = 200
# "Far better" is this many times the matches, among at least this share of the boxes, and by
# this many standard deviations of what chance would give.
_GAIN, _LEAST_SHARE, _DEVIATIONS = 1.2, 0.1, 3
# Tracks' ends seldom fall on the true frame at all, so they are compared by a ratio alone.
_GAIN_AT_ENDS, _LEAST_SHARE_AT_ENDS = 2, 0.05


def is_normalised(table: TextTable) -> bool:
    """Whether the coordinates are fractions of the picture's size."""
    quads = table.quad
    return bool(
        len(table)
        and np.abs(quads[0]).max() < _LARGEST_FRACTION  # spares most tables the full pass
        and np.abs(quads).max() < _LARGEST_FRACTION
        and (quads % 1).any()
    )


def check_pixels(table: TextTable) -> None:
    """Raise an InputError if the coordinates are fractions of the picture's size."""
    if is_normalised(table):
        raise InputError(
            f"frame {table.frame[0] + 1} and on: the coordinates are normalised to 0..1, and must "
            "be pixels; multiply x by the video's width and y by its height"
        )


@dataclass
class FrameFit:
    """How well a result's boxes lie on the truth, as given and moved by one frame.

    The counts are of three random samples: of all boxes, against any true box, and of tracks'
    first and last boxes, against the same end of a true track.

    Attributes:
        sampled: The size of each sample.
        matched: For each sample and each shift, the boxes that lie on a true one.
        changed: For each shift, how many of all boxes it makes or stops matching.
    """

    sampled: np.ndarray = field(default_factory=lambda: np.zeros(3, int))
    matched: np.ndarray = field(default_factory=lambda: np.zeros((3, len(_SHIFTS)), int))
    changed: np.ndarray = field(default_factory=lambda: np.zeros(len(_SHIFTS), int))

    @classmethod
    def of(cls, truth: TextTable, result: TextTable) -> FrameFit:
        """Measure the fit of one video's result."""
        if not len(result) or len(truth.labelled_frames) < 2:
            return cls()
        hits = _sampled_hits(truth, result)
        samples = [hits, hits[:0], hits[:0]]
        if hits.sum(0).argmax():  # the ends matter only where a shift is better at all
            samples[1:] = map(_sampled_hits, _track_ends(truth), _track_ends(result))
        return cls(
            np.array(list(map(len, samples))),
            np.array([sample.sum(0) for sample in samples]),
            (hits != hits[:, :1]).sum(0),
        )

    def __add__(self, other: FrameFit) -> FrameFit:
        return FrameFit(
            self.sampled + other.sampled, self.matched + other.matched, self.changed + other.changed
        )

    @property
    def better_shift(self) -> int:
        """What to add to every frame number for a far better fit: 1, -1, or 0 for nothing."""
        matched = self.matched[_ALL_BOXES]
        best = int(matched.argmax())
        far_better = (
            matched[best] >= max(_GAIN * matched[0], _LEAST_SHARE * self.sampled[_ALL_BOXES])
            and matched[best] - matched[0] >= _DEVIATIONS * self.changed[best] ** 0.5
        )
        return _SHIFTS[best] if far_better else 0

    @property
    def is_misnumbered(self) -> bool:
        """Whether the tracks also start one frame off.

        Boxes that only trail moving text, or lie to one side of it, fit better shifted too.
        """
        # No tracker finds text before it appears, but many confirm it a frame late.
        ends = [_FIRST_BOXES] if self.better_shift > 0 else [_FIRST_BOXES, _LAST_BOXES]
        given, moved = self.matched[ends, 0], self.matched[ends, _SHIFTS.index(self.better_shift)]
        least = np.maximum(_GAIN_AT_ENDS * given, _LEAST_SHARE_AT_ENDS * self.sampled[ends])
        return bool((moved > least).all())

    def __str__(self) -> str:
        shift = self.better_shift
        given, moved = (
            self.matched[_ALL_BOXES, [0, _SHIFTS.index(shift)]] / self.sampled[_ALL_BOXES]
        )
        return (
            f"{given:.0%} of the boxes lie on a true one, and {moved:.0%} would one frame "
            f"{'later' if shift > 0 else 'earlier'}"
        )


def _track_ends(table: TextTable) -> tuple[TextTable, TextTable]:
    """The first and the last box of each track that has an id."""
    has_id = table.track != NO_TRACK
    first, last = first_of_each(table.track), first_of_each(table.track[::-1])[::-1]
    return table[np.flatnonzero(first & has_id)], table[np.flatnonzero(last & has_id)]


def _sampled_hits(truth: TextTable, result: TextTable) -> np.ndarray:
    """For some of the result's boxes and each shift, whether the box then lies on a true one."""
    size = min(_SAMPLED_BOXES, len(result))
    sample = np.random.default_rng(0).choice(len(result), size, replace=False)
    frames = (result.frame[sample, None] + _SHIFTS).ravel()
    near = np.isin(truth.frame, frames)
    hulls = Hulls.of(truth.quad[near]), Hulls.of(result.quad[sample.repeat(len(_SHIFTS))])
    hits = np.zeros(len(frames), bool)
    for true_rows, rows in nearby_pairs(*hulls, truth.frame[near], frames):
        hits[rows[measure(*hulls, true_rows, rows).iou >= 0.5]] = True
    return hits.reshape(size, len(_SHIFTS))


def check_frame_numbers(fits: Sequence[tuple[str, FrameFit]]) -> None:
    """Raise an InputError if the results as a whole, each given with its file, are a frame off.

    One video among many only gets a note, since the fault may as well be in its truth.
    """
    whole = sum((fit for _, fit in fits), FrameFit())
    if whole.is_misnumbered:
        shift = whole.better_shift
        files = [file for file, fit in fits if fit.better_shift == shift] or [fits[0][0]]
        others = f" and {len(files) - 1} more" if len(files) > 1 else ""
        remedy = "add 1 to" if shift > 0 else "subtract 1 from"
        raise InputError(
            f"{files[0]}{others}: the frame numbers are off by one: {whole}. Check whether the "
            f"format counts frames from 0 or from 1, and {remedy} every frame number"
        )


def frame_offset_notes(fits: Mapping[str, FrameFit]) -> list[str]:
    """A sentence for each named video that fits far better one frame off."""
    return [
        f"{printable(name)}: {fit}; the boxes trail or lead the text, or the frame numbers are "
        "off by one"
        for name, fit in fits.items()
        if fit.better_shift
    ]

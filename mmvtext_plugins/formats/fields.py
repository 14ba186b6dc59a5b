"""Parsing and checking the values that every format has: frame numbers, track ids and boxes."""

from __future__ import annotations

import re
from typing import Any, Dict, Hashable, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.limits import MAX_BOXES_PER_FRAME, MAX_FRAME_NUMBER, MAX_TEXT_LENGTH
from mmvtext_plugins.core.table import NO_TRACK, TextTable

_FRAME_KEY = re.compile(r"\s*(?:frame[ _-]?)?([0-9]{1,18})(?:\.0)?\s*", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"([-+]?[0-9]{1,18})(?:\.0*)?")
# Above every numeric id, since those have at most 18 digits.
_FIRST_NAMED_ID = 10**18
_LARGEST_SCORE = 1_000_000


def frame_index(number: str, first: int = 1) -> int:
    """Parse a frame number.

    Args:
        number: The number as the file writes it, such as ``"12"`` or ``"frame_12"``.
        first: The number that the format gives to the first frame.

    Returns:
        The frame's index, from 0.
    """
    match = _FRAME_KEY.fullmatch(number)
    if match is None:
        raise InputError(f'{number[:40]!r} is not a frame number such as "1"')
    index = int(match[1]) - first
    if index < 0:
        raise InputError("frame 0: frames count from 1 in this format; add 1 to every frame")
    if index >= MAX_FRAME_NUMBER:
        raise InputError(f"frame {index + 1}: is past the limit of {MAX_FRAME_NUMBER:,} frames")
    return index


def check_box_count(count: int) -> None:
    """Raise an InputError if ``count`` boxes are too many for one frame."""
    if count > MAX_BOXES_PER_FRAME:
        raise InputError(f"holds more than the limit of {MAX_BOXES_PER_FRAME:,} boxes a frame")


def check_limits(table: TextTable) -> None:
    """Raise an InputError if ``table`` exceeds a limit on boxes, scores or text length."""
    frames, boxes = np.unique(table.frame, return_counts=True)
    if len(frames):
        with located(f"frame {frames[boxes.argmax()] + 1}"):
            check_box_count(boxes.max())
    wild = np.abs(table.score) > _LARGEST_SCORE
    if wild.any():
        raise InputError(
            f"frame {table.frame[wild][0] + 1}: the score {table.score[wild][0]:g} is not a "
            f"finite number within {_LARGEST_SCORE:,}"
        )
    for column in (table.text, table.track_text):
        too_long = column.test(lambda text: len(text) > MAX_TEXT_LENGTH)
        if too_long.any():
            raise InputError(
                f"frame {table.frame[too_long][0] + 1}: a text is longer than the limit of "
                f"{MAX_TEXT_LENGTH:,} characters"
            )


class TrackIds(Dict[Hashable, int]):
    """A mapping from the track ids that one file writes to integers.

    ``3`` and ``"3"`` are the same id. An id that is a name gets a new number when it is first
    looked up.
    """

    def __missing__(self, written: Hashable) -> int:
        text = "" if written is None else str(written).strip()
        number = _WHOLE_NUMBER.fullmatch(text)
        if number:
            track = int(number[1])
        elif not text.strip("#"):
            track = NO_TRACK
        else:
            track = self.setdefault(text, _FIRST_NAMED_ID + len(self))
        self[written] = track
        return track

    def knows(self, written: str) -> bool:
        """Whether the id ``written`` is a number, or a name that has already been looked up."""
        return written.strip() in self or _WHOLE_NUMBER.fullmatch(written.strip()) is not None

    def column(self, written: Sequence[Hashable]) -> np.ndarray:
        """Convert the ids ``written`` to an integer array, with -1 for a box that has no id."""
        return np.fromiter(map(self.__getitem__, written), np.int64, len(written))


def with_small_ids(table: TextTable) -> TextTable:
    """Return ``table`` with its named ids renumbered to follow the largest numeric id."""
    named = table.track >= _FIRST_NAMED_ID
    if not named.any():
        return table
    track = table.track.copy()
    rank = np.unique(track[named], return_inverse=True)[1]
    track[named] = track[~named].max(initial=0) + 1 + rank
    return table.replace(track=track)


def coordinate_rows(table: TextTable) -> list[list[Any]]:
    """Return eight coordinates per box, as integers unless any in ``table`` has a fraction."""
    points = table.quad.reshape(-1, 8)
    rows: list[list[Any]] = (
        points.astype(np.int64) if (points == points.round()).all() else points
    ).tolist()
    return rows

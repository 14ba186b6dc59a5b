"""MMVText's truth and results: a box is ``[x1, ..., y4, text, category, id]``.

Results may have a polygon of any length, leave out the text and the category, and have a score
before or after the id. Nothing names the values, so each file's layout is found from its rows.
"""

from __future__ import annotations

import re
from collections import Counter
from itertools import chain
from typing import Any, List, NamedTuple, Optional, Union

import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.core.text import category_of
from mmvtext_plugins.formats.fields import TrackIds, coordinate_rows
from mmvtext_plugins.formats.frames_json import read_frames, write_frames
from mmvtext_plugins.formats.polygons import quads_of_flat

_FRAME = msgspec.json.Decoder(Optional[List[List[Union[int, float, str, None]]]])
_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*")
_SAMPLED_ROWS = 32


class _Layout(NamedTuple):
    """The meaning of the values that follow the coordinates in a file's rows.

    Attributes:
        trailing: How many values follow the coordinates.
        id_at: The negative index of the track id, or None if there is none.
        score_at: The negative index of the score, or None if there is none.
    """

    trailing: int
    id_at: int | None
    score_at: int | None


def read(text: str) -> TextTable:
    """Parse the JSON ``text`` of one video's ground truth or result into a table."""
    layout: _Layout | None = None

    def to_table(rows: list[list[Any]], frame: np.ndarray, ids: TrackIds) -> TextTable:
        nonlocal layout
        if not rows:
            return TextTable.of()
        layout = layout or _find_layout(rows, frame)
        return _to_table(rows, frame, ids, layout)

    return read_frames(text, _decode_frame, to_table)


def write(table: TextTable) -> bytes:
    """Return ``table`` as a ground truth file: eleven strings per box, or nine with no text."""
    with_text = bool(table.text.present.any() or table.category.present.any())

    def to_rows(part: TextTable) -> list[Any]:
        columns = zip(
            coordinate_rows(part), part.text, part.category.map(category_of), part.track.tolist()
        )
        return [
            [*map(str, xy), *(text, category) * with_text, str(track)]
            for xy, text, category, track in columns
        ]

    return b"".join(write_frames([table], to_rows))


def write_result(table: TextTable) -> bytes:
    """Return ``table`` as a result file, without empty frames, which crash the official script."""
    with_text = table.text.present.any()

    def to_rows(part: TextTable) -> list[Any]:
        columns = zip(coordinate_rows(part), part.text, part.track.tolist())
        return [[*xy, text, track] if with_text else [*xy, track] for xy, text, track in columns]

    return b"".join(write_frames([table], to_rows, skip_empty=True))


def _decode_frame(raw: msgspec.Raw) -> list[list[Any]]:
    rows = _FRAME.decode(raw) or []
    if rows and min(map(len, rows)) < 9:
        for number, row in enumerate(rows, 1):
            if len(row) < 7 or (len(row) == 8 and _coordinates_before_text(row) != 6):
                raise InputError(f"box {number}: needs 8 coordinates, then any text, then an id")
    return rows


def _is_number(value: Any) -> bool:
    return _NUMBER.fullmatch(str(value)) is not None


def _has_fraction(value: Any) -> bool:
    return _is_number(value) and float(str(value)) % 1 > 0


def _coordinates_before_text(row: list[Any]) -> int | None:
    """Count a row's coordinates, if a word or a change to quoted values shows where they end."""
    quoted = any(isinstance(value, str) for value in row[:6])
    for place, value in enumerate(row[6:], 6):
        if not _is_number(value) or (isinstance(value, str) and not quoted):
            return place - place % 2  # an odd number before a category is the text
    return None


def _find_layout(rows: list[list[Any]], frame: np.ndarray) -> _Layout:
    """Infer from a file's rows which values after the coordinates are the id and the score."""
    sample = rows[:: len(rows) // _SAMPLED_ROWS + 1]
    shown = Counter(len(row) - n for row in sample if (n := _coordinates_before_text(row)))
    ends_in_fractions = any(map(_has_fraction, {row[-1] for row in rows}))
    if shown:
        trailing = shown.most_common(1)[0][0]
    elif len(rows[0]) % 2:  # coordinates come in pairs
        trailing = 3 if ends_in_fractions and len(rows[0]) > 9 else 1
    else:
        trailing = 2
    previous = [row[-2] for row in sample]
    # The first value after the coordinates is the text, if it is quoted and they are not.
    previous_is_text = trailing == 2 and any(
        isinstance(row[-2], str) and not isinstance(row[0], str) for row in sample
    )
    numeric = trailing > 1 and not previous_is_text and all(map(_is_number, previous))
    if ends_in_fractions:
        named_id = trailing > 2 and not any(category_of(str(value)) for value in previous)
        return _Layout(trailing, -2 if numeric or named_id else None, -1)
    if numeric and any(map(_has_fraction, previous)):
        # With nothing before it, a number above 1 is more likely a price than a score.
        is_score = trailing > 2 or all(0 <= float(str(value)) <= 1 for value in previous)
        return _Layout(trailing, -1, -2 if is_score else None)
    if numeric and _ends_in_whole_scores(rows, frame):
        return _Layout(trailing, -2, -1)
    return _Layout(trailing, -1, None)


def _ends_in_whole_scores(rows: list[list[Any]], frame: np.ndarray) -> bool:
    """Whether the last two columns, both of whole numbers, are the id and then a score."""
    if all(type(row[-2]) is int and type(row[-1]) is float and row[-1] <= 1 for row in rows):
        return True
    # An id is on one box of a frame, and a score may be on many.
    previous, last = (len(set(zip(frame.tolist(), (row[at] for row in rows)))) for at in (-2, -1))
    return previous > last


def _coordinate_counts(rows: list[list[Any]], trailing: int) -> list[int]:
    lengths = list(map(len, rows))
    if len(set(lengths)) == 1 and lengths[0] - trailing >= 6:
        return [lengths[0] - trailing] * len(rows)

    def count(row: list[Any]) -> int:
        shown, usual = _coordinates_before_text(row), len(row) - trailing
        if shown and (shown >= 8 or shown == usual):
            return shown
        return usual if usual >= 8 and usual % 2 == 0 else (len(row) - 1) // 2 * 2

    return list(map(count, rows))


def _to_table(
    rows: list[list[Any]], frame: np.ndarray, ids: TrackIds, layout: _Layout
) -> TextTable:
    counts = _coordinate_counts(rows, layout.trailing)
    last_word = min(layout.id_at or 0, layout.score_at or 0)

    def words(place: int) -> list[str | None]:
        return [
            str(row[at + place])
            if at + place < len(row) + last_word and row[at + place] is not None
            else None
            for row, at in zip(rows, counts)
        ]

    polygons = [row[:count] for row, count in zip(rows, counts)]
    scores = layout.score_at and [
        ["nan" if row[layout.score_at] is None else row[layout.score_at]] for row in rows
    ]
    return TextTable.of(
        quads_of_flat(_numbers(polygons, frame, "coordinate"), counts, frame),
        frame,
        track=ids.column([row[layout.id_at] for row in rows]) if layout.id_at else NO_TRACK,
        score=_numbers(scores, frame, "score") if scores else np.nan,
        text=words(0),
        category=Strings.of(words(1)).map(lambda tag: tag if category_of(tag) else None),
    )


def _numbers(rows: list[list[Any]], frame: np.ndarray, meaning: str) -> np.ndarray:
    """Return the values of all the rows as one flat array. ``meaning`` names them in an error."""
    written = list(chain.from_iterable(rows))
    values = iter(written)
    try:
        return np.fromiter(map(float, values), np.float64, len(written))
    except (TypeError, ValueError, OverflowError):
        place = len(written) - len(list(values)) - 1
        row = np.searchsorted(np.cumsum(list(map(len, rows))), place, "right")
        raise InputError(
            f"frame {frame[row] + 1}: the {meaning} {written[place]!r:.40} is not a number"
        ) from None

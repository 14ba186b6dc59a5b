"""MMVText's truth and results: a box is ``[x1, ..., y4, text, category, id]``."""

from __future__ import annotations

from itertools import chain
from typing import Any, List, Optional, Union

import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import category_of
from mmvtext_plugins.formats.fields import TrackIds, coordinate_rows
from mmvtext_plugins.formats.frames_json import read_frames, write_frames

_FRAME = msgspec.json.Decoder(Optional[List[List[Union[int, float, str, None]]]])


def read(text: str) -> TextTable:
    return read_frames(text, _decode_frame, _to_table)


def write(table: TextTable) -> bytes:
    """Eleven strings a box, as the truth has; nine where there is no text at all."""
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
    """No empty frames, since the benchmark's script crashes on them."""
    with_text = table.text.present.any()

    def to_rows(part: TextTable) -> list[Any]:
        columns = zip(coordinate_rows(part), part.text, part.track.tolist())
        return [[*xy, text, track] if with_text else [*xy, track] for xy, text, track in columns]

    return b"".join(write_frames([table], to_rows, skip_empty=True))


def _decode_frame(raw: msgspec.Raw) -> list[list[Any]]:
    rows = _FRAME.decode(raw) or []
    if rows and min(map(len, rows)) < 9:
        number = next(number for number, row in enumerate(rows, 1) if len(row) < 9)
        raise InputError(f"box {number}: needs 8 coordinates, then any text, then an id")
    return rows


def _to_table(rows: list[list[Any]], frame: np.ndarray, ids: TrackIds) -> TextTable:
    tags = Strings.of([str(row[9]) if len(row) > 10 else None for row in rows])
    return TextTable.of(
        _coordinates(rows, frame),
        frame,
        track=ids.column([row[-1] for row in rows]),
        text=[str(row[8]) if len(row) > 9 and row[8] is not None else None for row in rows],
        category=tags.map(lambda tag: tag if category_of(tag) else None),
    )


def _coordinates(rows: list[list[Any]], frame: np.ndarray) -> np.ndarray:
    values = iter(list(chain.from_iterable([row[:8] for row in rows])))
    try:
        return np.fromiter(map(float, values), np.float64, 8 * len(rows))
    except (TypeError, ValueError, OverflowError):
        row, column = divmod(8 * len(rows) - len(list(values)) - 1, 8)
        raise InputError(
            f"frame {frame[row] + 1}: the coordinate {rows[row][column]!r:.40} is not a number"
        ) from None

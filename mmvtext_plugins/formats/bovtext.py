"""Reading and writing BOVText's JSON, which is also the format of our own results."""

from __future__ import annotations

import re
from itertools import chain
from typing import Any, Dict, Iterable, Iterator, List, Optional, Tuple, Union

import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.formats.fields import TrackIds, coordinate_rows
from mmvtext_plugins.formats.frames_json import read_frames, write_frames
from mmvtext_plugins.formats.polygons import quads_of
from mmvtext_plugins.formats.spot_details import SpotDetails, attacher


class _Box(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """One box, with the keys that it has in the file."""

    points: Tuple[float, ...]
    ID: Union[int, str, None] = None
    transcription: Optional[str] = None
    ID_transcription: Optional[str] = None
    category: Optional[str] = None
    language: Optional[str] = None
    quality: Optional[str] = None
    score: Optional[float] = None
    role: Optional[str] = None
    # These two are for ``spot_details`` to read.
    frame_size: Any = None
    cues: Any = None


_TIDY_FRAME = msgspec.json.Decoder(List[_Box], strict=False)
_ANY_FRAME = msgspec.json.Decoder(Optional[List[Dict[str, Any]]])
_FIELD_OF = {name.replace("_", "").lower(): name for name in _Box.__struct_fields__}
_ALIASES = {"trackingid": "ID", "trackid": "ID", "text": "transcription", "confidence": "score"}
_NOT_LETTERS = re.compile("[^a-z]")


def read(text: str) -> TextTable:
    """Parse one video's ground truth or results.

    Args:
        text: The content of the JSON file.

    Returns:
        The video's boxes.
    """
    return read_frames(text, _decode_frame, _to_table)


def write(table: TextTable) -> bytes:
    """Encode one video's boxes.

    Args:
        table: The boxes.

    Returns:
        The content of the JSON file.
    """
    return b"".join(write_parts([table]))


def write_parts(parts: Iterable[TextTable], details: SpotDetails | None = None) -> Iterator[bytes]:
    """Encode one video's boxes piece by piece, so that they need not all be in memory.

    Args:
        parts: Tables of successive frames.
        details: What ``spot`` stores besides the boxes, such as the frame size and the cues.

    Returns:
        An iterator over the pieces of the JSON file.
    """
    return write_frames(parts, _to_boxes, amend=attacher(details) if details else None)


def _decode_frame(raw: msgspec.Raw) -> list[_Box]:
    try:
        return _TIDY_FRAME.decode(raw)
    except msgspec.ValidationError:
        return [_tidy(box, number) for number, box in enumerate(_ANY_FRAME.decode(raw) or (), 1)]


def _tidy(written: dict[str, Any], number: int) -> _Box:
    """Read a box with extra keys, keys spelt another way, corner pairs or numbers for text."""
    box: dict[str, Any] = {}
    for key, value in written.items():
        plain = _NOT_LETTERS.sub("", key.lower())
        if plain in _FIELD_OF:
            box[_FIELD_OF[plain]] = value
        elif plain in _ALIASES:
            box.setdefault(_ALIASES[plain], value)
    for field, value in box.items():
        if field == "points":
            if isinstance(value, list) and all(isinstance(corner, list) for corner in value):
                box[field] = list(chain.from_iterable(value))
        elif field == "score":
            box[field] = None if value == "" else value
        elif type(value) in (int, float):
            box[field] = str(value)
    try:
        return msgspec.convert(box, _Box, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"box {number}: {error}") from None


def _to_table(boxes: list[_Box], frame: np.ndarray, ids: TrackIds) -> TextTable:
    return TextTable.of(
        quads_of([box.points for box in boxes], frame),
        frame,
        track=ids.column([box.ID for box in boxes]),
        score=np.array([np.nan if box.score is None else box.score for box in boxes]),
        text=[box.transcription for box in boxes],
        track_text=[box.ID_transcription for box in boxes],
        category=[box.category for box in boxes],
        language=[box.language for box in boxes],
        quality=[box.quality for box in boxes],
        role=[box.role for box in boxes],
    )


def _to_boxes(table: TextTable) -> list[_Box]:
    return list(
        map(
            _Box,
            coordinate_rows(table),
            [None if track == NO_TRACK else track for track in table.track.tolist()],
            table.text.tolist(None),
            table.track_text.tolist(None),
            table.category.tolist(None),
            table.language.tolist(None),
            table.quality.tolist(None),
            np.where(np.isnan(table.score), None, table.score).tolist(),  # type: ignore[call-overload]
            table.role.tolist(None),
        )
    )

"""The JSON structure that MMVText and BOVText share: ``{"1": [box, ...], "2": ...}``."""

from __future__ import annotations

import re
from typing import Any, Callable, Dict, Iterable, Iterator

import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.limits import MAX_FRAME_BYTES
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.fields import TrackIds, check_box_count, frame_index

# Boxes become columns in batches, so a long video never holds a Python object for each.
_BOXES_IN_BATCH = 20_000
_FRAMES = msgspec.json.Decoder(Dict[str, msgspec.Raw])


def parse_json(text: str, decoder: msgspec.json.Decoder[Any], expected: str) -> Any:
    """Parse JSON, and turn any failure into an InputError that gives the place.

    Args:
        text: The JSON.
        decoder: A decoder for the expected structure.
        expected: A description of that structure, for the error message.

    Returns:
        The decoded value.
    """
    try:
        return decoder.decode(text)
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except msgspec.ValidationError as error:
        raise InputError(f"is not {expected} ({error})") from None
    except msgspec.DecodeError as error:
        raise InputError(_describe_syntax_error(text, str(error))) from None


def read_frames(
    text: str,
    decode_frame: Callable[[msgspec.Raw], list[Any]],
    to_table: Callable[[list[Any], np.ndarray, TrackIds], TextTable],
) -> TextTable:
    """Parse a file that maps frame numbers to lists of boxes.

    Args:
        text: The JSON.
        decode_frame: Parses one frame's list of boxes.
        to_table: Makes a table from a batch of boxes, their frame indices and the file's ids.

    Returns:
        The video's table. Every frame that the file lists counts as labelled.
    """
    frames = parse_json(text, _FRAMES, 'an object of frames, such as {"1": [...]}')
    ids = TrackIds()
    indices = [frame_index(number) for number in frames]
    labelled, uses = np.unique(np.array(indices, np.int64), return_counts=True)
    if len(labelled) < len(indices):
        raise InputError(f"frame {labelled[uses.argmax()] + 1}: is listed twice")
    parts = []
    boxes: list[Any] = []
    counts: list[int] = []
    for done, (index, raw) in enumerate(zip(indices, frames.values()), 1):
        try:
            if len(raw) > MAX_FRAME_BYTES:
                raise InputError(f"is past the limit of {MAX_FRAME_BYTES >> 20} MiB for a frame")
            found = decode_frame(raw)
            check_box_count(len(found))
        except (InputError, msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"frame {index + 1}: {error}") from None
        boxes += found
        counts.append(len(found))
        if len(boxes) >= _BOXES_IN_BATCH or done == len(indices):
            parts.append(
                to_table(boxes, np.repeat(indices[done - len(counts) : done], counts), ids)
            )
            boxes, counts = [], []
    return TextTable.concatenate(parts).replace(labelled_frames=labelled)


def write_frames(
    parts: Iterable[TextTable],
    to_boxes: Callable[[TextTable], list[Any]],
    skip_empty: bool = False,
    amend: Callable[[int, list[Any]], None] | None = None,
) -> Iterator[bytes]:
    """Write one line for each frame. ``parts`` are successive stretches of one video.

    ``amend`` is given each frame's index and boxes, and may change the boxes.
    """
    yield b"{"
    separator = b"\n"
    for table in parts:
        boxes: list[Any] = []
        first = 0
        for frame, rows in table.frame_slices():
            if rows.stop > first + len(boxes):
                first = rows.start
                boxes = to_boxes(table[first : rows.stop + _BOXES_IN_BATCH])
            if rows.stop > rows.start or not skip_empty:
                listed = boxes[rows.start - first : rows.stop - first]
                if amend:
                    amend(frame, listed)
                yield b'%b"%d":%b' % (separator, frame + 1, msgspec.json.encode(listed))
                separator = b",\n"
    yield b"\n}\n"


def _describe_syntax_error(text: str, message: str) -> str:
    if not text.strip():
        return "the file is empty; a video with no text is written as {}"
    data = text.encode()
    byte = re.search(r"\(byte (\d+)\)", message)
    offset = int(byte[1]) if byte else len(data)
    line = data.count(b"\n", 0, offset) + 1
    place = f"line {line}"
    frames = re.findall(rb'"(?:frame_)?(\d+)"\s*:', data[max(offset - MAX_FRAME_BYTES, 0) : offset])
    if frames:
        place += f", frame {frames[-1].decode()}"
    word = re.match(rb"NaN|-?Infinity", data[offset : offset + 9])
    if word:
        return f"{place}: {word[0].decode()} is not a finite number"
    return f"{place}: not valid JSON ({message})"

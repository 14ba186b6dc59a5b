"""A cache on disk of the crops around labelled lines, so that training decodes a video once."""

from __future__ import annotations

import hashlib
import logging
import os
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Sequence

import cv2
import numpy as np
from mmengine.logging import print_log

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import reading_order, side_lengths
from mmvtext_plugins.core.labels import readable_lines
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.runtime.bounded_cache import BoundedCache
from mmvtext_plugins.runtime.files import cache_folder
from mmvtext_plugins.video.pool import frame_path, read_frame

_LAYOUT_VERSION = 1
# The lines of this many frames are cut together and share a file. More would seek less often, and
# make the first line that is asked for wait longer.
_FRAMES_IN_A_FILE = 32
# None of our recognisers reads a line higher than this.
_TALLEST_LINE = 48
_JPEG_SETTINGS = cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_OPTIMIZE, 1
# A file starts with one slot for each row of the table: its record's offset, length and checksum.
_SLOT = struct.Struct("<QII")
# A record is the line's quad within its crop, and then the crop as JPEG.
_QUAD_BYTES = 4 * 2 * 8


class Crop(NamedTuple):
    """The part of a frame around one line, and the line's quad within that part."""

    image: np.ndarray
    quad: np.ndarray


def crop_around(image: np.ndarray, quad: np.ndarray, jitter: float) -> Crop:
    """Copy the part of an image that a line can reach when ``jittered`` moves its quad.

    Args:
        image: The frame.
        quad: The line's corners.
        jitter: The largest move of an edge, as a share of the line's height.

    Returns:
        The part, and the quad within it.
    """
    size = np.array(image.shape[1::-1])
    margin = 2 + 2 * jitter * _line_height(quad)
    start = np.clip(quad.min(0) - margin, 0, size - 1).astype(int)
    stop = np.clip(quad.max(0) + margin + 1, start + 1, size).astype(int)
    return Crop(image[start[1] : stop[1], start[0] : stop[0]].copy(), quad - start)


class CropCache:
    """A disk cache of line crops. On a miss, it also cuts the lines of the nearby frames.

    A crop is the same whether it was found, was just cut, or has no room in the cache. It is cut
    again if its video or the video's boxes have changed, or its file is damaged.

    Args:
        videos: The path of each video, folder of frames or photograph.
        tables: The labels of each.
        jitter: As in ``MMVTextRecogDataset``. It decides the margin around each line.
        most_bytes: The limit on the crops of all datasets together.
    """

    def __init__(
        self, videos: Sequence[Path], tables: Sequence[TextTable], jitter: float, most_bytes: float
    ) -> None:
        self._videos, self._tables, self._jitter = videos, tables, jitter
        self._entries = list(map(self._entry_name, videos, tables))
        self._cache = BoundedCache(cache_folder() / "crops", most_bytes, self._entries)
        self._has_warned = False

    def crop(self, video: int, row: int) -> Crop:
        """Return the crop of one row of a video's table. A damaged frame raises an InputError."""
        table = self._tables[video]
        frame = int(table.frame[row])
        first = frame - frame % _FRAMES_IN_A_FILE
        rows = range(*np.searchsorted(table.frame, [first, first + _FRAMES_IN_A_FILE]))
        path = self._cache.folder / f"{self._entries[video]}/{first}.crops"
        record = _read_record(path, row - rows.start, self._stamp(video, frame))
        if record is None and self._has_room():
            records = self._cut(video, rows)
            self._cache.write(path, _as_file(records))
            record = records[row - rows.start][0]
        if not record:
            record = self._record(read_frame(self._videos[video], frame), table.quad[row])
        return Crop(
            cv2.imdecode(np.frombuffer(record, np.uint8, offset=_QUAD_BYTES), cv2.IMREAD_COLOR),
            np.frombuffer(record[:_QUAD_BYTES], "<f8").reshape(4, 2).copy(),
        )

    def _entry_name(self, video: Path, table: TextTable) -> str:
        digest = hashlib.sha256(f"{_LAYOUT_VERSION} {self._jitter:g} ".encode())
        for part in (table.frame, table.quad, readable_lines(table)):
            digest.update(part.tobytes())
        digest.update(os.fsencode(video.resolve()))
        return digest.hexdigest()[:32]

    def _has_room(self) -> bool:
        has_room = self._cache.has_room()
        if not has_room and not self._has_warned:
            self._has_warned = True
            message = (
                f"{self._cache.folder} is full or cannot be written, so some lines load slowly. "
                "Raise the dataset's cache_gb, or set MMVTEXT_CACHE to another folder"
            )
            print_log(message, "current", logging.WARNING)
        return has_room

    def _stamp(self, video: int, frame: int) -> int:
        """A number that changes whenever the file that holds this frame does."""
        path = self._videos[video]
        status = (frame_path(path, frame) if path.is_dir() else path).stat()
        return zlib.crc32(b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))

    def _cut(self, video: int, rows: range) -> list[tuple[bytes, int]]:
        """Each row's record and its frame's stamp. That of a damaged frame is empty."""
        part = self._tables[video][rows.start : rows.stop]
        readable = np.flatnonzero(readable_lines(part))
        records = [(b"", 0)] * len(part)
        for frame in np.unique(part.frame[readable]).tolist():
            stamp, image = self._stamp(video, frame), None
            with suppress(InputError):
                image = read_frame(self._videos[video], frame)
            for row in readable[part.frame[readable] == frame].tolist():
                records[row] = b"" if image is None else self._record(image, part.quad[row]), stamp
        return records

    def _record(self, frame: np.ndarray, quad: np.ndarray) -> bytes:
        image, quad = crop_around(frame, quad, self._jitter)
        height = _line_height(quad)
        if height > _TALLEST_LINE:
            size = np.array(image.shape[1::-1])
            smaller = np.ceil(size * _TALLEST_LINE / height).astype(int)
            image = cv2.resize(image, tuple(smaller.tolist()), interpolation=cv2.INTER_AREA)
            quad = quad * smaller / size
        encoded = cv2.imencode(".jpg", image, _JPEG_SETTINGS)[1]
        return quad.astype("<f8").tobytes() + encoded.tobytes()


def _line_height(quad: np.ndarray) -> float:
    return float(min(side_lengths(reading_order(quad[None])[0])))


def _as_file(records: list[tuple[bytes, int]]) -> bytes:
    """Each checksum starts from its frame's stamp, so it finds stale records as well as damage."""
    slots, offset = [], len(records) * _SLOT.size
    for record, stamp in records:
        slots.append(_SLOT.pack(offset, len(record), zlib.crc32(record, stamp)))
        offset += len(record)
    return b"".join([*slots, *(record for record, _ in records)])


def _read_record(path: Path, slot: int, stamp: int) -> bytes | None:
    """The record in this slot, or None if it is missing, stale or damaged."""
    with suppress(OSError, struct.error), open(path, "rb", buffering=0) as file:
        file.seek(slot * _SLOT.size)
        offset, length, checksum = _SLOT.unpack(file.read(_SLOT.size))
        if offset + length <= os.fstat(file.fileno()).st_size:
            file.seek(offset)
            record = file.read(length)
            return record if zlib.crc32(record, stamp) == checksum else None
    return None

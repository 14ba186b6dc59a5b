"""Reading all the labels of a split, through an on-disk cache that makes a large one open fast."""

from __future__ import annotations

import hashlib
import json
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.keyframes import with_keyframes
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import COLUMNS, TEXT_COLUMNS, TextTable
from mmvtext_plugins.formats.layout import DatasetVideo
from mmvtext_plugins.runtime.files import atomic_path, cache_folder
from mmvtext_plugins.runtime.parallel import map_videos
from mmvtext_plugins.video.reader import FrameFolder, open_video

_CACHE_VERSION = 2
# A smaller split is read as quickly as an index, and would only litter the cache.
_MIN_BYTES_TO_CACHE = 4 << 20


class IndexedVideo(NamedTuple):
    """One video's labels, ready for training.

    Attributes:
        table: The labels, with keyframes recovered. Frames that have no image are left out.
        problem: Why frames were left out, or None if none were.
    """

    table: TextTable
    problem: str | None


def read_split(videos: Sequence[DatasetVideo]) -> list[IndexedVideo]:
    """Read the labels of a split, from the cache unless a label file or a video has changed.

    Args:
        videos: The split's label files and videos.

    Returns:
        One entry for each video, in the same order.
    """
    if sum(video.labels.source.size for video in videos) < _MIN_BYTES_TO_CACHE:
        return list(map_videos(_read_video, videos, "reading", workers=1))
    names = [
        (video.labels.name, str(video.labels.source), video.labels.encoding) for video in videos
    ]
    files = [path for video in videos for path in (*video.labels.paths, video.pixels)]
    stamps = [
        (str(file), s.st_size, s.st_mtime_ns, s.st_ctime_ns)
        for file, s in zip(files, map(os.stat, files))
    ]
    path, stamp = (
        cache_folder() / "index" / f"{_digest(names)}.npz",
        _digest([_CACHE_VERSION, stamps]),
    )
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return _load(path, stamp, videos)
    indexed = list(map_videos(_read_video, videos, "indexing"))
    with suppress(OSError):  # with nowhere to write, it is only slower next time
        _save(path, stamp, indexed)
    return indexed


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _read_video(video: DatasetVideo) -> IndexedVideo:
    table, problem = with_keyframes(video.labels.read()), None
    if video.labels.photo:  # decoding them all would take as long as an epoch's loading
        return IndexedVideo(table, problem)
    try:
        pixels = open_video(video.pixels)
        present = pixels.numbers if isinstance(pixels, FrameFolder) else np.arange(len(pixels))
        pixels.read(int(present[0]) if len(present) else 0)
        pixels.close()
    except InputError as error:
        present, problem = np.arange(0), str(error)
    lacking = np.setdiff1d(table.labelled_frames, present)
    if len(lacking):
        problem = (
            problem
            or f"{video.pixels}: lacks {len(lacking)} labelled frames, from frame {lacking[0] + 1}"
        )
        table = table.only_frames(np.intersect1d(table.labelled_frames, present))
    return IndexedVideo(table, problem)


def _save(path: Path, stamp: str, indexed: list[IndexedVideo]) -> None:
    """Write the cache file. Several ranks may do so at once: each writes the same, atomically."""
    about = [
        {
            "rows": len(table),
            "frames": len(table.labelled_frames),
            "problem": problem,
            **{column: list(getattr(table, column).values) for column in TEXT_COLUMNS},
        }
        for table, problem in indexed
    ]
    arrays = {"about": np.frombuffer(json.dumps([stamp, about]).encode(), np.uint8)}
    for column in (*COLUMNS, "labelled_frames"):
        parts = [getattr(table, column) for table, _ in indexed]
        arrays[column] = np.concatenate(
            [part.codes for part in parts] if column in TEXT_COLUMNS else parts
        )
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def _load(path: Path, stamp: str, videos: Sequence[DatasetVideo]) -> list[IndexedVideo]:
    with np.load(path, allow_pickle=False) as file:
        saved_stamp, about = json.loads(file["about"].tobytes())
        if saved_stamp != stamp:
            raise KeyError(stamp)
        rows, frames = (
            np.cumsum([video[key] for video in about])[:-1] for key in ("rows", "frames")
        )
        parts = {column: np.split(file[column], rows) for column in COLUMNS}
        parts["labelled_frames"] = np.split(file["labelled_frames"], frames)
    indexed = []
    for index, (video, saved) in enumerate(zip(videos, about)):
        columns = {
            name: Strings(values[index], saved[name]) if name in TEXT_COLUMNS else values[index]
            for name, values in parts.items()
        }
        table = TextTable(**columns, name=video.labels.name, scenario=video.labels.scenario)  # type: ignore[arg-type]
        indexed.append(IndexedVideo(table, saved["problem"]))
    return indexed

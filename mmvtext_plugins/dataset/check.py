"""Checking a dataset's labels and videos, and listing every fault in one pass."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Iterator, NamedTuple

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import Hulls
from mmvtext_plugins.core.groups import first_of_each
from mmvtext_plugins.core.labels import unreadable_rows
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.dataset.pixels import frames_differ
from mmvtext_plugins.formats.catalog import LabelFile
from mmvtext_plugins.formats.extracted import extracted_from, has_gaps
from mmvtext_plugins.formats.layout import find_dataset_labels, media_finder_for
from mmvtext_plugins.formats.lexicon import read_dictionary
from mmvtext_plugins.runtime.dictionaries import dictionary_path
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike, fingerprint
from mmvtext_plugins.runtime.parallel import map_videos

with needs_extra("video"):
    from mmvtext_plugins.video.stream import VideoStream


class Fault(NamedTuple):
    """One problem that :func:`check` found in a dataset.

    Attributes:
        file: The label file, video or folder of frames that has the problem.
        kind: ``unreadable labels``, ``missing video``, ``undecodable video``, ``frame count``,
            ``stale frames``, ``repeated id``, ``bad quad``, ``unknown character`` or ``in both
            splits``.
        message: A description for the user.
        frames: The frames that have the problem, counted from 1. It is empty for a problem of the
            whole file.
    """

    file: str
    kind: str
    message: str
    frames: tuple[int, ...] = ()

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.frames[:5])) + (
            f" and {len(self.frames) - 5} more" if len(self.frames) > 5 else ""
        )
        return f"{self.file}: " + (f"frame {listed}: " if self.frames else "") + self.message


def check(
    root: PathLike,
    *,
    dictionary: str = "chinese_english",
    encoding: str | None = None,
    workers: int | None = None,
) -> list[Fault]:
    """List a dataset's faults. Each video is decoded to its end, and so are its extracted frames.

    Args:
        root: The dataset's folder.
        dictionary: The characters that the labels may use: the name of a shipped dictionary, or the
            path of a file with one character per line.
        encoding: The encoding of the label files, if it is not UTF-8.
        workers: The greatest number of processes to use.

    Returns:
        The faults. The list is empty for a sound dataset.
    """
    characters = frozenset(read_dictionary(dictionary_path(dictionary)))
    splits, finder = find_dataset_labels(root, encoding), media_finder_for(Path(root))
    jobs = []
    files_of_video: dict[str, dict[str, LabelFile]] = defaultdict(dict)
    for split, files in splits.items():
        for file in files:
            video, frames = finder.video_and_frames(file, split)
            if video and frames and has_gaps(frames):  # such as keyframes; the video is read
                frames = None
            jobs.append((file, [path for path in (video, frames) if path]))
            if not file.photo:  # each split numbers its photographs from 1
                files_of_video[f"{file.scenario}/{file.name}".casefold()][split] = file
            if video and video.is_file() and video.stat().st_size:
                files_of_video[fingerprint(video)][split] = file
    found = map_videos(partial(_check_video, characters), jobs, "checking", workers)
    faults = [fault for of_video in found for fault in of_video]
    for first, second in dict.fromkeys(
        (owner["train"], owner["test"]) for owner in files_of_video.values() if len(owner) > 1
    ):
        faults.append(
            Fault(
                str(first.source),
                "in both splits",
                f"its video is also in the test split, as {second.source}",
            )
        )
    return faults


def _check_video(characters: frozenset[str], job: tuple[LabelFile, list[Path]]) -> list[Fault]:
    file, video_and_frames = job
    name, faults, table, size = str(file.source), [], None, None
    try:
        table = file.read()
    except InputError as error:
        faults.append(Fault(name, "unreadable labels", str(error).replace(f"{name}: ", "", 1)))
    if not video_and_frames:
        faults.append(
            Fault(name, "missing video", f"found no video, frames or photograph for {file.name}")
        )
    for pixels in video_and_frames:
        try:
            stream = VideoStream(pixels)
            frames = sum(1 for _ in stream)
            size, problem = np.array(stream.size) * stream.scale, stream.problem
        except InputError as error:
            problem = str(error)
        if problem:
            faults.append(
                Fault(str(pixels), "undecodable video", problem.replace(f"{pixels}: ", "", 1))
            )
        elif table is not None and frames != (
            labelled := table.labelled_frames.max(initial=-1) + 1
        ):
            faults.append(
                Fault(
                    name,
                    "frame count",
                    f"labels run to frame {labelled}, and {pixels.name} has {frames}",
                )
            )
    if len(video_and_frames) == 2 and all(fault.kind != "undecodable video" for fault in faults):
        faults += _stale_frames(*video_and_frames)
    if table is not None:
        for kind, message, rows in _row_faults(table, size, characters):
            if rows.any():
                faults.append(
                    Fault(name, kind, message, tuple((np.unique(table.frame[rows]) + 1).tolist()))
                )
    return faults


def _stale_frames(video: Path, frames: Path) -> Iterator[Fault]:
    is_current = extracted_from(frames, video)
    if is_current is False or (is_current is None and frames_differ(frames, video)):
        yield Fault(str(frames), "stale frames", f"are not those of {video}; run extract again")


def _row_faults(
    table: TextTable, size: np.ndarray | None, characters: frozenset[str]
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each kind of fault in the boxes, its message, and a mask of the rows that have it."""
    readable = ~unreadable_rows(table)
    repeated = readable.copy()
    repeated[readable] = ~first_of_each((table.frame * len(table) + table.track_index())[readable])
    yield (
        "repeated id",
        f"an id is repeated ({', '.join(map(str, np.unique(table.track[repeated])[:5]))})",
        repeated,
    )

    area = Hulls.of(table.quad).area
    x, y = table.quad.transpose(2, 1, 0)
    own_area = np.abs((x[2] - x[0]) * (y[3] - y[1]) - (x[3] - x[1]) * (y[2] - y[0])) / 2
    yield "bad quad", "a quad has no area", area < 1
    yield (
        "bad quad",
        "a quad crosses itself or is dented, and is read as its hull",
        (area >= 1) & (own_area < 0.99 * area),
    )
    if size is not None:
        yield (
            "bad quad",
            "a quad lies wholly outside the picture",
            ((table.quad.max(1) <= 0) | (table.quad.min(1) >= size)).any(1),
        )

    unknown = readable & table.text.test(lambda text: not characters.issuperset(text))
    unknown_characters = "".join(sorted(set("".join(table.text[unknown])) - characters))
    yield (
        "unknown character",
        f"characters outside the dictionary: {unknown_characters[:40]!r}",
        unknown,
    )

"""Splitting a dataset into the part that ``finetune`` trains on and the part that it holds out."""

from __future__ import annotations

import hashlib
import math
from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.labels import readable_lines
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.dataset.index import read_split
from mmvtext_plugins.formats.layout import (
    DatasetVideo,
    find_published_split,
    in_hash_order,
    with_media,
)

_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT_VIDEOS, _MOST_HELD_OUT_FRAMES = 100, 200
_LEAST_FRAMES, _LEAST_LINES = 10, 5


class HeldOutFrame(NamedTuple):
    """One held-out frame or photograph.

    Attributes:
        pixels: The path of its video, or of the photograph.
        number: The frame's index, from 0.
        truth: Its labelled boxes.
    """

    pixels: Path
    number: int
    truth: TextTable


class Holdout(NamedTuple):
    """A dataset's split into training data and held-out data.

    Attributes:
        names: The videos or photographs that are held out, and so not trained on.
        frames: Some of their frames with readable text, in random order.
        training_frames, training_lines: How many frames and different lines are left to train on.
        identity: A hash that changes whenever the dataset does.
    """

    names: list[str]
    frames: list[HeldOutFrame]
    training_frames: int
    training_lines: int
    identity: str


def hold_out(root: Path, encoding: str | None) -> Holdout:
    """Choose the videos or photographs to hold out from training.

    Whole videos are held out, since a video's frames are near copies. No test split is read.

    Args:
        root: The dataset's folder.
        encoding: The encoding of the label files, if it is not UTF-8.

    Returns:
        The split.
    """
    if not root.exists():
        raise InputError(f"{root}: no such file or folder")
    files = in_hash_order(find_published_split(root, "train", encoding))
    videos = with_media(files, root, "train")
    indexed = read_split(videos)
    tables = [table for table, _ in indexed]
    lines = [table[readable_lines(table)] for table in tables]
    with_text = [index for index, rows in enumerate(lines) if len(rows)]
    problems = [problem for _, problem in indexed if problem]
    _require_enough(root, [lines[index] for index in with_text], problems)

    held = with_text[: min(math.ceil(_HELD_OUT_SHARE * len(with_text)), _MOST_HELD_OUT_VIDEOS)]
    trained = sorted(set(range(len(videos))) - set(held))
    frames = [(index, frame) for index in held for frame in np.unique(lines[index].frame).tolist()]
    chosen = np.random.default_rng(0).permutation(len(frames))[:_MOST_HELD_OUT_FRAMES]
    return Holdout(
        [files[index].name for index in held],
        [
            HeldOutFrame(videos[index].pixels, frame, tables[index][tables[index].rows_of(frame)])
            for index, frame in (frames[place] for place in chosen)
        ],
        sum(len(tables[index].labelled_frames) for index in trained),
        sum(different_lines(lines[index]) for index in trained),
        _identity(videos, tables),
    )


def different_lines(lines: TextTable) -> int:
    """Count the different texts in a table of readable lines."""
    return len(np.unique(lines.text.codes))


def _require_enough(root: Path, lines: Sequence[TextTable], problems: Sequence[str]) -> None:
    cause = f" ({problems[0]})" if problems else ""
    if not lines:
        raise InputError(f"{root}: no box in it has readable text to learn from{cause}")
    frames = sum(len(np.unique(rows.frame)) for rows in lines)
    count = sum(map(different_lines, lines))
    if len(lines) < 2 or frames < _LEAST_FRAMES or count < _LEAST_LINES:
        raise InputError(
            f"{root}: is too little to fine-tune on, with {count} different lines of text in "
            f"{frames} frames of {len(lines)} videos or photographs{cause}. Some are held out to "
            f"check the result, so it needs {_LEAST_LINES} lines in at least two videos or "
            f"{_LEAST_FRAMES} photographs"
        )


def _identity(videos: Sequence[DatasetVideo], tables: Sequence[TextTable]) -> str:
    digest = hashlib.sha256()
    for video, table in zip(videos, tables):
        size = video.pixels.stat().st_size if video.pixels.is_file() else 0
        digest.update(ascii((table.name, size, table.text.values, table.category.values)).encode())
        for column in (table.frame, table.quad, table.text.codes, table.category.codes):
            digest.update(column.tobytes())
    return digest.hexdigest()

"""``strip``: a few frames of a video with their tracks, as a figure for a paper."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.evaluation.compare import name_results
from mmvtext_plugins.evaluation.evaluate import Labels, load
from mmvtext_plugins.report.inputs import find_result, misfit_notes, output_path, spot_details_of
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import Owner

_MOST_FRAMES, _MOST_COLUMNS = 48, 6
_WIDTHS_IN_INCHES = 2, 40


@dataclass
class Strip:
    """What :func:`save_strip` wrote.

    Attributes:
        path: The figure.
        frames: The numbers of its frames, from 1.
        notes: Warnings, such as that a result does not fit the video.
    """

    path: Path
    frames: list[int]
    notes: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.notes, f"{self.path}: frames {', '.join(map(str, self.frames))}"])


def save_strip(
    video: PathLike,
    result: Labels | Mapping[str, Labels],
    out: PathLike,
    *,
    frames: Sequence[int] | None = None,
    count: int = 4,
    tracks: Sequence[int] | None = None,
    columns: int | None = None,
    width: float | None = None,
    encoding: str | None = None,
    force: bool = False,
) -> Strip:
    """Save frames of a video side by side, with boxes and labels as vector graphics.

    A track has the same colour in every frame.

    Example:
        >>> save_strip("a.mp4", {"Truth": "gt", "Ours": "tracks"}, "a.pdf", frames=[1, 30, 60])

    Args:
        video: A video, or a folder of frames.
        result: Its result or truth, or a folder or zip that holds it. A mapping of names to
            results gives each a row of its own.
        out: The file to write, which ends in ``.pdf`` or ``.svg``.
        frames: The frames' numbers, from 1, as ``view`` and ``report`` show them.
        count: Without ``frames``, this many are spread evenly over the frames that have boxes.
        tracks: The ids of the tracks to draw. By default all are drawn.
        columns: The frames in a row. By default a row has up to six.
        width: In inches. The default, 6.9, spans both columns of a paper.
        encoding: The encoding of the results, if it is not UTF-8.
        force: Also replace a file that ``strip`` did not write, or that was changed since.

    Returns:
        The file, and which frames it shows.
    """
    with needs_extra("figures"):
        from mmvtext_plugins.report import figures
        from mmvtext_plugins.report.strip_figure import draw_strip
        from mmvtext_plugins.video.reader import open_video

    video, path = Path(video), output_path(out, *figures.FIGURE_SUFFIXES)
    width = figures.PAGE_WIDTH if width is None else width
    _check_layout(count if frames is None else len(frames), columns, width)
    owner = Owner("strip", force)
    named = result if isinstance(result, Mapping) else name_results([result])
    if not named:
        raise InputError("the mapping of results is empty")
    found = {name: find_result(video, one, path, owner, encoding) for name, one in named.items()}
    whole = {name: load(one) for name, one in found.items()}
    drawn = {
        name: boxes if tracks is None else boxes[np.isin(boxes.track, list(tracks))]
        for name, boxes in whole.items()
    }
    for track in set(tracks or ()).difference(*(boxes.track.tolist() for boxes in drawn.values())):
        raise InputError(f"no result for {video} has a track with the id {track}")

    with closing(open_video(video)) as reader:
        length = len(reader)
        with_boxes = np.unique(np.concatenate([boxes.frame for boxes in drawn.values()]))
        numbers = _spread(with_boxes, length, count) if frames is None else list(frames)
        for number in numbers:
            if not 1 <= number <= length:
                raise InputError(f"{video}: has the frames 1 to {length:,}, and no frame {number}")
        images = {number - 1: reader.read(number - 1) for number in numbers}
    height, stored_width = images[numbers[0] - 1].shape[:2]
    notes = [
        f"{name}: {note}" if len(found) > 1 else note
        for name, boxes in whole.items()
        for note in misfit_notes(
            video, length, (stored_width, height), boxes, spot_details_of(found[name])
        )
    ]
    rows = -(-len(images) // _MOST_COLUMNS)
    columns = min(columns or -(-len(images) // rows), len(images))
    with figures.paper_style():
        figure = draw_strip(images, drawn, _shown_aspect(video), columns, width)
        notes += figures.save_figure(figure, path, owner)
    return Strip(path, [index + 1 for index in images], notes)


def _check_layout(count: int, columns: int | None, width: float) -> None:
    if not 1 <= count <= _MOST_FRAMES:
        raise InputError(f"a strip has from 1 to {_MOST_FRAMES} frames, not {count}")
    if columns is not None and columns < 1:
        raise InputError(f"a strip has at least one column, not {columns}")
    least, most = _WIDTHS_IN_INCHES
    if not least <= width <= most:
        raise InputError(f"the width is from {least} to {most} inches, not {width:g}")


def _spread(with_boxes: np.ndarray, length: int, count: int) -> list[int]:
    """The numbers of the middle frames of ``count`` equal shares of the frames that have boxes."""
    choices = with_boxes[with_boxes < length]
    choices = choices if len(choices) else np.arange(max(length, 1))
    places = ((np.arange(count) + 0.5) * len(choices) / count).astype(int)
    numbers: list[int] = (np.unique(choices[places]) + 1).tolist()
    return numbers


def _shown_aspect(video: Path) -> float:
    """The picture's width over its height in a player, where pixels need not be square."""
    from mmvtext_plugins.report.playback import opened_stream

    width, height = opened_stream(video).size
    return width / height

"""``render``: a video with its boxes drawn in."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmvtext_plugins.evaluation.evaluate import Labels, load
from mmvtext_plugins.report.inputs import find_result, misfit_notes, output_path, spot_details_of
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import Owner


@dataclass
class Rendered:
    """What :func:`render` wrote.

    Attributes:
        path: The video.
        frames: Its number of frames.
        notes: Warnings of damage to the video, and of a result that does not fit it.
    """

    path: Path
    frames: int
    notes: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.notes, f"{self.path}: {self.frames:,} frames"])


def render(
    video: PathLike,
    result: Labels,
    out: PathLike,
    *,
    encoding: str | None = None,
    force: bool = False,
) -> Rendered:
    """Write a video with its boxes and labels drawn in, as H.264 with its own timing and sound.

    Args:
        video: A video, or a folder of frames.
        result: Its result or truth, or a folder or zip that holds it.
        out: The mp4 to write.
        encoding: The encoding of the result, if it is not UTF-8.
        force: Also replace a file that ``render`` did not write, or that was changed since.

    Returns:
        The file, its number of frames, and any warnings.
    """
    with needs_extra("video"):
        from mmvtext_plugins.report.drawing import draw_rows
        from mmvtext_plugins.report.playback import stored_size
        from mmvtext_plugins.video.picture import Picture
        from mmvtext_plugins.video.stream import VideoStream
        from mmvtext_plugins.video.writer import transcode

    video, path = Path(video), output_path(out, ".mp4")
    owner = Owner("render", force)
    found = find_result(video, result, path, owner, encoding)
    boxes = load(found)
    stream, frames = VideoStream(video), 0

    def paint(picture: Picture) -> np.ndarray:
        nonlocal frames
        frames = picture.number + 1
        rows = boxes[boxes.rows_of(picture.number)]
        if not len(rows):
            return picture.color
        return draw_rows(picture.color, rows.replace(quad=rows.quad / stream.scale))

    with owner.writing(path) as partial:
        transcode(stream, partial, paint)
    notes = misfit_notes(video, frames, stored_size(stream), boxes, spot_details_of(found))
    return Rendered(path, frames, [stream.problem, *notes] if stream.problem else notes)

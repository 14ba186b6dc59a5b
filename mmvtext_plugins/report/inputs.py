"""Checking what the commands are given: an output, a video, and the boxes that belong to it."""

from __future__ import annotations

import os
from pathlib import Path

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.labels import unreadable_rows
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.evaluation.conventions import is_normalised
from mmvtext_plugins.evaluation.evaluate import Labels, Video, describe, find_videos
from mmvtext_plugins.formats import spot_details
from mmvtext_plugins.formats.catalog import LabelFile
from mmvtext_plugins.formats.naming import pair_by_name, scenario_of
from mmvtext_plugins.formats.sources import decode
from mmvtext_plugins.formats.spot_details import SpotDetails
from mmvtext_plugins.runtime.files import PathLike, refuse_folder, unicode_name
from mmvtext_plugins.runtime.ownership import Owner

# A result may be off by this much and still fit: decoders differ in a video's last frames, and a
# few boxes slide out of the picture.
_SPARE_FRAMES, _SPARE_SHARE = 2, 0.02


def output_path(out: PathLike, *suffixes: str) -> Path:
    """Check that ``out`` can name a file with one of the suffixes, before the long work starts."""
    path = Path(out)
    refuse_folder(path)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the output's name must end in {' or '.join(suffixes)}")
    return path


def stem_of(video: Path) -> str:
    """A video's name: that of its file without the suffix, or that of its folder of frames."""
    return Path(os.path.abspath(video)).name if video.is_dir() else video.stem


def find_result(
    video: Path, result: Labels, out: Path, owner: Owner, encoding: str | None
) -> Video:
    """Find the only video in ``result``, or the one named after ``video``, and claim ``out``."""
    if not video.exists():
        raise InputError(f"{video}: no such file or folder")
    found, stem = find_videos(result, encoding), stem_of(video)
    is_folder = isinstance(result, (str, os.PathLike)) and os.path.isdir(result)
    if len(found) > 1 or is_folder:
        wanted = TextTable.of(name=stem, scenario=scenario_of(stem, video.parent.name, ""))
        named = [found[index] for index in pair_by_name([wanted], found).results_of[0]]
        if not named:
            raise InputError(
                f"no result is named after {video}: the results have names such as "
                f"{found[0].name!r} ({describe(found[0])})"
            )
        if len(named) > 1:
            first, second = map(describe, named[:2])
            raise InputError(f"{first} and {second} are both results for {video}; name one")
        found = named
    owner.claim([out], [video, *(found[0].paths if isinstance(found[0], LabelFile) else ())])
    return found[0]


def spot_details_of(result: Video) -> SpotDetails | None:
    """The frame size and the cues of a result, if ``spot`` wrote them into its file."""
    if not isinstance(result, LabelFile) or result.already_read or result.source.suffix != ".json":
        return None
    return spot_details.read(decode(result.source.read(), result.encoding))


def misfit_notes(
    video: Path, frames: int, size: tuple[int, int], boxes: TextTable, details: SpotDetails | None
) -> list[str]:
    """Warn of a result that does not fit the video's length or size. It is shown all the same.

    Args:
        video: The video's path.
        frames: Its number of frames.
        size: The width and height of its upright, stored frames.
        boxes: The result.
        details: What ``spot`` recorded with the result, if anything.

    Returns:
        A sentence or two for each misfit.
    """
    misfits = _length_misfit(frames, boxes), _size_misfit(size, boxes, details)
    return [f"{unicode_name(video.name)} {misfit}" for misfit in misfits if misfit]


def _length_misfit(frames: int, boxes: TextTable) -> str | None:
    late, listed = int((boxes.frame >= frames).sum()), boxes.labelled_frames
    if late:
        return (
            f"has {frames:,} frames, but the boxes run to frame {boxes.frame[-1] + 1:,}, so "
            f"{late:,} are not shown. Are they this video's?"
        )
    if len(listed) < 2:
        return None
    beyond = listed[-1] + 1 - frames
    # Only a result that lists every frame says where it stopped looking.
    lists_all = len(listed) == listed[-1] + 1 - listed[0] and (not listed[0] or boxes.role.values)
    if abs(beyond) > max(_SPARE_FRAMES, _SPARE_SHARE * frames) and (beyond > 0 or lists_all):
        return (
            f"has {frames:,} frames, but the result covers frames {listed[0] + 1:,} to "
            f"{listed[-1] + 1:,}. Is it of another video, another frame rate or only a part?"
        )
    return None


def _size_misfit(
    size: tuple[int, int], boxes: TextTable, details: SpotDetails | None
) -> str | None:
    opening = "is {} x {} pixels, but".format(*size)
    if details and details.frame_size != size:
        made_on = "{} x {}".format(*details.frame_size)
        return f"{opening} the result was made on {made_on}, so its boxes are out of place"
    if is_normalised(boxes):
        return f"{opening} the coordinates are normalised to 0..1, and must be pixels"
    # A truth may keep the box of text that has left the picture, marked as unreadable.
    centres = boxes.quad[~unreadable_rows(boxes)].mean(axis=1)
    outside = int(((centres < 0) | (centres > size)).any(axis=1).sum())
    if outside > _SPARE_SHARE * len(boxes):
        return (
            f"{opening} {outside:,} of the {len(boxes):,} boxes lie outside the picture. Was the "
            "result made on another size?"
        )
    return None

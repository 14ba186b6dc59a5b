"""Checking results and packing them as each benchmark's script or server demands."""

from __future__ import annotations

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.labels import frame_text
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.evaluation.conventions import (
    FrameFit,
    check_frame_numbers,
    check_pixels,
    frame_offset_notes,
)
from mmvtext_plugins.evaluation.evaluate import (
    Labels,
    Video,
    describe,
    find_videos,
    label_paths,
    load,
    pair_videos,
)
from mmvtext_plugins.evaluation.protocols import BOVTEXT, RRC, listed_text
from mmvtext_plugins.formats import bovtext, icdar, mmvtext
from mmvtext_plugins.formats.naming import icdar_number, without_class
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import Owner
from mmvtext_plugins.runtime.parallel import progress


@dataclass
class Submission:
    """What :func:`submit` wrote.

    Attributes:
        path: The zip.
        files: The names of the files in it.
        notes: Sentences on what was left out.
    """

    path: Path
    files: list[str]
    notes: list[str]


def _class_of(table: TextTable) -> str:
    if not table.scenario:
        raise InputError(
            "the result's name needs the video's class, and neither its folder nor its name "
            "gives one; name the annotations with --gt"
        )
    return table.scenario


def _in_whole_pixels(table: TextTable) -> TextTable:
    return table.replace(quad=table.quad.round())


def _pack_mmvtext(table: TextTable) -> dict[str, bytes]:
    name = f"{_class_of(table)}_{without_class(table.name, table.scenario)}"
    return {f"{name}.json": mmvtext.write_result(_in_whole_pixels(table))}


def _pack_bovtext(table: TextTable) -> dict[str, bytes]:
    repeats = without_class(table.name, _class_of(table)) != table.name
    name = f"{table.scenario}_" * (1 + repeats) + without_class(table.name, table.scenario)
    return {f"{name}.json": bovtext.write(table)}


def _pack_xml(table: TextTable, stem: str) -> dict[str, bytes]:
    files = {f"{stem}.xml": icdar.write(_in_whole_pixels(table), icdar.SUBMISSION)}
    if table.text.present.any() or not len(table):
        files[f"{stem}.txt"] = icdar.write_track_texts(table.replace(track_text=listed_text(table)))
    return files


def _competition_name(table: TextTable) -> str:
    name = without_class(table.name, table.scenario)
    if icdar_number(name) is None:
        raise InputError(f"the server knows videos by names such as Video_11_4_1, not {name!r}")
    return "Video_" + name[len("video") :].replace("-", "_").strip("_ ")


PACKERS: dict[str, Callable[[TextTable], dict[str, bytes]]] = {
    "mmvtext": _pack_mmvtext,
    "bovtext": _pack_bovtext,
    "icdar": lambda table: _pack_xml(table, f"res_video_{icdar_number(_competition_name(table))}"),
    "dstext": lambda table: _pack_xml(table, f"res_{_competition_name(table)}"),
}


def check_benchmark(benchmark: str) -> None:
    """Raise an InputError unless results can be packed for ``benchmark``."""
    if benchmark not in PACKERS:
        raise InputError(f"the benchmark is one of {', '.join(PACKERS)}, not {benchmark!r}")


def submit(
    result: Labels,
    out: PathLike,
    benchmark: str,
    *,
    truth: Labels | None = None,
    encoding: str | None = None,
    force: bool = False,
) -> Submission:
    """Check results and pack them into a flat zip, as a benchmark demands.

    Args:
        result: A file, a folder, a zip, or tables in memory.
        out: The zip to write.
        benchmark: ``mmvtext``, ``bovtext``, ``icdar`` or ``dstext``.
        truth: Gives the names, has a video with no result packed as empty, and lets the frame
            numbers be checked.
        encoding: As for :func:`evaluate`.
        force: Replace ``out`` even if ``submit`` did not write it, or it was changed since.

    Returns:
        The zip's path, the names in it, and notes on what was left out.
    """
    check_benchmark(benchmark)
    if Path(out).suffix.lower() != ".zip":
        raise InputError(f"{out}: a submission is a zip file; give a name that ends in .zip")
    notes = []
    videos: list[tuple[Video, Video | None]]
    if truth is None:
        videos = [(video, video) for video in find_videos(result, encoding)]
    else:
        paired = pair_videos(truth, result, encoding)
        videos = paired.videos
        if paired.missing:
            notes.append(f"no result, so packed as empty: {', '.join(paired.missing)}")
        if paired.unmatched:
            notes.append(f"for no known video, so left out: {', '.join(paired.unmatched)}")
    owner = Owner("submit", force)
    owner.claim([out], label_paths(videos))

    video_of: dict[str, str] = {}
    fits: list[tuple[str, FrameFit]] = []
    with owner.writing(out) as partial, zipfile.ZipFile(
        partial, "w", zipfile.ZIP_DEFLATED
    ) as archive:
        for named, video in progress(videos, "packing", len(videos), "video"):
            table = load(video).replace(name=named.name, scenario=named.scenario)
            if truth is not None and video:
                fits.append((describe(video), FrameFit.of(load(named), table)))
            with located(describe(named if video is None else video)):
                valid = _valid_rows(table, benchmark)
                if len(valid) < len(table):
                    dropped = len(table) - len(valid)
                    notes.append(
                        f"{named.name}: dropped {dropped} boxes that repeat an id in a frame"
                    )
                for name, content in PACKERS[benchmark](valid).items():
                    if name in video_of:
                        raise InputError(
                            f"would be packed as {name}, and so would {video_of[name]}"
                        )
                    video_of[name] = named.name
                    archive.writestr(name, content)
        check_frame_numbers(fits)
    notes += frame_offset_notes(dict(fits))
    return Submission(Path(out), list(video_of), notes)


def _valid_rows(table: TextTable, benchmark: str) -> TextTable:
    check_pixels(table)
    if (table.track == NO_TRACK).any():
        frame = table.frame[table.track == NO_TRACK][0] + 1
        raise InputError(f"frame {frame}: a box has no id; `mmvtext track` links detections")
    track = table.track_index()
    table = table.replace(text=frame_text(table))
    if not ((table.track >= 0) & (table.track <= np.iinfo(np.int32).max)).all():
        table = table.replace(track=track + 1)
    protocol = RRC if benchmark in ("icdar", "dstext") else BOVTEXT
    return table[protocol.one_box_an_id(table.frame, track, np.ones(len(table), bool))]

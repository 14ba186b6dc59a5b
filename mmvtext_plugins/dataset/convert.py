"""Writing labels or results in another format, and saying what that format cannot hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.files import PathLike, refuse_overwriting, write_atomically
from mmvtext_plugins.core.interpolation import interpolate as interpolate_table
from mmvtext_plugins.core.keyframes import with_keyframes
from mmvtext_plugins.core.parallel import map_videos, progress
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TEXT_COLUMNS, TextTable
from mmvtext_plugins.dataset.pixels import frame_size, line_images
from mmvtext_plugins.formats import bovtext, coco_video, cvat, exports, icdar, mmvtext
from mmvtext_plugins.formats.catalog import LabelFile, find_label_files, require_label_files

# For each format of one file a video: its suffix and its writer.
_WRITERS: dict[str, tuple[str, Callable[[TextTable], bytes]]] = {
    "mmvtext": (".json", mmvtext.write),
    "bovtext": (".json", bovtext.write),
    "icdar": (".xml", icdar.write),
    "dstext": (".xml", partial(icdar.write, attribute_of=icdar.DSTEXT)),
    "cvat": (".xml", cvat.write),
    "mot": (".txt", exports.write_mot),
}
_FILE_OF_ALL_VIDEOS = {
    "coco-video": "coco_video.json",
    "mmocr-det": "textdet.json",
    "mmocr-rec": "textrecog.json",
}
FORMATS = (*_WRITERS, *_FILE_OF_ALL_VIDEOS)

_NEVER_HELD = {
    "mot": ["text", "tags", "corners other than of upright boxes"],
    "mmocr-det": ["track ids", "tags"],
    "mmocr-rec": ["track ids", "tags", "unreadable boxes"],
}
_MEANING = {
    "quad": "exact corners",
    "track": "track ids as they are",
    "score": "scores",
    "keyframe": "keyframes",
    "text": "text as it is",
    "track_text": "track text",
    "category": "categories",
    "language": "languages",
    "quality": "quality",
}


@dataclass
class Converted:
    """``lost`` names what the input has and the files do not."""

    files: list[Path]
    lost: list[str] = field(default_factory=list)


def convert(
    source: PathLike,
    destination: PathLike,
    to: str,
    *,
    keyframes: bool = False,
    encoding: str | None = None,
    workers: int | None = None,
) -> Converted:
    """Write each video of ``source`` into the folder ``destination``, under its own name.

    Args:
        keyframes: For ``cvat``, write only the boxes that interpolation cannot give back.
    """
    if to not in FORMATS:
        raise InputError(f"the format is one of {', '.join(FORMATS)}, not {to!r}")
    if keyframes and to != "cvat":
        raise InputError("only cvat can hold a track as its keyframes")
    files = require_label_files(source, encoding)
    return _write_all(
        files, Path(source), Path(destination), to, with_keyframes if keyframes else None, workers
    )


def interpolate(
    source: PathLike,
    destination: PathLike,
    *,
    encoding: str | None = None,
    workers: int | None = None,
) -> Converted:
    """Labels for every frame from labels for keyframes, in the same format."""
    files = require_label_files(source, encoding)
    kind, table = next(
        (read for read in (file.read_with_format() for file in files) if len(read[1])),
        ("bovtext", TextTable.of()),
    )
    if kind == "icdar" and table.category.values:
        kind = "dstext"
    if kind not in FORMATS:
        raise InputError(
            f"{source}: {kind} is read but not written; convert it to another format first"
        )
    return _write_all(files, Path(source), Path(destination), kind, interpolate_table, workers)


def _write_all(
    files: Sequence[LabelFile],
    source: Path,
    folder: Path,
    to: str,
    change: Callable[[TextTable], TextTable] | None,
    workers: int | None,
) -> Converted:
    inputs = [path for file in files for path in file.paths]
    if to in _FILE_OF_ALL_VIDEOS:
        target = folder / _FILE_OF_ALL_VIDEOS[to]
        refuse_overwriting([target], inputs)
        return _write_one_file(files, source, target, to, change)
    targets = [_target(folder, file, _WRITERS[to][0]) for file in files]
    lists = [target.with_suffix(".txt") for target in targets if target.suffix == ".xml"]
    refuse_overwriting([*targets, *lists], inputs)
    lost = map_videos(
        partial(_write_video, to, change), list(zip(files, targets)), "converting", workers
    )
    return Converted(
        targets, sorted({*_NEVER_HELD.get(to, ()), *(what for video in lost for what in video)})
    )


def _target(folder: Path, file: LabelFile, suffix: str) -> Path:
    """In the same subfolder as the input, which is where a scenario is kept."""
    if (
        Path(file.name).name != file.name
        or file.name.startswith(".")
        or Path(file.scenario).name != file.scenario
        or file.scenario == ".."
    ):
        raise InputError(
            f"{file.source}: the video {file.name!r} cannot be given a file of its name"
        )
    if file.already_read:
        folder /= file.scenario
    elif not file.frame_files:
        folder /= file.source.relative.parent
    return folder / f"{file.name}{suffix}"


def _write_video(
    to: str, change: Callable[[TextTable], TextTable] | None, job: tuple[LabelFile, Path]
) -> set[str]:
    file, target = job
    table = file.read()
    with located(file.source):
        table = change(table) if change else table
    sparse = change is with_keyframes
    write_atomically(
        target, cvat.write(table, only_keyframes=True) if sparse else _WRITERS[to][1](table)
    )
    # An earlier list would be read as this file's, so it is rewritten even with nothing to say.
    if to in ("icdar", "dstext") and (
        table.track_text.values or target.with_suffix(".txt").exists()
    ):
        write_atomically(target.with_suffix(".txt"), icdar.write_track_texts(table))
    if to in _NEVER_HELD:
        return set()
    lost = set(_differences(table, find_label_files(target)[0].read()))
    return lost - {"keyframes"} if change is interpolate_table else lost


def _write_one_file(
    files: Sequence[LabelFile],
    source: Path,
    target: Path,
    to: str,
    change: Callable[[TextTable], TextTable] | None,
) -> Converted:
    lost = set(_NEVER_HELD.get(to, ()))

    def tables() -> Iterator[tuple[LabelFile, TextTable]]:
        for file in progress(files, "converting", len(files), "video"):
            table = file.read()
            if not table.keyframe.all():
                lost.add(_MEANING["keyframe"])
            yield file, change(table) if change else table

    def sized() -> Iterator[tuple[TextTable, tuple[int, int]]]:
        for file, table in tables():
            size = frame_size(source, file)
            if size is None:
                lost.add("true frame sizes, since the videos are not beside the labels")
            yield (
                table,
                size or tuple(np.ceil(table.quad.max((0, 1), initial=1)).astype(int).tolist()),
            )

    if to == "coco-video":
        content = coco_video.write(sized())
    elif to == "mmocr-det":
        content = exports.write_mmocr(
            "textdet", (frame for video in sized() for frame in exports.mmocr_frames(*video))
        )
    else:
        lines = (
            line
            for file, table in tables()
            for line in line_images(source, file, table, target.parent)
        )
        content = exports.write_mmocr("textrecog", lines)
    write_atomically(target, content)
    return Converted([target], sorted(lost))


def _differences(table: TextTable, copy: TextTable) -> Iterator[str]:
    """Found by reading the written file back, so that no format's limits are listed twice."""
    if not np.array_equal(table.labelled_frames, copy.labelled_frames):
        yield "which frames are labelled"
    if len(table) != len(copy):
        yield "every box"
        return
    for column, meaning in _MEANING.items():
        ours, theirs = getattr(table, column), getattr(copy, column)
        if column in TEXT_COLUMNS:
            ours, theirs = np.split(Strings.concatenate([ours, theirs]).codes, 2)
            same = (ours == theirs) | (ours < 0)
        else:
            same = (ours == theirs) | (ours != ours)
        if not same.all():
            yield meaning

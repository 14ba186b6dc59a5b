"""Converting labels or results to another format, and reporting what that format cannot hold."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Sequence, Tuple

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.interpolation import interpolate as interpolate_table
from mmvtext_plugins.core.keyframes import with_fewest_keyframes
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TEXT_COLUMNS, TextTable
from mmvtext_plugins.dataset.pixels import claim_line_images, frame_size, save_line_images
from mmvtext_plugins.formats import bovtext, coco_video, cvat, exports, icdar, mmvtext
from mmvtext_plugins.formats.catalog import (
    LabelFile,
    find_label_files,
    paths_of,
)
from mmvtext_plugins.formats.layout import MediaFinder, by_split, find_inputs, media_finder_for
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike, unicode_name
from mmvtext_plugins.runtime.ownership import Owner
from mmvtext_plugins.runtime.parallel import map_videos, progress

# Reads a video, and gives the format to write it in with the table to write.
_Prepare = Callable[[LabelFile], Tuple[str, TextTable]]

# The suffix and the writer of each format that has one file per video.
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
_CVAT_KEYFRAMES = "cvat keyframes"
_WITH_TRACK_LIST = ("icdar", "dstext")

_ALWAYS_LOST = {
    "mot": ["text", "tags", "corners other than of upright boxes"],
    "mmocr-det": ["track ids", "tags"],
    "mmocr-rec": ["track ids", "tags", "unreadable boxes"],
}
_COLUMN_DESCRIPTIONS = {
    "quad": "exact corners",
    "track": "track ids as they are",
    "score": "scores",
    "keyframe": "keyframes",
    "text": "text as it is",
    "track_text": "track text",
    "category": "categories",
    "language": "languages",
    "quality": "quality",
    "role": "roles",
}


class _Job(NamedTuple):
    """One video to write. ICDAR's formats also have a text file of track transcriptions."""

    file: LabelFile
    target: Path
    has_track_list: bool

    @property
    def track_list(self) -> Path:
        return self.target.with_suffix(".txt")

    @property
    def outputs(self) -> list[Path]:
        return [self.target, self.track_list] if self.has_track_list else [self.target]


@dataclass
class Converted:
    """The outcome of :func:`convert` or :func:`interpolate`.

    Attributes:
        files: The label files that were written.
        lost: A description of each kind of information that the input has and these files do not.
    """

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
    force: bool = False,
) -> Converted:
    """Convert labels or results to another format. Each video keeps its name and subfolder.

    Args:
        source: A file, a folder or a zip, in any format that :func:`read_labels` reads.
        destination: The folder to write into.
        to: The format: ``mmvtext``, ``bovtext``, ``icdar``, ``dstext``, ``cvat`` or ``mot``, which
            have one file per video, or ``coco-video``, ``mmocr-det`` or ``mmocr-rec``, which have
            one file for all videos.
        keyframes: For ``cvat`` only: leave out the boxes that CVAT can interpolate.
        encoding: The encoding of the input files, if it is not UTF-8.
        workers: The greatest number of processes to use.
        force: Also replace files that ``convert`` did not write, or that were changed since.

    Returns:
        The files that were written, and what the format could not hold.
    """
    if to not in FORMATS:
        raise InputError(f"the format is one of {', '.join(FORMATS)}, not {to!r}")
    if keyframes and to != "cvat":
        raise InputError("only cvat can hold a track as its keyframes")
    owner, folder = Owner("convert", force), Path(destination)
    files = find_inputs(source, folder, owner, encoding)
    if to in _FILE_OF_ALL_VIDEOS:
        return _write_one_file(owner, files, Path(source), folder, to, LabelFile.read)
    jobs = [
        _Job(file, _target(folder, file, _WRITERS[to][0]), to in _WITH_TRACK_LIST) for file in files
    ]
    return _write_each(owner, _read_keyframes if keyframes else partial(_read, to), jobs, workers)


def interpolate(
    source: PathLike,
    destination: PathLike,
    *,
    encoding: str | None = None,
    workers: int | None = None,
    force: bool = False,
) -> Converted:
    """Interpolate keyframe labels to every frame. Each file keeps its format.

    Args:
        source: A file, a folder or a zip of labels that list only some frames.
        destination: The folder to write into.
        encoding: The encoding of the input files, if it is not UTF-8.
        workers: The greatest number of processes to use.
        force: Also replace files that ``interpolate`` did not write, or that were changed since.

    Returns:
        The files that were written, and what their format could not hold.
    """
    owner, folder = Owner("interpolate", force), Path(destination)
    files = find_inputs(source, folder, owner, encoding)
    if all(file.already_read and file.already_read[0] == "coco-video" for file in files):
        done = _write_one_file(
            owner,
            files,
            Path(source),
            folder,
            "coco-video",
            lambda file: _read_interpolated(file)[1],
        )
    else:
        jobs = [
            _Job(file, _target(folder, file, file.source.suffix), _is_icdar(file)) for file in files
        ]
        done = _write_each(owner, _read_to_write_back, jobs, workers)
    # The input could not tell keyframes from other boxes either.
    return Converted(
        done.files, [what for what in done.lost if what != _COLUMN_DESCRIPTIONS["keyframe"]]
    )


def _is_icdar(file: LabelFile) -> bool:
    return file.source.suffix == ".xml" and "<annotations" not in file.source.opening(file.encoding)


def _write_each(
    owner: Owner, prepare: _Prepare, jobs: Sequence[_Job], workers: int | None
) -> Converted:
    job_of = {path: job for job in jobs for path in job.outputs}

    def content_of(path: Path) -> bytes:
        return _contents(job_of[path], *prepare(job_of[path].file))[path]

    owner.claim(job_of, paths_of(job.file for job in jobs), content_of)
    lost = map_videos(partial(_write_video, owner, prepare), jobs, "converting", workers)
    return Converted([job.target for job in jobs], sorted(set().union(*lost)))


def _target(folder: Path, file: LabelFile, suffix: str) -> Path:
    """Return a video's output path. It keeps the input's subfolder, which names the scenario."""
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


def _read(to: str, file: LabelFile) -> tuple[str, TextTable]:
    return to, file.read()


def _read_keyframes(file: LabelFile) -> tuple[str, TextTable]:
    return _CVAT_KEYFRAMES, with_fewest_keyframes(file.read())


def _read_to_write_back(file: LabelFile) -> tuple[str, TextTable]:
    kind, table = _read_interpolated(file)
    if kind not in _WRITERS:
        raise InputError(f"{file.source}: cannot be written back as {kind}; convert it first")
    return "dstext" if kind == "icdar" and table.category.values else kind, table


def _read_interpolated(file: LabelFile) -> tuple[str, TextTable]:
    kind, table = file.read_with_format()
    with located(file.source):
        return kind, interpolate_table(table)


def _with_unicode_names(table: TextTable) -> TextTable:
    return table.replace(name=unicode_name(table.name), scenario=unicode_name(table.scenario))


def _contents(job: _Job, to: str, table: TextTable) -> dict[Path, bytes]:
    table = _with_unicode_names(table)
    write = partial(cvat.write, only_keyframes=True) if to == _CVAT_KEYFRAMES else _WRITERS[to][1]
    contents = {job.target: write(table)}
    # An earlier list would be read as this file's, so it is rewritten even if it becomes empty.
    if job.has_track_list and (table.track_text.values or job.track_list.exists()):
        contents[job.track_list] = icdar.write_track_texts(table)
    return contents


def _write_video(owner: Owner, prepare: _Prepare, job: _Job) -> set[str]:
    """Write one video's files, and return what they do not hold."""
    to, table = prepare(job.file)
    for path, content in _contents(job, to, table).items():
        owner.write(path, content)
    return set(_ALWAYS_LOST.get(to) or _differences(table, job.target))


def _write_one_file(
    owner: Owner,
    files: Sequence[LabelFile],
    source: Path,
    folder: Path,
    to: str,
    read: Callable[[LabelFile], TextTable],
) -> Converted:
    """Write all the videos into one file, as COCO-video and MMOCR's formats do."""
    target, lost = folder / _FILE_OF_ALL_VIDEOS[to], set(_ALWAYS_LOST.get(to, ()))
    owner.claim([target], paths_of(files))
    finder = media_finder_for(source)
    if len(by_split(files)) > 1:
        lost.add("which split a video is in, so convert each split on its own")

    def tables() -> Iterator[tuple[LabelFile, TextTable]]:
        for file in progress(files, "converting", len(files), "video"):
            table = read(file)
            if not table.keyframe.all():
                lost.add(_COLUMN_DESCRIPTIONS["keyframe"])
            if unicode_name(place := f"{table.scenario}/{table.name}") != place:
                lost.add("file names as they are, since these are not UTF-8")
            yield file, _with_unicode_names(table)

    # One video that cannot be decoded, as BOVText has, must not cost a whole split its file.
    def sized() -> Iterator[tuple[TextTable, tuple[int, int]]]:
        for file, table in tables():
            size = tuple(np.ceil(table.quad.max((0, 1), initial=1)).astype(int).tolist())
            pixels = finder.find(file)
            if pixels is None:
                lost.add("true frame sizes, since the videos are not beside the labels")
            else:
                try:
                    size = frame_size(pixels)
                except InputError as error:
                    lost.add(f"a true frame size ({error})")
            yield table, size

    def lines() -> Iterator[dict[str, Any]]:
        with needs_extra("video"):  # a lack of it is no fault of one video
            import mmvtext_plugins.video.crops  # noqa: F401
        pixels = {file: finder.require(file) for file in files}
        if (folder / "lines").exists():
            for file, table in tables():
                claim_line_images(pixels[file], file, table, folder, owner.force)
        for file, table in tables():
            try:
                yield from save_line_images(pixels[file], table, folder, owner.force)
            except InputError as error:
                lost.add(f"all of a video's lines ({error})")

    if to == "coco-video":
        content = coco_video.write(sized())
    elif to == "mmocr-det":
        videos = (
            exports.mmocr_frames(table, size, _photo_path(file, finder))
            for file, (table, size) in zip(files, sized())
        )
        content = exports.write_mmocr("textdet", chain.from_iterable(videos))
    else:
        content = exports.write_mmocr("textrecog", lines())
    owner.write(target, content)
    return Converted([target], sorted(lost))


def _photo_path(file: LabelFile, finder: MediaFinder) -> str | None:
    """Return a photograph's path from the root of its dataset, or None for a video."""
    photo = finder.find(file) if file.photo else None
    return unicode_name(Path(os.path.relpath(photo, finder.root)).as_posix()) if photo else None


def _differences(table: TextTable, written: Path) -> Iterator[str]:
    """Yield what was lost when ``table`` was written.

    The file is read back and compared, so that no format's limits need to be listed again here.
    """
    copy = find_label_files(written)[0].read()
    if not np.array_equal(table.labelled_frames, copy.labelled_frames):
        yield "which frames are labelled"
    if len(table) != len(copy):
        yield "every box"
        return
    if (table.track != copy.track).any() and (np.sort(table.track) == np.sort(copy.track)).all():
        # A frame's interpolated boxes come back after its drawn ones.
        table, copy = (rows[np.lexsort((rows.track, rows.frame))] for rows in (table, copy))
    for column, meaning in _COLUMN_DESCRIPTIONS.items():
        ours, theirs = getattr(table, column), getattr(copy, column)
        if column in TEXT_COLUMNS:
            ours, theirs = np.split(Strings.concatenate([ours, theirs]).codes, 2)
            same = (ours == theirs) | (ours < 0)
        else:
            same = (ours == theirs) | (ours != ours)
        if not same.all():
            yield meaning

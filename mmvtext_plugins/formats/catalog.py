"""Finding the videos' label files in a file, folder or zip, and reading them in any format."""

from __future__ import annotations

import logging
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Callable, Iterable, Iterator

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats import (
    bovtext,
    coco_video,
    cvat,
    icdar,
    icdar_photos,
    mmocr_frames,
    mmocr_photos,
    mmvtext,
    roadtext,
    yvt,
)
from mmvtext_plugins.formats.fields import TrackIds, check_limits, with_small_ids
from mmvtext_plugins.formats.naming import scenario_of, video_name
from mmvtext_plugins.formats.sources import Source, check_name, decode, list_sources
from mmvtext_plugins.formats.subtitles import SUBTITLE_SUFFIXES
from mmvtext_plugins.formats.xml_events import decode_xml, root_of
from mmvtext_plugins.runtime.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, PathLike, write_atomically

_CVAT_DOWNLOAD = re.compile("cvat[ _]for[ _]video", re.IGNORECASE)
_FIRST_BOX = re.compile(r"\[\s*([\[{])")
_MULTI_VIDEO_FORMATS = {"coco-video": coco_video, "roadtext": roadtext}


class NoLabelsError(InputError):
    """The error for a path that holds no labels, as opposed to labels that cannot be read."""


@dataclass(frozen=True)
class LabelFile:
    """A handle to one video's ground truth or result. A photograph is a video of one frame.

    Attributes:
        name: The video's name.
        scenario: The video's class, such as ``Cls1_Drama``, or ``""``.
        source: The file that holds the labels.
        track_texts: ICDAR's text file of track transcriptions, if there is one.
        encoding: The encoding of the files, if it is not UTF-8.
        frame_files: All the files, for a format that has one file per frame.
        already_read: The format's name and the table, if the file had to be parsed to find its
            videos. Otherwise the file is not parsed until :meth:`read`.
        photo: For a photograph, the name or path of its image, as the labels give it.
    """

    name: str
    scenario: str
    source: Source
    track_texts: Source | None = None
    encoding: str | None = None
    frame_files: tuple[Source, ...] = ()
    already_read: tuple[str, TextTable] | None = field(default=None, compare=False, repr=False)
    photo: str | None = None

    @property
    def paths(self) -> list[Path]:
        """The files on disk that hold these labels."""
        return [
            source.path for source in (self.source, self.track_texts, *self.frame_files) if source
        ]

    def read(self) -> TextTable:
        """Read the labels, check them against the limits, and return them as a table."""
        return self.read_with_format()[1]

    def read_with_format(self) -> tuple[str, TextTable]:
        """Read the labels as :meth:`read` does, and return the format's name and the table."""
        ids = TrackIds()
        with _ignore_overflow():
            if self.frame_files:
                kind, table = "mmocr", mmocr_frames.read(self.frame_files, self.encoding)
            else:
                with located(self.source):
                    kind, table = self.already_read or self._parse(ids)
        if self.track_texts and kind == "icdar":
            with located(self.track_texts):
                texts = icdar.read_track_texts(decode(self.track_texts.read(), self.encoding), ids)
            # The empty value marks a list that exists, even if it names none of these tracks.
            listed = Strings.of([*map(texts.get, table.track.tolist()), ""])
            table = table.replace(track_text=listed[np.arange(len(table))])
        with located(self.source):
            check_limits(table)
        return kind, with_small_ids(table).replace(name=self.name, scenario=self.scenario)

    def _parse(self, ids: TrackIds) -> tuple[str, TextTable]:
        if self.photo:
            return "icdar-photo", icdar_photos.read(decode(self.source.read(), self.encoding))
        return _parse(self.source, self.encoding, ids)


def _ignore_overflow() -> np.errstate:
    """Silence NumPy's overflow warnings. Such a number is refused afterwards, with its frame."""
    return np.errstate(over="ignore", invalid="ignore")


def paths_of(files: Iterable[LabelFile]) -> set[Path]:
    """Return the paths on disk of all the label ``files``."""
    return {path for file in files for path in file.paths}


def _parse(source: Source, encoding: str | None, ids: TrackIds) -> tuple[str, TextTable]:
    if source.suffix == ".xml":
        text = decode_xml(source.read(), encoding)
        if root_of(text) != "annotations":
            return "icdar", icdar.read(text, ids)
        tasks = _read_cvat(source, text)
        if len(tasks) > 1:
            raise InputError("holds several tasks, but does not start as a project's export does")
        return "cvat", tasks[0].table
    text = decode(source.read(), encoding)
    if source.suffix == ".txt":
        return "yvt", yvt.read(text, ids)
    first_box = _FIRST_BOX.search(text)
    return (
        ("mmvtext", mmvtext.read(text))
        if first_box and first_box[1] == "["
        else ("bovtext", bovtext.read(text))
    )


def _read_cvat(source: Source, text: str) -> list[cvat.Task]:
    tasks = cvat.read(text)
    left_out: Counter[str] = sum((task.left_out for task in tasks), Counter())
    if left_out:
        reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
        logging.getLogger(__name__).warning(
            "%s: left out tracks that are not boxes around text: %s", source, reasons
        )
    return tasks


def find_label_files(
    path: PathLike, encoding: str | None = None, skip: Callable[[Path], bool] | None = None
) -> list[LabelFile]:
    """Find the labels of each video in a file, folder or zip.

    If several scenarios use the same video name, each gets its scenario as a prefix.

    Args:
        path: The file, folder or zip.
        encoding: The encoding of the files, if it is not UTF-8.
        skip: Returns true for a file that is to be left out.

    Returns:
        One handle for each video. The list is empty if there are none.
    """
    path = Path(path)
    sources = [source for source in list_sources(path) if not (skip and skip(source.path))]
    folder = path.absolute().stem if path.is_file() else path.absolute().name
    if path.is_file() and path.suffix.lower() != ".zip":
        if sources[0].suffix in SUBTITLE_SUFFIXES:
            raise NoLabelsError(
                f"{path}: holds subtitles, where boxes are needed. Only `eval` reads subtitles, "
                "and only if the truth is subtitles too"
            )
        if sources[0].suffix not in (".json", ".xml", ".txt"):
            raise NoLabelsError(f"{path}: expected a .json, .xml, .txt or .zip file, or a folder")
        folder = path.absolute().parent.name
        beside = [
            path.with_suffix(suffix) for suffix in (".txt", ".TXT") if sources[0].suffix == ".xml"
        ]
        sources += [Source.of(file) for file in beside if file.is_file()]
    found = _videos_among(sources, path, folder, encoding)
    archives = [source for source in sources if source.suffix == ".zip"]
    if not found and path.is_dir():
        if len(archives) == 1:
            return find_label_files(archives[0].path, encoding)
        members = [member for archive in archives for member in _members_of(archive)]
        found = _videos_among(members, path, folder, encoding)
    return _with_distinct_names(found)


def _members_of(archive: Source) -> Iterator[Source]:
    """List one of several zips as a folder of its name, or CVAT's zip as a file of its name."""
    for member in list_sources(archive.path):
        if str(member.relative) == "annotations.xml":
            yield replace(member, relative=archive.relative.with_suffix(".xml"))
        else:
            yield replace(member, relative=archive.relative.with_suffix("") / member.relative)


def _videos_among(
    sources: list[Source], root: Path, folder: str, encoding: str | None
) -> list[LabelFile]:
    by_place = {str(source.relative).lower(): source for source in sources}
    found = _videos_in_frame_files(sources, root, encoding)
    found += _photos_in_text_files(sources, folder, encoding)
    taken = {source for file in found for source in (file.source, *file.frame_files)}
    for source in sources:
        if source not in taken:
            texts = (
                by_place.get(str(source.relative.with_suffix(".txt")).lower())
                if source.suffix == ".xml"
                else None
            )
            with located(source):
                found += _videos_in(source, texts, folder, encoding)
    return found


def require_label_files(
    path: PathLike, encoding: str | None = None, skip: Callable[[Path], bool] | None = None
) -> list[LabelFile]:
    """Call :func:`find_label_files`, and raise :class:`NoLabelsError` if it finds nothing."""
    files = find_label_files(path, encoding, skip)
    if not files:
        raise NoLabelsError(
            f"{path}: holds no labels in a format that can be read (.json, .xml, YVT's .txt, or "
            "a .txt of x1,y1,...,x4,y4,text for each photograph)"
        )
    return files


def _videos_in(
    source: Source, texts: Source | None, folder: str, encoding: str | None
) -> list[LabelFile]:
    head = source.opening(encoding) if source.suffix in (".json", ".xml", ".txt") else ""
    if source.suffix not in (".json", ".xml") and not yvt.SIGNATURE.match(head):
        return []
    subfolder = source.relative.parent.name
    if mmocr_photos.SIGNATURE.match(head):
        return _photos_in_json(source, encoding)
    for kind, module in _MULTI_VIDEO_FORMATS.items():
        if module.SIGNATURE.match(head):
            with _ignore_overflow():
                tables = module.read(decode(source.read(), encoding))
            for table in tables:
                check_name(table.name)
                check_name(table.scenario)
            return [
                LabelFile(
                    table.name,
                    table.scenario or scenario_of(table.name, "", ""),
                    source,
                    already_read=(kind, table),
                )
                for table in tables
            ]
    name = video_name(source.relative.stem)
    if name == "annotations":  # as CVAT names every export
        name, subfolder = subfolder or folder, ""
    file = LabelFile(name, scenario_of(name, subfolder, folder), source, texts, encoding)
    is_project = cvat.IS_PROJECT.search(head)
    if source.suffix == ".xml" and (is_project or _CVAT_DOWNLOAD.search(name)):
        return _videos_in_cvat_export(file)
    return [file]


def _videos_in_cvat_export(file: LabelFile) -> list[LabelFile]:
    """Name each task after its video, in a project or a download that still has CVAT's name."""
    with _ignore_overflow():
        tasks = _read_cvat(file.source, decode_xml(file.source.read(), file.encoding))
    has_own_name = not _CVAT_DOWNLOAD.search(file.name) and file.name == file.source.relative.stem
    if has_own_name and len(tasks) == 1:
        return [replace(file, already_read=("cvat", tasks[0].table))]
    uses = Counter(name for task in tasks for name in set(task.names))
    found = []
    for task in tasks:
        # Tasks that share a video go by their own names.
        name = next((name for name in task.names if uses[name] == 1), file.name)
        given = PurePosixPath(name)
        name = given.stem if given.suffix.lower() in VIDEO_SUFFIXES else name.replace("/", "_")
        check_name(name)
        found.append(replace(file, name=name, already_read=("cvat", task.table)))
    return found


def _photos_in_json(source: Source, encoding: str | None) -> list[LabelFile]:
    with _ignore_overflow():
        photos = mmocr_photos.read(decode(source.read(), encoding))
    for _, table in photos:
        check_name(table.name)
    scenario = source.relative.stem  # which tells apart two files' photographs of one name
    return [
        LabelFile(table.name, scenario, source, already_read=("mmocr-photo", table), photo=path)
        for path, table in photos
    ]


def _photos_in_text_files(
    sources: list[Source], folder: str, encoding: str | None
) -> list[LabelFile]:
    """Find the files in ICDAR's format for photographs, and those beside them with similar names.

    So an empty file is a photograph with no text, and a damaged file is not skipped.
    """

    def series(source: Source) -> tuple[object, str]:
        return source.relative.parent, re.sub(r"\d+", "", source.relative.stem.lower())

    def is_in_the_format(source: Source) -> bool:
        with located(source):
            return icdar_photos.matches_signature(source.opening(encoding))

    def lies_beside_its_image(source: Source) -> bool:
        image = source.path.parent / icdar_photos.photo_name(source.relative.stem)
        return any(os.path.isfile(f"{image}{suffix}") for suffix in IMAGE_SUFFIXES)

    texts = [source for source in sources if source.suffix == ".txt"]
    known = set(map(series, filter(is_in_the_format, texts)))
    found = []
    for source in texts if known else ():
        if series(source) in known or lies_beside_its_image(source):
            name = icdar_photos.photo_name(source.relative.stem)
            scenario = scenario_of(name, source.relative.parent.name, folder)
            found.append(LabelFile(name, scenario, source, encoding=encoding, photo=name))
    return found


def _videos_in_frame_files(
    sources: list[Source], root: Path, encoding: str | None
) -> list[LabelFile]:
    """Group a folder's numbered files into videos, named by their prefix or else by the folder."""
    groups = defaultdict(list)
    for source in sources:
        parts = mmocr_frames.split_name(source)
        if parts:
            groups[source.relative.parent, parts[0]].append(source)
    found = []
    for (folder, prefix), files in groups.items():
        if mmocr_frames.is_frame_file(files[0], encoding):
            base = root.absolute().with_suffix("") if root.is_file() else root.absolute()
            place = [part for part in (base / folder).parts if part != "preds"]
            name = place[-1] if prefix.lower() in ("", "frame", "img", "image") else prefix
            scenario = scenario_of(name, "", place[-2])
            found.append(LabelFile(name, scenario, files[0], None, encoding, tuple(files)))
    return found


def _with_distinct_names(files: list[LabelFile]) -> list[LabelFile]:
    uses = Counter(file.name.casefold() for file in files)
    named: dict[str, LabelFile] = {}
    for file in files:
        if uses[file.name.casefold()] > 1 and file.scenario:
            file = replace(file, name=f"{file.scenario}_{file.name}")
        other = named.setdefault(file.name.casefold(), file)
        if other is not file:
            raise InputError(f"{other.source} and {file.source} are the same video; keep one")
    return list(named.values())


def read_labels(path: PathLike, encoding: str | None = None) -> list[TextTable]:
    """Read ground truth or results. The format is recognised from the files.

    Example:
        >>> for table in read_labels("data/mmvtext/Test/Annotation"):
        ...     print(table.name, len(table))

    Args:
        path: A file, a folder or a zip.
        encoding: The encoding of the files, if it is not UTF-8.

    Returns:
        One table for each video.

    Raises:
        InputError: There are no labels at ``path``, or a file is damaged or too large.
    """
    return [file.read() for file in require_label_files(path, encoding)]


def write_result(table: TextTable, path: PathLike) -> None:
    """Save one video's boxes as BOVText's result JSON, with any scores and categories.

    Like ``open``, it replaces whatever is at ``path``. Commands check their outputs themselves.

    Args:
        table: The boxes.
        path: The file to write. Its folder is created if necessary.
    """
    write_atomically(path, bovtext.write(table))

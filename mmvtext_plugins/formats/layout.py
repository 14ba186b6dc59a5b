"""Dataset layouts: finding each split's labels, videos and frames under a dataset's root."""

from __future__ import annotations

import hashlib
import os
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, Sequence

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.formats.catalog import LabelFile, find_label_files, require_label_files
from mmvtext_plugins.formats.extracted import frames_are_usable
from mmvtext_plugins.formats.naming import video_name, without_folder_suffix
from mmvtext_plugins.formats.photo_folders import PhotoFinder, find_photo_split
from mmvtext_plugins.formats.sources import decode, is_system_file
from mmvtext_plugins.runtime.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, PathLike
from mmvtext_plugins.runtime.ownership import Owner

SPLITS = ("train", "val", "test")
MAX_VALIDATION_VIDEOS, MAX_VALIDATION_PHOTOS = 8, 200

_MAX_VIDEO_DEPTH = 5
_OTHER_SPLIT = {"train": "^test|_test$", "test": "^train|_train$"}
_SPLIT_FOLDER = re.compile(r"(?:.*[_-])?(train|test)(?:ing|_annotations?)?")
_HOLDS_LABELS = re.compile(r"(?:(?:train|test)_)?annotations?", re.IGNORECASE)
_ANNOTATION_FOLDER = re.compile(r"annotations?")


class _Fit(NamedTuple):
    """How well a path matches a label file's scenario and split. Greater is better."""

    in_scenario: bool
    in_split: bool


class DatasetVideo(NamedTuple):
    """One video of a dataset.

    Attributes:
        labels: Its label file.
        pixels: Its video file, its folder of frames, or its photograph.
    """

    labels: LabelFile
    pixels: Path


def find_split_labels(
    root: PathLike, split: str, encoding: str | None = None
) -> list[LabelFile] | None:
    """Find the label files of one of the dataset's own splits.

    Args:
        root: The dataset's folder.
        split: ``train`` or ``test``.
        encoding: The encoding of the label files, if it is not UTF-8.

    Returns:
        The label files, or None if the dataset has no such split.
    """
    top = _entries(Path(root))
    shared, own = _annotation_folder(Path(root)), _split_entry(top, split)
    labels = top.get(f"{split}_annotation") or top.get(f"{split}_annotations")
    if own and own.is_dir():
        labels = _annotation_folder(own) or labels or own
    labels = (
        labels or top.get(f"{split}.json") or (shared and _split_entry(_entries(shared), split))
    )
    if labels:
        return find_label_files(labels, encoding) or None
    listing = top.get(f"{split}_list.txt")
    if shared and listing:
        return _listed(find_label_files(shared, encoding), listing)
    return find_photo_split(Path(root), split, encoding) or None


def find_dataset_labels(root: PathLike, encoding: str | None = None) -> dict[str, list[LabelFile]]:
    """Find all the label files of a dataset.

    Args:
        root: The dataset's folder.
        encoding: The encoding of the label files, if it is not UTF-8.

    Returns:
        The files of ``train`` and of ``test``. With no splits, they are all under the key ``""``.
    """
    found = {split: find_split_labels(root, split, encoding) for split in ("train", "test")}
    laid_out = {split: files for split, files in found.items() if files}
    return laid_out or by_split(require_label_files(root, encoding))


def find_inputs(
    source: PathLike, out: PathLike | None, owner: Owner, encoding: str | None
) -> list[LabelFile]:
    """Find the label files that a command reads, without its own earlier outputs.

    Args:
        source: The input file, folder or zip.
        out: The command's output folder, which may lie inside ``source``.
        owner: Knows which files the command wrote.
        encoding: The encoding of the label files, if it is not UTF-8.

    Returns:
        The label files. Finding none is an error.
    """
    if not out or Path(source).resolve() not in Path(out).resolve().parents:
        return require_label_files(source, encoding)
    folder = Path(out).resolve()
    return require_label_files(
        source, encoding, lambda file: folder in file.resolve().parents and owner.has_written(file)
    )


def by_split(files: Sequence[LabelFile]) -> dict[str, list[LabelFile]]:
    """Group ``files`` into ``train`` and ``test`` by the names of their folders, as in a zip.

    Unless both splits are found and hold all the files, they are all under the key ``""``.
    """

    def split_of(file: LabelFile) -> str:
        folders = [part.lower() for part in file.source.relative.parts[:-1]]
        named = filter(None, map(_SPLIT_FOLDER.fullmatch, folders))
        return next((match[1] for match in named), "")

    splits = defaultdict(list)
    for file in files:
        splits[split_of(file)].append(file)
    return dict(splits) if splits.keys() == {"train", "test"} else {"": list(files)}


def find_split(root: PathLike, split: str, encoding: str | None = None) -> list[DatasetVideo]:
    """Find the videos of the training, validation or test split.

    ``val`` is held out of the dataset's own training split, and ``train`` is the rest of it. A
    dataset with no splits serves as both its own training split and its own test split.

    Args:
        root: The dataset's folder.
        split: ``train``, ``val`` or ``test``.
        encoding: The encoding of the label files, if it is not UTF-8.

    Returns:
        Each video with its labels.
    """
    if split not in SPLITS:
        raise InputError(f"the split is one of {', '.join(SPLITS)}, not {split!r}")
    root = Path(root).expanduser().absolute()
    published = "test" if split == "test" else "train"
    files = find_published_split(root, published, encoding)
    if split != "test":
        if len(files) < 2:
            raise InputError(f"{root}: needs two training videos, since one is kept for validation")
        held_out = _validation_names(files)
        files = [file for file in files if (file.name in held_out) == (split == "val")]
    return with_media(files, root, published)


def with_media(files: Sequence[LabelFile], root: Path, split: str) -> list[DatasetVideo]:
    """Pair each of the label ``files`` of ``split`` with its video or photograph under ``root``."""
    finder = MediaFinder(root)
    return [DatasetVideo(file, finder.require(file, split)) for file in files]


def has_splits(root: PathLike, encoding: str | None = None) -> bool:
    """Whether the dataset at ``root`` has its own ``train`` or ``test`` split."""
    return any(find_split_labels(root, split, encoding) for split in ("train", "test"))


def find_published_split(root: Path, published: str, encoding: str | None) -> list[LabelFile]:
    """Find the label files of one of the dataset's own splits, or all of them if it has none.

    Args:
        root: The dataset's folder.
        published: ``train`` or ``test``.
        encoding: The encoding of the label files, if it is not UTF-8.

    Returns:
        The label files. If there are none, an InputError says how to get a dataset.
    """
    files = find_split_labels(root, published, encoding)
    if files is None and root.exists() and not has_splits(root, encoding):
        labels = _annotation_folder(root) or root
        files = find_label_files(labels, encoding)
        files = by_split(files).get(published, files)
    if not files:
        raise InputError(
            f"no dataset at {root}: looked for {published.title()}/Annotation, "
            f"{published}_annotation, and Annotation with {published}_list.txt.\n"
            "Set MMVTEXT_DATA to the dataset's folder. BOVText is given out by its authors against "
            "a signed agreement: see https://github.com/weijiawu/BOVText-Benchmark.\n"
            f"To make a dataset now, run: mmvtext synth --out {root}"
        )
    return files


def _validation_names(files: list[LabelFile]) -> set[str]:
    most = MAX_VALIDATION_PHOTOS if all(file.photo for file in files) else MAX_VALIDATION_VIDEOS
    return {file.name for file in in_hash_order(files)[: min(max(len(files) // 10, 1), most)]}


def in_hash_order(files: Sequence[LabelFile]) -> list[LabelFile]:
    """Shuffle ``files`` by a hash of their names, which no seed, listing or layout can change."""
    return sorted(files, key=lambda file: hashlib.sha256(os.fsencode(file.name)).digest())


def _entries(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        return {}
    return {
        name.lower(): folder / name
        for name in sorted(os.listdir(folder))
        if not is_system_file(name)
    }


def _split_entry(entries: dict[str, Path], split: str) -> Path | None:
    """Return the entry that is named after ``split``, such as ``Train`` or ``ch3_train``."""
    named = (
        path for name, path in entries.items() if re.fullmatch(f"(?:.*[_-])?{split}(?:ing)?", name)
    )
    return entries.get(split) or next(named, None)


def _annotation_folder(parent: Path) -> Path | None:
    folders = (
        path for name, path in _entries(parent).items() if _ANNOTATION_FOLDER.fullmatch(name)
    )
    return next(folders, None)


def _listed(files: list[LabelFile], listing: Path) -> list[LabelFile]:
    """Return the ``files`` that a list such as ``train_list.txt`` names."""

    def key(folder: str, file: str) -> tuple[str, str]:
        return without_folder_suffix(folder).lower(), re.sub(r"\.(json|xml|mp4)$", "", file.lower())

    by_place = {key("", file.name): file for file in files}
    by_place.update(
        {key(file.source.path.parent.name, file.source.path.name): file for file in files}
    )
    with located(listing):
        lines = decode(listing.read_bytes()).splitlines()
    chosen = set()
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith("#"):
            place = PureWindowsPath(line.strip().strip('"'))
            file = by_place.get(key(place.parent.name, place.name))
            if file is None:
                raise InputError(
                    f"{listing}: line {number}: there is no annotation {line.strip()!r}"
                )
            chosen.add(file.name)
    if not chosen:
        raise InputError(f"{listing}: lists no annotations")
    return [file for file in files if file.name in chosen]


class MediaFinder:
    """Finds each label file's video, folder of frames or photograph.

    Args:
        root: The dataset's folder, which is searched five levels deep.
    """

    def __init__(self, root: Path) -> None:
        self.root = root if root.is_dir() else root.parent
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._visit(self.root, _MAX_VIDEO_DEPTH)
        self._photos = PhotoFinder(self.root)

    def _visit(self, folder: Path, depth: int) -> None:
        """Index ``folder``. A folder of frames is known by its first image, not listed whole."""
        with os.scandir(folder) as entries:
            for entry in entries:
                name, suffix = os.path.splitext(entry.name.lower())
                if is_system_file(entry.name):
                    continue
                if suffix in VIDEO_SUFFIXES:
                    self._by_name[name].append(Path(entry))
                elif (
                    suffix in IMAGE_SUFFIXES
                    and re.search(r"\d$", name)
                    and depth < _MAX_VIDEO_DEPTH
                ):
                    self._by_name[folder.name.lower()].append(folder)
                    return
                elif depth and entry.is_dir() and os.access(entry, os.R_OK):
                    self._visit(Path(entry), depth - 1)

    def find(self, labels: LabelFile, split: str = "", prefer_frames: bool = True) -> Path | None:
        """Find the images to read for a label file.

        Args:
            labels: The label file.
            split: ``train`` or ``test``, to tell apart videos of the same name.
            prefer_frames: Choose the extracted frames if they can be read in place of the video.

        Returns:
            A video, a folder of frames or a photograph, or None if there is none.
        """
        video, frames = self.video_and_frames(labels, split)
        if video and frames and prefer_frames and frames_are_usable(frames, video):
            return frames
        return video or frames

    def video_and_frames(
        self, labels: LabelFile, split: str = ""
    ) -> tuple[Path | None, Path | None]:
        """Find both the video and the extracted frames of a label file.

        Of several with the same name, the one in the labels' scenario and split is chosen.

        Args:
            labels: The label file.
            split: ``train`` or ``test``, if it is known.

        Returns:
            The video or photograph, and the folder of frames. Either is None if there is none.
        """
        if labels.photo:
            return self._photos.find(labels), None

        def fit(path: Path) -> _Fit:
            folders = [
                without_folder_suffix(part.lower())
                for part in path.parent.parts[len(self.root.parts) :]
            ]
            other_split = split and any(re.search(_OTHER_SPLIT[split], part) for part in folders)
            return _Fit(labels.scenario.lower() in folders, not other_split)

        names = {labels.name.lower(), video_name(labels.source.relative.stem).lower()}
        found = sorted(path for name in names for path in self._by_name.get(name, ()))
        # A name that several scenarios use means nothing outside its own.
        if len(names) > 1 and not labels.already_read:
            found = [path for path in found if fit(path).in_scenario]
        best = max(map(fit, found), default=None)
        # Extracted frames lie in a scenario's folder even where their video does not.
        only_video = [path for path in found if not path.is_dir() and fit(path).in_split]
        found = [path for path in found if fit(path) == best or [path] == only_video]
        folders = [path for path in found if path.is_dir()]
        videos = [path for path in found if path not in folders]
        # A GIF beside a video of its name is a preview.
        video = max(videos, key=lambda one: (fit(one), one.suffix.lower() != ".gif"), default=None)
        if len(folders) > 1:
            folders.sort(key=lambda folder: frames_are_usable(folder, video), reverse=True)
        return video, folders[0] if folders else None

    def require(self, labels: LabelFile, split: str = "") -> Path:
        """Call :meth:`find`, and raise an InputError if it finds nothing."""
        found = self.find(labels, split)
        if found is None and labels.photo:
            raise InputError(
                f"{labels.source}: found no photograph {labels.photo} under {self.root}"
            )
        if found is None:
            raise InputError(
                f"{labels.source}: found neither its video {labels.name}.mp4 nor a folder of its "
                f"frames under {self.root}"
            )
        return found


def media_finder_for(labels: Path) -> MediaFinder:
    """Make a finder for the dataset that ``labels`` is, or lies inside.

    For labels inside a dataset, the videos are looked for beside the ``Annotation`` folder.
    """
    path = Path(os.path.abspath(labels))
    # The longest way up is from a file, through its scenario's folder and its split's folder.
    for folder in (path, *path.parents)[:4]:
        if _HOLDS_LABELS.fullmatch(folder.name):
            return MediaFinder(folder.parent)
    return MediaFinder(labels)

"""Where a downloaded MMVText or BOVText keeps each split's labels, videos and frames."""

from __future__ import annotations

import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Callable, NamedTuple

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.files import PathLike
from mmvtext_plugins.formats.catalog import LabelFile, find_label_files
from mmvtext_plugins.formats.naming import plain_folder
from mmvtext_plugins.formats.sources import decode, is_stray

VIDEO_SUFFIXES = (
    ".mp4",
    ".mkv",
    ".avi",
    ".mov",
    ".webm",
    ".ts",
    ".flv",
    ".m4v",
    ".mpg",
    ".mpeg",
    ".m2ts",
    ".mts",
    ".wmv",
    ".3gp",
)
SPLITS = ("train", "val", "test")
MOST_VALIDATION_VIDEOS = 8

_ANNOTATION_FOLDER = re.compile(r"annotations?")


class DatasetVideo(NamedTuple):
    labels: LabelFile
    pixels: Path  # a video file, or a folder of its frames


def find_split_labels(
    root: PathLike, split: str, encoding: str | None = None
) -> list[LabelFile] | None:
    """The label files of the published split ``train`` or ``test``, or None if there is none."""
    top = _entries(Path(root))
    own_folder = top.get(f"{split}_annotation") or top.get(f"{split}_annotations")
    if split in top and top[split].is_dir():
        own_folder = _annotation_folder(top[split]) or own_folder or top[split]
    if own_folder:
        return find_label_files(own_folder, encoding) or None
    shared_folder, listing = _annotation_folder(Path(root)), top.get(f"{split}_list.txt")
    if shared_folder and listing:
        return _listed(find_label_files(shared_folder, encoding), listing) or None
    return None


def find_split(root: PathLike, split: str, encoding: str | None = None) -> list[DatasetVideo]:
    """``val`` is held out of the published training split, and ``train`` is the rest of it."""
    if split not in SPLITS:
        raise InputError(f"the split is one of {', '.join(SPLITS)}, not {split!r}")
    root = Path(root).expanduser().absolute()
    published = "test" if split == "test" else "train"
    files = find_split_labels(root, published, encoding)
    if files is None:
        raise InputError(
            f"no dataset at {root}: looked for {published.title()}/Annotation, "
            f"{published}_annotation, and Annotation with {published}_list.txt.\n"
            "Set MMVTEXT_DATA to the dataset's folder. BOVText is given out by its authors against "
            "a signed agreement: see https://github.com/weijiawu/BOVText-Benchmark.\n"
            f"To make a dataset now, run: mmvtext synth --out {root}"
        )
    if split != "test":
        if len(files) < 2:
            raise InputError(f"{root}: needs two training videos, since one is kept for validation")
        held_out = _validation_names([file.name for file in files])
        files = [file for file in files if (file.name in held_out) == (split == "val")]
    entries = lru_cache(maxsize=None)(_entries)
    return [DatasetVideo(file, _find_pixels(root, published, file, entries)) for file in files]


def _validation_names(names: list[str]) -> set[str]:
    """Chosen by a hash of the name, so that no seed, listing order or layout changes them."""
    count = min(max(len(names) // 10, 1), MOST_VALIDATION_VIDEOS)
    return set(sorted(names, key=lambda name: hashlib.sha256(os.fsencode(name)).digest())[:count])


def _entries(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        return {}
    return {
        name.lower(): folder / name for name in sorted(os.listdir(folder)) if not is_stray(name)
    }


def _annotation_folder(parent: Path) -> Path | None:
    folders = (
        path for name, path in _entries(parent).items() if _ANNOTATION_FOLDER.fullmatch(name)
    )
    return next(folders, None)


def _listed(files: list[LabelFile], listing: Path) -> list[LabelFile]:
    def key(folder: str, file: str) -> tuple[str, str]:
        return plain_folder(folder).lower(), re.sub(r"\.(json|xml|mp4)$", "", file.lower())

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
    return [file for file in files if file.name in chosen]


def _find_pixels(
    root: Path, split: str, labels: LabelFile, entries: Callable[[Path], dict[str, Path]]
) -> Path:
    """Extracted frames where there are some, since they are quicker to reach; else the video."""
    top = entries(root)
    bases = [top[split], root] if split in top else [root]
    stores = [
        entries(base)[name]
        for base in bases
        for kind in ("frames", "frame", "images", "video", "videos")
        for name in (f"{split}_{kind}", kind)
        if name in entries(base)
    ]
    folders = []
    for store in [*stores, *bases]:
        classes = entries(store).items()
        folders += [path for name, path in classes if plain_folder(name) == labels.scenario.lower()]
        folders.append(store)
    stem = labels.source.path.stem.lower()
    names = [stem, labels.name.lower()]
    for folder in folders:
        for frames in filter(None, map(entries(folder).get, names)):
            if frames.is_dir() and any(frames.iterdir()):
                return frames
    for folder in folders:
        for file in (name + suffix for name in names for suffix in VIDEO_SUFFIXES):
            if file in entries(folder):
                return entries(folder)[file]
    raise InputError(
        f"{labels.source}: found neither its video {labels.name}.mp4 nor a folder of its frames, "
        f"in {' or '.join(map(str, stores or bases))}"
    )

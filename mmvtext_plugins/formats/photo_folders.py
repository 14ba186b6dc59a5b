"""Layouts of photograph datasets: finding each split's labels, and each label file's image."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.formats.catalog import LabelFile, find_label_files
from mmvtext_plugins.formats.sources import is_system_file
from mmvtext_plugins.runtime.files import IMAGE_SUFFIXES

_SPLIT_IN_NAME = re.compile(r"(?<![a-z])(train|test)(?:ing)?(?![a-z])", re.IGNORECASE)


def find_photo_split(root: Path, split: str, encoding: str | None) -> list[LabelFile]:
    """Find the photographs' labels in the file or folder that is named after a split.

    ICDAR has ``ch4_training_localization_transcription_gt``, and MMOCR has ``textdet_train.json``.

    Args:
        root: The dataset's folder.
        split: ``train`` or ``test``.
        encoding: The encoding of the label files, if it is not UTF-8.

    Returns:
        The labels of each photograph. The list is empty if there is no such split.
    """
    named = [
        path
        for path in (root.iterdir() if root.is_dir() else ())
        if _split_of(path.name) == split
        and (path.is_dir() or path.suffix.lower() == ".json")
        and not is_system_file(path.name)
    ]
    # Of MMOCR's files for the same photographs, only that for spotting has their text.
    for path in sorted(named, key=lambda path: ("textspotting" not in path.name, path)):
        photos = [file for file in find_label_files(path, encoding) if file.photo]
        if photos:
            return photos
    return []


def _split_of(path: object) -> str:
    return "".join(_SPLIT_IN_NAME.findall(str(path))[-1:]).lower()


class PhotoFinder:
    """Finds the image that a photograph's labels belong to.

    Args:
        root: The dataset's folder, all of which is searched.
    """

    def __init__(self, root: Path) -> None:
        self._root = root

    def find(self, labels: LabelFile) -> Path | None:
        """Return the image of ``labels``, or None if there is none.

        It is looked for where the labels say, and beside them. Otherwise it is the nearest image of
        that name in the same split. Two that are equally near raise an InputError.
        """
        named, place = PurePosixPath(str(labels.photo)), labels.source.path
        has_suffix = named.suffix.lower() in IMAGE_SUFFIXES
        for suffix in ("",) if has_suffix else IMAGE_SUFFIXES:
            if os.path.isfile(beside := place.parent / f"{named}{suffix}"):
                return beside
        label_folders = Path(os.path.relpath(place, self._root), labels.source.member or "").parts
        split = _split_of(os.path.join(*label_folders))

        def nearness(path: Path) -> tuple[bool, int]:
            parts = path.relative_to(self._root).parts
            return parts[-len(named.parts) :] == named.parts, len({*parts[:-1]} & {*label_folders})

        found = [
            path
            for path in self._by_stem.get((named.stem if has_suffix else named.name).lower(), ())
            if not split or _split_of(path.relative_to(self._root).parent) in ("", split)
        ]
        found.sort(key=nearness, reverse=True)
        if len(found) > 1 and nearness(found[0]) == nearness(found[1]):
            raise InputError(
                f"{labels.source}: may be the labels of {found[0]} or of {found[1]}. Put each "
                "label file beside its photograph"
            )
        return found[0] if found else None

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        images, seen = defaultdict(list), set()
        for folder, subfolders, names in os.walk(self._root, followlinks=True):
            seen.add(os.path.realpath(folder))  # linked folders are followed, but not in a circle
            subfolders[:] = [
                name
                for name in sorted(subfolders)
                if not is_system_file(name) and os.path.realpath(Path(folder, name)) not in seen
            ]
            for name in sorted(names):
                stem, suffix = os.path.splitext(name.lower())
                if suffix in IMAGE_SUFFIXES and not is_system_file(name):
                    images[stem].append(Path(folder, name))
        return images

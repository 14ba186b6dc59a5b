"""Finding the videos, folders of frames and photographs under the paths given to ``spot``."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from mmvtext_plugins.core.limits import MAX_FRAME_NUMBER
from mmvtext_plugins.formats.sources import is_system_file
from mmvtext_plugins.runtime.files import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    PathLike,
    split_frame_name,
)

# Files that commonly lie beside videos. They are skipped without a message.
_TEXT_SUFFIXES = tuple(".ass .csv .html .json .jsonl .log .md .nfo .srt .txt .vtt .xml".split())


class FoundVideos(NamedTuple):
    """The result of searching paths for videos.

    Attributes:
        videos: The videos, folders of frames and photographs to read.
        passed_over: The other files under the given folders that might have been videos.
    """

    videos: list[Path]
    passed_over: list[Path]


def find_videos(inputs: Sequence[PathLike]) -> FoundVideos:
    """Expand files and folders into a list of videos, each listed once, in order.

    A folder stands for the videos under it. If it has none, each folder of numbered images is one
    video, and any other image is a photograph.

    Args:
        inputs: Paths of files and folders.

    Returns:
        The videos, and the files that were passed over.
    """
    found: dict[Path, Path] = {}
    others: list[Path] = []
    for path in map(Path, inputs):
        files = sorted(_walk(path, set())) if path.is_dir() else []
        videos = [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
        videos = videos or _frames_and_photos(files) or [path]
        for video in videos:
            found.setdefault(video.resolve(), video)
        taken = set(videos)
        others += [
            file
            for file in files
            if file not in taken
            and file.suffix.lower() not in _TEXT_SUFFIXES
            and not (file.parent in taken and _is_image(file))
        ]
    return FoundVideos(list(found.values()), [one for one in others if one.resolve() not in found])


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Each file under ``folder``, and each folder that cannot be listed."""
    seen.add(folder.resolve())  # linked folders are followed, but never in a circle
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_symlink(), entry.name))
    except PermissionError:
        yield folder
        return
    for entry in entries:
        if is_system_file(entry.name):
            continue
        if not os.path.isdir(entry):
            yield Path(entry)
        elif Path(entry).resolve() not in seen:
            yield from _walk(Path(entry), seen)


def _is_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES


def _frames_and_photos(files: Sequence[Path]) -> list[Path]:
    images_in: dict[Path, list[Path]] = {}
    for image in filter(_is_image, files):
        images_in.setdefault(image.parent, []).append(image)
    of_frames = {folder for folder, images in images_in.items() if _are_frames(images)}
    return [
        video
        for folder, images in images_in.items()
        if of_frames.isdisjoint(folder.parents)
        for video in ([folder] if folder in of_frames else images)
    ]


def _are_frames(images: Sequence[Path]) -> bool:
    """Whether most images have the same name apart from a number, and no number repeats."""
    numbered = [parts for image in images if (parts := split_frame_name(image.name))]
    numbers = {number for _, number in numbered}
    alike = max(Counter(prefix for prefix, _ in numbered).values(), default=0)
    return (
        2 * alike > len(images)
        and len(numbers) == len(numbered)
        and max(numbers) <= MAX_FRAME_NUMBER
    )

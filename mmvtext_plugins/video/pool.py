"""Random access to frames through a pool of open decoders, which avoids most seeks."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from mmvtext_plugins.runtime.files import is_photo
from mmvtext_plugins.video.reader import FrameFolder, Photo, VideoFile

OPEN_DECODERS = 32
# In frames. A decoder that is further behind is not reused, since a keyframe is likely to be
# nearer.
_WITHIN_REACH = 250


@lru_cache(maxsize=4096)
def _folder(path: Path, modified: int) -> FrameFolder:
    return FrameFolder(path)


@lru_cache(maxsize=1)
def _decoders(process: int) -> list[VideoFile]:
    """The open decoders of a process, the last used last. A forked worker gets its own."""
    return []


def frame_path(path: Path, number: int) -> Path:
    """Return the image file of frame ``number`` of the source ``path``.

    A video has no such file, so it gets a made-up path that only tells its frames apart.
    """
    if path.is_dir():
        return _folder(path, path.stat().st_mtime_ns).file(number)
    return path if is_photo(path) else path / f"{number + 1}.jpg"


def read_frame(path: Path, number: int) -> np.ndarray:
    """Read one frame, with the open decoder that is nearest before it if there is one.

    One video may have several decoders, each at its own position.

    Args:
        path: A video, a folder of frames or a photograph.
        number: The frame's number, counted from 0.

    Returns:
        The upright frame, in BGR.
    """
    if is_photo(path):
        return Photo(path).read(number)
    modified = path.stat().st_mtime_ns
    if path.is_dir():
        return _folder(path, modified).read(number)
    decoders = _decoders(os.getpid())
    behind = [
        (number - video.position, index)
        for index, video in enumerate(decoders)
        if video.path == path
        and video.modified == modified
        and video.position is not None
        and 0 <= number - video.position < _WITHIN_REACH
    ]
    video = decoders.pop(min(behind)[1]) if behind else VideoFile(path)
    decoders.append(video)
    if len(decoders) > OPEN_DECODERS:
        decoders.pop(0).close()
    return video.read(number)

"""Tracking which video a folder of extracted frames came from, and whether it is still valid."""

from __future__ import annotations

from pathlib import Path

from mmvtext_plugins.runtime.files import (
    fingerprint,
    image_names,
    split_frame_name,
    write_atomically,
)
from mmvtext_plugins.runtime.ownership import record_path


def record_source_video(frames: Path, video: Path) -> None:
    """Record, beside the folder ``frames``, that it was extracted from ``video`` as it is now."""
    write_atomically(_source_record_path(frames), f"{fingerprint(video)} {_size_and_mtime(video)}")


def extracted_from(frames: Path, video: Path) -> bool | None:
    """Whether ``frames`` were extracted from ``video`` as it is now; None if there is no record."""
    try:
        noted, _, stamp = _source_record_path(frames).read_text("ascii", "replace").partition(" ")
    except OSError:
        return None
    return (video.is_file() and stamp == _size_and_mtime(video)) or noted == fingerprint(video)


def has_gaps(frames: Path) -> bool:
    """Whether the folder ``frames`` lacks a frame before its last, as one of keyframes does."""
    numbers = {parts[1] for parts in map(split_frame_name, image_names(frames)) if parts}
    return len(numbers - {0}) < max(numbers, default=1)


def frames_are_usable(frames: Path, video: Path | None) -> bool:
    """Whether ``frames`` can be read in place of ``video``: no gaps, and not known to be stale."""
    return (video is None or extracted_from(frames, video) is not False) and not has_gaps(frames)


def _source_record_path(frames: Path) -> Path:
    return record_path(frames).with_suffix(".source")


def _size_and_mtime(video: Path) -> str:
    """Return a quick test for a change, so that training need not hash each video to start."""
    status = video.stat()
    return f"{status.st_size} {status.st_mtime_ns}"

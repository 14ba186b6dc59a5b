"""A dataset's pictures as files: extracted frames, and lines cut from them."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from mmvtext_plugins.core.errors import InputError, needs_extra
from mmvtext_plugins.core.files import PathLike, refuse_overwriting, write_atomically
from mmvtext_plugins.core.keyframes import keyframe_grid, with_keyframes
from mmvtext_plugins.core.labels import readable_lines
from mmvtext_plugins.core.parallel import map_videos
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.catalog import LabelFile
from mmvtext_plugins.formats.layout import PixelFinder, find_dataset_labels, finder_near

_JPEG_QUALITY = 95


def _open(path: Path) -> Any:
    with needs_extra("video"):  # the base install converts labels without OpenCV
        from mmvtext_plugins.video.reader import open_video
    return open_video(path)


def _write_jpeg(path: Path, image: np.ndarray) -> None:
    import cv2

    write_atomically(
        path, cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
    )


def frame_size(source: Path, file: LabelFile) -> tuple[int, int] | None:
    pixels = finder_near(source).find(file)
    if pixels is None:
        return None
    video = _open(pixels)
    height, width = video.read(int(getattr(video, "numbers", [0])[0])).shape[:2]
    return width, height


def line_images(
    source: Path, file: LabelFile, table: TextTable, folder: Path
) -> Iterator[dict[str, Any]]:
    """Save each readable line under ``folder``, and give its sample for MMOCR."""
    pixels, lines = finder_near(source).require(file), table[readable_lines(table)]
    # A folder with just the video's name would later be taken for its frames.
    subfolder = f"lines/{Path(table.name).name.lstrip('.')}_lines"
    names = [
        f"{subfolder}/{frame + 1}_{number + 1}.jpg"
        for frame, rows in lines.frame_slices()
        for number in range(rows.stop - rows.start)
    ]
    pictures = pixels.iterdir() if pixels.is_dir() else [pixels]
    refuse_overwriting((folder / name for name in names), [*file.paths, *pictures])
    video = _open(pixels)
    from mmvtext_plugins.video.crops import rectify

    for name, frame, quad, text in zip(names, lines.frame.tolist(), lines.quad, lines.text):
        _write_jpeg(folder / name, rectify(video.read(frame), quad))
        yield {"img_path": name, "instances": [{"text": text}]}


def extract(
    root: PathLike,
    out: PathLike | None = None,
    *,
    keyframes: bool = False,
    encoding: str | None = None,
    workers: int | None = None,
) -> dict[str, int | str]:
    """Save each video's labelled frames as ``out/<scenario>/<name>/<n>.jpg``, from 1.

    ``out`` is by default the dataset's ``Frames``, where training then finds them. Gives each
    video's number of images or, where it cannot be decoded, why. Finished videos are skipped.
    """
    root = Path(root)
    if keyframes and out is None:
        raise InputError("keyframes alone must not stand in for the videos: give another --out")
    finder = PixelFinder(root)
    files = [file for split in find_dataset_labels(root, encoding).values() for file in split]
    jobs = [(file, finder.find(file, prefer_frames=False)) for file in files]
    work = partial(_extract_video, Path(out) if out else root / "Frames", keyframes)
    return dict(zip((file.name for file in files), map_videos(work, jobs, "extracting", workers)))


def _extract_video(out: Path, keyframes: bool, job: tuple[LabelFile, Path | None]) -> int | str:
    file, pixels = job
    folder = out / Path(file.scenario).name / Path(file.name).name
    if not folder.is_dir():
        # Under a hidden name until it is whole, since training prefers frames to their video.
        partial_folder = folder.with_name(f".{folder.name}.partial")
        partial_folder.mkdir(parents=True, exist_ok=True)
        try:
            if pixels is None:
                raise InputError(f"{file.source}: has no video")
            table, video = file.read(), _open(pixels)
            frames = keyframe_grid(with_keyframes(table)) if keyframes else table.labelled_frames
            for frame in frames.tolist():
                _write_jpeg(partial_folder / f"{frame + 1}.jpg", video.read(frame))
        except InputError as error:
            return str(error)
        partial_folder.rename(folder)
    return len(os.listdir(folder))

"""Pictures of the misread lines, from the videos that can be found."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Mapping, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import reading_order, side_lengths
from mmvtext_plugins.evaluation.evaluate import Labels, Video
from mmvtext_plugins.formats.catalog import LabelFile
from mmvtext_plugins.formats.layout import MediaFinder, media_finder_for
from mmvtext_plugins.formats.sources import Source
from mmvtext_plugins.report.misreadings import Misreading
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.parallel import map_videos

_HEIGHT, _WIDEST, _JPEG_QUALITY = 64, 640, 82
_MARGIN_IN_HEIGHTS = 0.15


def find_pixels(truth: Labels, true: Sequence[Video], videos: PathLike | None) -> dict[str, Path]:
    """Find each true video's file or frames: under ``videos`` if given, else near the labels."""
    if videos is None:
        if not isinstance(truth, (str, os.PathLike)):
            return {}
        finder = media_finder_for(Path(truth))
    elif not os.path.exists(videos):
        raise InputError(f"{videos}: no such file or folder")
    elif os.path.isfile(videos) and len(true) == 1:
        return {true[0].name: Path(videos)}
    else:
        finder = MediaFinder(Path(videos))
    found = {video.name: path for video in true if (path := finder.find(_as_file(video), "test"))}
    if videos is not None and not found:
        raise InputError(
            f"{videos}: holds no video named after the truth, such as {true[0].name}.mp4"
        )
    return found


def _as_file(video: Video) -> LabelFile:
    if isinstance(video, LabelFile):
        return video
    name = f"{video.name}.json"
    return LabelFile(video.name, video.scenario, Source(Path(name), PurePosixPath(name), 0))


def add_crops(
    misreadings: Sequence[Misreading], pixels: Mapping[str, Path], workers: int | None
) -> list[str]:
    """Fill in each misreading's ``crop``, and return a note for each video that cannot be read."""
    of_video = defaultdict(list)
    for misreading in sorted(misreadings, key=lambda misreading: misreading.frame):
        if misreading.video in pixels:
            of_video[pixels[misreading.video]].append(misreading)
    jobs, problems = list(of_video.items()), {}
    for (_, wanted), (crops, problem) in zip(
        jobs, list(map_videos(_cut, jobs, "cropping", workers))
    ):
        for misreading, crop in zip(wanted, crops):
            misreading.crop = crop
        if problem:
            problems[problem] = f"crops are left out: {problem}"
    return list(problems.values())


def _cut(job: tuple[Path, list[Misreading]]) -> tuple[list[bytes], str | None]:
    path, misreadings = job
    crops = []
    try:
        with needs_extra("video"):
            from mmvtext_plugins.video.reader import open_video
        with closing(open_video(path)) as video:
            for misreading in misreadings:
                crops.append(_jpeg(video.read(misreading.frame), misreading.quad))
    except InputError as error:
        return crops, str(error)
    return crops, None


def _jpeg(image: np.ndarray, quad: np.ndarray) -> bytes:
    import cv2

    from mmvtext_plugins.video.crops import rectify

    corners = reading_order(quad[None])[0]
    outwards = np.zeros((4, 2))
    for shift in (1, -1):
        edges = corners - np.roll(corners, shift, axis=0)
        outwards += edges / np.maximum(np.linalg.norm(edges, axis=1, keepdims=True), 1)
    line = rectify(image, corners + outwards * _MARGIN_IN_HEIGHTS * min(side_lengths(corners)))
    scale = min(_HEIGHT / line.shape[0], _WIDEST / line.shape[1], 1)
    size = [max(round(side * scale), 1) for side in line.shape[1::-1]]
    line = cv2.resize(line, size, interpolation=cv2.INTER_AREA)
    return bytes(cv2.imencode(".jpg", line, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1])

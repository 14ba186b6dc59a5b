"""Saving a dataset's images as files: extracted frames, and crops of text lines."""

from __future__ import annotations

import re
import shutil
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.keyframes import keyframe_grid, with_keyframes
from mmvtext_plugins.core.labels import readable_lines
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.catalog import LabelFile
from mmvtext_plugins.formats.extracted import extracted_from, record_source_video
from mmvtext_plugins.formats.layout import find_dataset_labels, media_finder_for
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import FolderOwner, record_path
from mmvtext_plugins.runtime.parallel import map_videos

_JPEG_QUALITY = 95
# Shrunk this far, JPEG's errors average out, and a changed caption still shows.
_COMPARED_SIZE, _MAX_JPEG_ERROR = (64, 36), 32
_OUR_FRAME = re.compile(r"[1-9]\d*\.jpg")


def _open(path: Path) -> Any:
    with needs_extra("video"):  # the base install converts labels without OpenCV
        from mmvtext_plugins.video.reader import open_video
    return open_video(path)


def _jpeg(image: np.ndarray) -> bytes:
    import cv2

    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def frame_size(pixels: Path) -> tuple[int, int]:
    """Return the width and height of the first frame of a video, frame folder or photograph."""
    video = _open(pixels)
    height, width = video.read(int(getattr(video, "numbers", [0])[0])).shape[:2]
    return width, height


def _line_paths(table: TextTable, folder: Path) -> list[Path]:
    """Return the path under ``folder`` of the crop of each readable line."""
    subfolder = _lines_folder(table, folder)
    return [
        subfolder / f"{frame + 1}_{number + 1}.jpg"
        for frame, rows in table[readable_lines(table)].frame_slices()
        for number in range(rows.stop - rows.start)
    ]


def _lines_folder(table: TextTable, folder: Path) -> Path:
    # A folder with just the video's name would later be taken for its frames.
    return folder / "lines" / f"{Path(table.name).name.lstrip('.')}_lines"


def claim_line_images(
    pixels: Path, file: LabelFile, table: TextTable, folder: Path, force: bool
) -> None:
    """Check that :func:`save_line_images` would replace no file that must be kept.

    Args:
        pixels: The video, its folder of frames, or the photograph.
        file: Its label file.
        table: Its labels.
        folder: The output folder.
        force: Allow any file but an input to be replaced.

    Raises:
        InputError: A crop would replace such a file.
    """
    pictures = pixels.iterdir() if pixels.is_dir() else [pixels]
    owner = FolderOwner("convert", _lines_folder(table, folder), force)
    owner.claim(_line_paths(table, folder), [*file.paths, *pictures])


def save_line_images(
    pixels: Path, table: TextTable, folder: Path, force: bool
) -> Iterator[dict[str, Any]]:
    """Save a rectified crop of each readable line of a video.

    Args:
        pixels: The video, its folder of frames, or the photograph.
        table: Its labels.
        folder: The output folder. The crops go under ``lines`` in it.
        force: Also replace files that ``convert`` did not write, or that were changed since.

    Yields:
        Each crop's entry for MMOCR's recognition annotation file.
    """
    from mmvtext_plugins.video.crops import rectify

    paths, lines = _line_paths(table, folder), table[readable_lines(table)]
    owner, video = FolderOwner("convert", _lines_folder(table, folder), force), _open(pixels)
    for path, frame, quad, text in zip(paths, lines.frame.tolist(), lines.quad, lines.text):
        owner.write(path, _jpeg(rectify(video.read(frame), quad)))
        yield {"img_path": path.relative_to(folder).as_posix(), "instances": [{"text": text}]}


def frames_differ(frames: Path, video: Path) -> bool:
    """Whether the first, middle or last image in ``frames`` is not that frame of ``video``."""
    import cv2

    with closing(_open(frames)) as saved, closing(_open(video)) as original:
        for number in saved.numbers[[0, len(saved.numbers) // 2, -1]].tolist():
            if number >= len(original):
                return True
            first, second = (
                cv2.resize(one.read(number), _COMPARED_SIZE, interpolation=cv2.INTER_AREA)
                for one in (saved, original)
            )
            if cv2.absdiff(first, second).max() > _MAX_JPEG_ERROR:
                return True
    return False


class _Extraction(NamedTuple):
    """One video whose frames are to be saved in ``folder``."""

    file: LabelFile
    pixels: Path | None
    folder: Path

    @property
    def staging(self) -> Path:
        """The hidden folder for unfinished work, which training must not take for the video."""
        return self.folder.with_name(f".{self.folder.name}.partial")

    def saved(self) -> list[Path]:
        """Return the images saved so far, in the folder or else in the staging folder."""
        return sorted((self.folder if self.folder.is_dir() else self.staging).glob("[!.]*"))


def extract(
    root: PathLike,
    out: PathLike | None = None,
    *,
    keyframes: bool = False,
    encoding: str | None = None,
    workers: int | None = None,
    force: bool = False,
) -> dict[str, int | str]:
    """Save each video's labelled frames as ``out/<scenario>/<name>/<n>.jpg``, counted from 1.

    Frames that are already saved are skipped, unless their video has been replaced since.

    Args:
        root: The dataset's folder.
        out: The folder to write into. The default is the dataset's ``Frames``, where training finds
            them.
        keyframes: Save only the keyframes. This needs ``out``.
        encoding: The encoding of the label files, if it is not UTF-8.
        workers: The greatest number of processes to use.
        force: Also replace frames that ``extract`` has no record of, or that were changed since.

    Returns:
        For each video's name, its number of images, or an error message if it cannot be decoded.
    """
    if keyframes and out is None:
        raise InputError("keyframes alone must not stand in for the videos: give another --out")
    splits, finder = find_dataset_labels(root, encoding), media_finder_for(Path(root))
    frames_root = Path(out) if out else finder.root / "Frames"
    jobs = [
        _Extraction(
            file,
            finder.find(file, split, prefer_frames=False),
            (frames_root / Path(file.scenario).name / Path(file.name).name).resolve(),
        )
        for split, files in splits.items()
        for file in files
    ]
    names = [job.file.name for job in jobs]
    if len(set(names)) < len(names):  # they would share a folder
        repeated = Counter(names).most_common(1)[0][0]
        raise InputError(f"{root}: {repeated} is in both splits; extract each to its own --out")
    stale = list(map_videos(partial(_claim_if_stale, force), jobs, "comparing", workers))
    work = partial(_extract_video, keyframes)
    return dict(zip(names, map_videos(work, list(zip(jobs, stale)), "extracting", workers)))


def _are_named_as_ours(images: list[Path]) -> bool:
    """Whether every image is named ``<n>.jpg``. Others are another tool's, and are left alone."""
    return all(_OUR_FRAME.fullmatch(image.name) for image in images)


def _claim_if_stale(force: bool, job: _Extraction) -> bool:
    """Whether the saved frames are to be replaced. Raises an InputError if they must be kept."""
    saved = job.saved()
    if not (saved and job.pixels and _are_named_as_ours(saved)):
        return False
    if job.pixels.resolve() == job.folder:
        return False
    is_current = extracted_from(job.folder, job.pixels)
    if is_current is None:
        try:
            is_current = not force and not frames_differ(saved[0].parent, job.pixels)
        except InputError:  # they may be all that is left of the video
            return False
    if not is_current and job.folder.is_dir():
        with located(f"{job.pixels} has changed, so its frames must be saved again"):
            FolderOwner("extract", job.folder, force).claim(saved)
    return not is_current


def _extract_video(keyframes: bool, job_and_stale: tuple[_Extraction, bool]) -> int | str:
    job, stale = job_and_stale
    try:
        if stale:
            _discard_frames(job)
        if _are_named_as_ours(job.saved()):
            _save_missing_frames(job, keyframes)
    except InputError as error:
        return str(error)
    if job.staging.is_dir() and not job.folder.is_dir():
        job.staging.rename(job.folder)
    return len(job.saved())


def _discard_frames(job: _Extraction) -> None:
    if job.pixels:
        frame_size(job.pixels)  # they are kept if the new video cannot be decoded
    if job.folder.is_dir():
        shutil.rmtree(job.staging, ignore_errors=True)
        job.folder.rename(job.staging)
    for image in job.saved():
        image.unlink()
    record_path(job.folder).unlink(missing_ok=True)


def _save_missing_frames(job: _Extraction, keyframes: bool) -> None:
    table, saved = job.file.read(), {image.name for image in job.saved()}
    frames = keyframe_grid(with_keyframes(table)) if keyframes else table.labelled_frames
    missing = [frame for frame in frames.tolist() if f"{frame + 1}.jpg" not in saved]
    if job.pixels is None:
        if missing:
            raise InputError(f"{job.file.source}: has no video")
        return
    is_own_source = job.pixels.resolve() == job.folder
    if not is_own_source and not extracted_from(job.folder, job.pixels):
        frame_size(job.pixels)  # raises first if the video cannot be decoded
        record_source_video(job.folder, job.pixels)
    if missing:
        owner, video = FolderOwner("extract", job.folder), _open(job.pixels)
        folder = job.folder if job.folder.is_dir() else job.staging
        for frame in missing:
            owner.write(folder / f"{frame + 1}.jpg", _jpeg(video.read(frame)))

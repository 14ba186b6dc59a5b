"""Shots with real backgrounds: a labelled photograph under a moving camera, or part of a video."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import Shapes
from mmvtext_plugins.core.labels import readable_lines, unreadable_rows
from mmvtext_plugins.formats.layout import (
    DatasetVideo,
    find_published_split,
    in_hash_order,
    with_media,
)
from mmvtext_plugins.formats.sources import is_system_file
from mmvtext_plugins.runtime.files import VIDEO_SUFFIXES
from mmvtext_plugins.synth.camera import Camera
from mmvtext_plugins.synth.scenarios import Scenario
from mmvtext_plugins.synth.shot import visible_fraction
from mmvtext_plugins.video.reader import VideoFile, read_image

# A photograph is scaled down only if it is more than this many frames wide and high.
_MAX_PHOTO_SCALE = 2
_MIN_LEGIBLE_HEIGHT = 8
_MIN_SHAKE = 0.003


def find_photos(root: Path, encoding: str | None) -> list[DatasetVideo]:
    """Find the labelled photographs that have readable text. A test split is not used.

    Args:
        root: A folder of labelled photographs.
        encoding: The encoding of the label files, if it is not UTF-8.

    Returns:
        The photographs, shuffled in an order that is always the same.
    """
    if not root.exists():
        raise InputError(f"{root}: no such file or folder")
    files = [
        file
        for file in in_hash_order(find_published_split(root, "train", encoding))
        if file.photo and readable_lines(file.read()).any()
    ]
    if len(files) < 2:
        raise InputError(
            f"{root}: has {len(files)} labelled photographs with readable text, and needs one for "
            "each split"
        )
    return with_media(files, root, "train")


def find_footage(root: Path) -> list[Path]:
    """Return the videos under the folder ``root``, or ``root`` itself if it is a video."""
    found = [
        path
        for path in sorted(root.rglob("*") if root.is_dir() else [root])
        if path.suffix.lower() in VIDEO_SUFFIXES
        and path.is_file()
        and not is_system_file(path.name)
    ]
    if not found:
        raise InputError(f"{root}: is neither a video nor a folder with one")
    return found


class PhotoShot:
    """A shot of a labelled photograph from a handheld camera. Nothing occludes its text.

    Args:
        photo: The photograph and its labels.
        rng: The source of randomness.
        scenario: Gives the camera's speed and shake.
        size: The width and height of a frame.
    """

    def __init__(
        self,
        photo: DatasetVideo,
        rng: np.random.Generator,
        scenario: Scenario,
        size: tuple[int, int],
    ) -> None:
        image, labels = read_image(photo.pixels), photo.labels.read()
        self._size, extent = np.array(size), np.array(image.shape[1::-1])
        scale = min(_MAX_PHOTO_SCALE * (self._size / extent).max(), 1)
        shown = np.maximum(np.rint(extent * scale), 1).astype(int)
        self._image = cv2.resize(image, shown.tolist(), interpolation=cv2.INTER_AREA)
        self._quads, self._border_color = labels.quad * shown / extent, cv2.mean(self._image)[:3]
        small = Shapes.of(self._quads).short < _MIN_LEGIBLE_HEIGHT
        illegible = small | unreadable_rows(labels) | ~labels.text.present
        self.texts = ["###" if lost else text for text, lost in zip(labels.text, illegible)]
        # Around the text, but with as much of the view on the photograph as can be.
        middle, half = self._quads[readable_lines(labels)].mean((0, 1)), self._size / 2
        centre = np.clip(middle, np.minimum(half, shown / 2), np.maximum(shown - half, shown / 2))
        handheld = scenario._replace(shake=max(scenario.shake, _MIN_SHAKE))
        self._camera = Camera(rng, handheld, self._size, centre)

    def film(self, time: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return frame ``time``, each line's quad in it, and the visible fraction of each line."""
        image = cv2.warpPerspective(
            self._image,
            self._camera.view(time),
            self._size.tolist(),
            borderValue=self._border_color,
        )
        quads = self._camera.place(self._quads, time)
        return self._camera.blurred(image, time), quads, visible_fraction(quads, self._size)


class FootageShot:
    """A shot cut from a real video, cropped to fill the frame. Its own text gets no label.

    Args:
        path: The video.
        rng: Chooses the first frame.
        size: The width and height of a frame.
    """

    def __init__(self, path: Path, rng: np.random.Generator, size: tuple[int, int]) -> None:
        self._video, self._size = VideoFile(path), np.array(size)
        if not len(self._video):
            raise InputError(f"{path}: no frame of it can be decoded")
        self._start = int(rng.integers(len(self._video) // 2 + 1))
        self.texts: list[str] = []

    def film(self, time: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return frame ``time``, with no quads. The video starts again when it ends."""
        image = self._video.read((self._start + time) % len(self._video))
        extent = np.array(image.shape[1::-1])
        width, height = np.maximum(self._size * (extent / self._size).min(), 1).astype(int)
        left, top = (extent - (width, height)) // 2
        middle = image[top : top + height, left : left + width]
        picture = cv2.resize(middle, self._size.tolist(), interpolation=cv2.INTER_AREA)
        return picture, np.empty((0, 4, 2)), np.empty(0)

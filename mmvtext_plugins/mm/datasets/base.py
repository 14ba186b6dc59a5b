"""The base class of the detection and recognition datasets, which holds a split as tables."""

from __future__ import annotations

import copy
import logging
import os
from pathlib import Path
from typing import Any, Sequence

import numpy as np
from mmengine.dataset import BaseDataset, Compose
from mmengine.dataset.base_dataset import force_full_init
from mmengine.logging import print_log

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.labels import subsets
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.dataset.index import read_split
from mmvtext_plugins.formats.layout import (
    SPLITS,
    DatasetVideo,
    find_published_split,
    find_split,
    has_splits,
    with_media,
)
from mmvtext_plugins.mm.datasets.loading import with_video_loader
from mmvtext_plugins.video.pool import frame_path

_FILTERS = {
    "scenario": None,
    "exclude": None,
    "language": ("CH", "AN"),
    "category": ("caption", "scene"),
}


class PipelineInputError(InputError):
    """An error in the set-up of a pipeline. Unlike a damaged frame, it stops training."""


def default_root() -> str:
    """Return the default dataset folder: ``$MMVTEXT_DATA``, or else ``data/mmvtext``."""
    return os.environ.get("MMVTEXT_DATA") or "data/mmvtext"


class VideoTextDataset(BaseDataset):
    """The base class of our datasets: one split of labelled videos or photographs.

    It reads a dataset as it was downloaded, in any supported format.

    Args:
        split: ``train``, ``val`` (videos held out of the published training split), ``trainval``
            (both) or ``test``. The default is ``test`` in test mode, and otherwise ``train``.
        data_root: The dataset's folder. The default is ``$MMVTEXT_DATA``, or else ``data/mmvtext``.
        pipeline: The transforms. MMOCR's image loaders are replaced by ``LoadVideoFrame``.
        max_frames: Use only this many labelled frames from the start of each video.
        encoding: The encoding of the label files, if it is not UTF-8.
        filter_cfg: ``scenario`` (parts of folder names) and ``exclude`` (video names) choose
            videos; ``language`` (``CH``, ``AN``) and ``category`` (``caption``, ``scene``)
            choose boxes. Each is one value or a list.
        photos: Labelled photographs to mix into training: ``data_root`` is their folder, and
            ``share`` their part of each epoch's samples, by default 0.5.
        base_settings: Further arguments of MMEngine's ``BaseDataset``, such as ``test_mode`` and
            ``indices``.

    Attributes:
        photo_share: The share of each epoch that comes from ``photos``, or 0 if there are none.
        sample_video, sample_item: The index of each sample's video, and its frame or row in that
            video.
    """

    _fully_initialized: bool

    def __init__(
        self,
        split: str | None = None,
        data_root: str | None = None,
        pipeline: Sequence[Any] | None = None,
        max_frames: int | None = None,
        encoding: str | None = None,
        filter_cfg: dict[str, Any] | None = None,
        photos: dict[str, Any] | str | None = None,
        **base_settings: Any,
    ) -> None:
        self.split = split or ("test" if base_settings.get("test_mode") else "train")
        self.max_frames, self.encoding = max_frames, encoding
        self._filters = _checked_filters(filter_cfg or {})
        if self.split not in (*SPLITS, "trainval"):
            raise InputError(f"the split is {', '.join(SPLITS)} or trainval, not {self.split!r}")
        self._photo_root, self.photo_share = _checked_photos(photos) if photos else ("", 0.0)
        self._reported: set[int] = set()
        super().__init__(
            data_root=data_root or default_root(),
            pipeline=with_video_loader(list(pipeline or ())),
            **base_settings,
        )

    @property
    def pipeline(self) -> Any:
        return self._pipeline

    @pipeline.setter
    def pipeline(self, steps: Any) -> None:
        """MMOCR's ``ConcatDataset`` gives all its datasets one pipeline, with its own loader."""
        if isinstance(steps, Compose):
            steps = copy.copy(steps)  # keeps its class: MMOCR's browse_dataset gives its own
            steps.transforms = with_video_loader(steps.transforms)
        self._pipeline = steps

    @property
    def is_for_training(self) -> bool:
        """Whether this is a training split outside test mode."""
        return self.split.startswith("train") and not self.test_mode

    def items_of(self, table: TextTable) -> np.ndarray:
        """Return the frames or rows of one video's table that become samples."""
        raise NotImplementedError

    def describe(self, video: int, item: int) -> dict[str, Any]:
        """Return the ``frame_index`` and the labels of one frame or row of a video."""
        raise NotImplementedError

    def wanted_rows(self, table: TextTable) -> np.ndarray:
        """Return a mask of the rows that pass the language and category filters."""
        wanted = np.ones(len(table), bool)
        for kind in self._filters.keys() & {"language", "category"}:
            wanted &= np.any([subsets(table)[kind, name] for name in self._filters[kind]], axis=0)
        return wanted

    def _wants(self, video: DatasetVideo) -> bool:
        scenarios = self._filters.get("scenario", [""])
        in_scenario = any(name.lower() in video.labels.scenario.lower() for name in scenarios)
        return in_scenario and video.labels.name not in self._filters.get("exclude", ())

    def _find(self, folder: str) -> list[DatasetVideo]:
        root = Path(folder).expanduser().absolute()
        if self.split == "trainval":
            return with_media(find_published_split(root, "train", self.encoding), root, "train")
        videos = find_split(root, self.split, self.encoding)
        if self.split == "test" and not has_splits(root, self.encoding):
            message = f"{root} has no splits, so all of it is tested, whatever was trained on"
            print_log(message, "current", logging.WARNING)
        return videos

    def photo_samples(self) -> np.ndarray:
        """Return a mask of the samples that come from ``photos``."""
        is_photo: np.ndarray = self.sample_video >= self._first_photo
        return is_photo

    def full_init(self) -> None:
        """Read the split's labels, and list its samples."""
        if self._fully_initialized:
            return
        self.videos = list(filter(self._wants, self._find(self.data_root)))
        self._first_photo = len(self.videos)
        if self._photo_root:
            self.videos += self._find(self._photo_root)
        self.tables = []
        for table, problem in read_split(self.videos):
            if problem and self.split == "test":  # leaving it out would raise the score
                raise InputError(
                    f"{problem}. To test without it, put {table.name!r} in filter_cfg.exclude"
                )
            if problem:
                print_log(
                    f"Left out of the {self.split} split: {problem}", "current", logging.WARNING
                )
            self.tables.append(
                table.only_frames(table.labelled_frames[: self.max_frames])
                if self.max_frames
                else table
            )
        items = list(map(self.items_of, self.tables))
        if not sum(map(len, items)):
            raise InputError(
                f"{self.data_root}: nothing labelled is left in the {self.split} split"
            )
        self.sample_video = np.repeat(np.arange(len(items), dtype=np.int32), list(map(len, items)))
        self.sample_item = np.concatenate(items)
        self._fully_initialized = True
        if self._photo_root and self.photo_samples().all() == self.photo_samples().any():
            raise InputError(
                f"nothing labelled is left in one of {self.data_root} and {self._photo_root}"
            )
        if self._indices is not None:
            self.get_subset_(self._indices)

    def per_sample(self, of_video: Any) -> np.ndarray:
        """Compute one value per sample, by calling ``of_video(table, items)`` for each video."""
        edges = np.searchsorted(self.sample_video, np.arange(len(self.tables) + 1))
        items = (self.sample_item[start:stop] for start, stop in zip(edges, edges[1:]))
        return np.concatenate(list(map(of_video, self.tables, items)))

    @force_full_init
    def __len__(self) -> int:
        return len(self.sample_item)

    @force_full_init
    def get_data_info(self, idx: int) -> dict[str, Any]:
        return self.data_info(idx, int(self.sample_video[idx]), int(self.sample_item[idx]))

    def data_info(self, idx: int, video: int, item: int) -> dict[str, Any]:
        """Return the pipeline's input for a video's frame or row, as part of the sample ``idx``."""
        info = self.describe(video, item)
        path = self.videos[video].pixels
        return {
            "sample_idx": idx % len(self),
            "video_path": path,
            "img_path": str(frame_path(path, info["frame_index"])),
            **info,
        }

    def prepare_data(self, idx: int) -> Any:
        """Load a sample. In training a damaged frame gives None, so that another one is drawn."""
        try:
            return self.pack(idx)
        except InputError as error:
            if not self.is_for_training or isinstance(error, PipelineInputError):
                raise
            if self.sample_video[idx] not in self._reported:
                self._reported.add(self.sample_video[idx])
                print_log(f"Left out of training: {error}", "current", logging.WARNING)
            return None

    def pack(self, idx: int) -> Any:
        """Run the pipeline on the sample ``idx``, and return its output."""
        return self.pipeline(self.get_data_info(idx))

    @force_full_init
    def get_subset_(self, indices: int | Sequence[int]) -> None:
        """Keep only some samples. They stay in the order of their videos and frames."""
        if isinstance(indices, int):
            kept: Any = slice(indices) if indices >= 0 else slice(indices, None)
        else:
            kept = np.sort(np.arange(len(self))[list(indices)])
        self.sample_video, self.sample_item = self.sample_video[kept], self.sample_item[kept]

    @force_full_init
    def get_subset(self, indices: int | Sequence[int]) -> VideoTextDataset:
        subset = copy.copy(self)
        subset.get_subset_(indices)
        return subset


def _checked_photos(given: Any) -> tuple[str, float]:
    settings = given if isinstance(given, dict) else {"data_root": given}
    share = settings.get("share", 0.5)
    if "data_root" not in settings or settings.keys() - {"data_root", "share"}:
        raise InputError("photos takes data_root, a folder of labelled photographs, and share")
    if not isinstance(share, (int, float)) or not 0 < share < 1:
        raise InputError(f"photos.share is a number between 0 and 1, not {share!r}")
    return str(settings["data_root"]), share


def _checked_filters(given: dict[str, Any]) -> dict[str, list[str]]:
    filters = {}
    for kind, values in given.items():
        if kind not in _FILTERS:
            raise InputError(f"filter_cfg takes {', '.join(_FILTERS)}, not {kind!r}")
        filters[kind] = [values] if isinstance(values, str) else list(values)
        allowed = _FILTERS[kind]
        if allowed and not (filters[kind] and set(filters[kind]) <= set(allowed)):
            raise InputError(f"filter_cfg's {kind} is {' or '.join(allowed)}, not {values!r}")
    return filters

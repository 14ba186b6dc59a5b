"""What the detection and recognition datasets share: a split held as columns."""

from __future__ import annotations

import copy
import os
from typing import Any, Sequence

import numpy as np
from mmengine.dataset import BaseDataset
from mmengine.dataset.base_dataset import force_full_init

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.parallel import progress
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.layout import DatasetVideo, find_split
from mmvtext_plugins.mm.datasets.loading import with_video_loader


class VideoTextDataset(BaseDataset):
    """A split of MMVText or BOVText, as it is downloaded.

    Args:
        split: ``train``, ``val`` (videos held out of the published training split) or ``test``.
            By default ``test`` in test mode and ``train`` otherwise.
        data_root: The dataset's folder; by default ``$MMVTEXT_DATA``, else ``data/mmvtext``.
        max_frames: Use only this many labelled frames from the start of each video.
        encoding: That of the annotation files, if not UTF-8.

    Attributes:
        sample_video, sample_item: Each sample's video, and its frame or row there.
    """

    _fully_initialized: bool

    def __init__(
        self,
        split: str | None = None,
        data_root: str | None = None,
        pipeline: Sequence[Any] | None = None,
        max_frames: int | None = None,
        encoding: str | None = None,
        **base_settings: Any,
    ) -> None:
        self.split = split or ("test" if base_settings.get("test_mode") else "train")
        self.max_frames, self.encoding = max_frames, encoding
        super().__init__(
            data_root=data_root or os.environ.get("MMVTEXT_DATA") or "data/mmvtext",
            pipeline=with_video_loader(list(pipeline or ())),
            **base_settings,
        )

    def items_of(self, table: TextTable) -> np.ndarray:
        """The frames or rows of one video that are samples."""
        raise NotImplementedError

    def describe(self, video: int, item: int) -> dict[str, Any]:
        raise NotImplementedError

    def full_init(self) -> None:
        if self._fully_initialized:
            return
        self.videos: list[DatasetVideo] = find_split(self.data_root, self.split, self.encoding)
        self.tables = []
        for video in progress(self.videos, f"reading {self.split}", len(self.videos), "video"):
            table = video.labels.read()
            self.tables.append(table.only_frames(table.labelled_frames[: self.max_frames]))
        items = list(map(self.items_of, self.tables))
        self.sample_video = np.repeat(np.arange(len(items), dtype=np.int32), list(map(len, items)))
        self.sample_item = np.concatenate(items)
        if not len(self.sample_item):
            raise InputError(f"{self.data_root}: the {self.split} split has nothing labelled")
        self._fully_initialized = True
        if self._indices is not None:
            self.get_subset_(self._indices)

    @force_full_init
    def __len__(self) -> int:
        return len(self.sample_item)

    @force_full_init
    def get_data_info(self, idx: int) -> dict[str, Any]:
        video = int(self.sample_video[idx])
        info = self.describe(video, int(self.sample_item[idx]))
        path = self.videos[video].pixels
        return {
            "sample_idx": idx % len(self),
            "video_path": path,
            "img_path": str(path / f"{info['frame_index'] + 1}.jpg"),
            **info,
        }

    @force_full_init
    def get_subset_(self, indices: int | Sequence[int]) -> None:
        kept: Any = indices
        if isinstance(indices, int):
            kept = slice(indices) if indices >= 0 else slice(indices, None)
        self.sample_video, self.sample_item = self.sample_video[kept], self.sample_item[kept]

    @force_full_init
    def get_subset(self, indices: int | Sequence[int]) -> VideoTextDataset:
        subset = copy.copy(self)
        subset.get_subset_(indices)
        return subset

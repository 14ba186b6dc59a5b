"""A dataset of readable lines, straightened from the frames, for recognisers."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from mmocr.registry import DATASETS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import Shapes, reading_order, side_lengths
from mmvtext_plugins.core.labels import readable_lines
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.exports import MMOCR_METAINFO
from mmvtext_plugins.mm.datasets.base import VideoTextDataset
from mmvtext_plugins.mm.datasets.crop_cache import Crop, CropCache, crop_around
from mmvtext_plugins.runtime.parallel import progress
from mmvtext_plugins.video.pool import read_frame


@DATASETS.register_module()
class MMVTextRecogDataset(VideoTextDataset):
    """A dataset for text recognition, with one sample per readable box.

    Args:
        jitter: Move each edge at random by up to this share of the line's height, as a
            detector would.
        in_memory: Cut every line out at the start, and keep it in memory. This suits a small
            dataset.
        cache_gb: Without ``in_memory``, training keeps the lines that it has cut on disk, under
            ``$MMVTEXT_CACHE``, up to this many gigabytes. 0 reads every line from its video.
        settings: The arguments of :class:`VideoTextDataset`.
    """

    METAINFO: ClassVar[dict[str, Any]] = MMOCR_METAINFO["textrecog"]

    def __init__(
        self, jitter: float = 0.0, in_memory: bool = False, cache_gb: float = 100, **settings: Any
    ) -> None:
        if not isinstance(cache_gb, (int, float)) or not cache_gb >= 0:
            raise InputError(f"cache_gb is a number of gigabytes, or 0, not {cache_gb!r}")
        self.jitter, self.in_memory, self.cache_gb = jitter, in_memory, cache_gb
        self._crops: dict[tuple[int, int], Crop] = {}
        self._cache: CropCache | None = None
        super().__init__(**settings)

    def items_of(self, table: TextTable) -> np.ndarray:
        return np.flatnonzero(readable_lines(table) & self.wanted_rows(table))

    def full_init(self) -> None:
        if not self._fully_initialized:
            super().full_init()
            if self.in_memory:
                self._cut_crops()
            elif self.cache_gb and self.is_for_training:
                paths = [video.pixels for video in self.videos]
                self._cache = CropCache(paths, self.tables, self.jitter, self.cache_gb * 1e9)

    def aspect_ratios(self) -> np.ndarray:
        """Return each sample's long side divided by its short side."""
        return self.per_sample(lambda table, rows: np.divide(*Shapes.of(table.quad[rows])[1:3]))

    def keyframe_samples(self) -> np.ndarray:
        """Return a mask of the samples whose boxes were drawn by hand."""
        return self.per_sample(lambda table, rows: table.keyframe[rows])

    def sample_tracks(self) -> np.ndarray:
        """Return a number for each sample's track, which is unique in the split."""
        within_video = self.per_sample(lambda table, rows: table.track_index()[rows])
        numbers: np.ndarray = (
            self.sample_video.astype(np.int64) * (within_video.max() + 1) + within_video
        )
        return numbers

    def describe(self, video: int, item: int) -> dict[str, Any]:
        table = self.tables[video]
        info = {"frame_index": int(table.frame[item]), "instances": [{"text": table.text[item]}]}
        quad = table.quad[item]
        crop = self._cache.crop(video, item) if self._cache else self._crops.get((video, item))
        if crop:
            info["img"], quad = crop
        return {**info, "quad": jittered(quad, self.jitter) if self.jitter else quad}

    def _cut_crops(self) -> None:
        for video in progress(range(len(self.videos)), "cutting lines", len(self.videos), "video"):
            with suppress(InputError):  # a damaged frame is reported when it is drawn
                self._cut_crops_of(video)

    def _cut_crops_of(self, video: int) -> None:
        table = self.tables[video]
        shown, image = -1, np.empty((0, 0))
        for row in np.sort(self.sample_item[self.sample_video == video]).tolist():
            if table.frame[row] != shown:
                shown = int(table.frame[row])
                image = read_frame(self.videos[video].pixels, shown)
            self._crops[video, row] = crop_around(image, table.quad[row], self.jitter)


def jittered(quad: np.ndarray, share: float) -> np.ndarray:
    """Move each edge of a quad at random.

    Args:
        quad: The corners, of shape (4, 2).
        share: The largest move, as a share of the line's height.

    Returns:
        The moved quad, in reading order.
    """
    quad = reading_order(quad[None])[0]
    reach = share * min(side_lengths(quad))
    left, top, right, bottom = np.random.uniform(-reach, reach, 4)
    edges = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    moved: np.ndarray = quad + edges + np.random.uniform(-reach, reach, (4, 2)) / 4
    return moved

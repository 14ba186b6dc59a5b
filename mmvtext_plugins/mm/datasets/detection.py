"""Frames with their boxes, for detectors and spotters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from mmocr.registry import DATASETS

from mmvtext_plugins.core.geometry import reading_order, upright_bounds
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.evaluation.protocols import frame_text, unreadable_rows
from mmvtext_plugins.formats.layout import DatasetVideo
from mmvtext_plugins.mm.datasets.base import VideoTextDataset


@dataclass(frozen=True)
class FramePlace:
    """Where a sample lies: it is the ``position``-th of its video's ``count`` samples."""

    video: DatasetVideo
    split: str
    frame: int
    position: int
    count: int


@DATASETS.register_module()
class MMVTextDataset(VideoTextDataset):
    """One sample for each labelled frame, in order. See :class:`VideoTextDataset` for settings.

    Every packed sample gets a :class:`FramePlace` as ``frame_place``, whatever the pipeline's
    ``meta_keys``, so that a stock pipeline serves the spotter and the video metric.
    """

    METAINFO: ClassVar[dict[str, Any]] = {"category": [{"id": 0, "name": "text"}]}

    def items_of(self, table: TextTable) -> np.ndarray:
        return table.labelled_frames

    def describe(self, video: int, item: int) -> dict[str, Any]:
        table = self.tables[video]
        rows = slice(*np.searchsorted(table.frame, [item, item + 1]))
        ignored, texts = self._labels[video]
        quads = reading_order(table.quad[rows])
        instances = [
            {"polygon": quad, "bbox": box, "bbox_label": 0, "text": text, "ignore": ignore}
            for quad, box, text, ignore in zip(
                quads.reshape(-1, 8).tolist(),
                upright_bounds(quads).tolist(),
                texts[rows],
                ignored[rows].tolist(),
            )
        ]
        return {"frame_index": item, "instances": instances}

    @cached_property
    def _labels(self) -> list[Any]:
        return [(unreadable_rows(table), frame_text(table)) for table in self.tables]

    def prepare_data(self, idx: int) -> Any:
        packed = super().prepare_data(idx)
        if isinstance(packed, dict) and hasattr(packed.get("data_samples"), "set_field"):
            packed["data_samples"].set_field(self._place(idx), "frame_place", field_type="metainfo")
        return packed

    def _place(self, idx: int) -> FramePlace:
        video = self.sample_video[idx]
        start, stop = np.searchsorted(
            self.sample_video, np.array([video, video + 1], np.int32)
        ).tolist()
        frame = int(self.sample_item[idx])
        return FramePlace(
            self.videos[video], self.split, frame, idx % len(self) - start, stop - start
        )

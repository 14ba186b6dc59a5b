"""A dataset of frames with their boxes, for detectors and spotters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from mmocr.registry import DATASETS

from mmvtext_plugins.core.keyframes import distance_and_motion, keyframe_grid
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import CAPTION, SCENE, category_of
from mmvtext_plugins.formats.exports import MMOCR_METAINFO, mmocr_instances
from mmvtext_plugins.formats.layout import DatasetVideo
from mmvtext_plugins.mm.datasets.base import VideoTextDataset
from mmvtext_plugins.mm.datasets.reliability import IgnoreUnreliableBoxes

# With ``with_category``, a box's ``bbox_label``. It stays 0 where the dataset has no category.
SCENE_LABEL, CAPTION_LABEL = 1, 2
_LABEL_OF = {SCENE: SCENE_LABEL, CAPTION: CAPTION_LABEL}


@dataclass(frozen=True)
class FramePlace:
    """The position of a frame in its video and in the dataset.

    Attributes:
        video: The video's labels and pixels.
        split: The dataset's split.
        frame: The frame's index in the video, from 0.
        position, count: The frame's index, from 0, among the frames that the dataset takes from
            this video, and the number of those frames.
        last_frame: The index of the last of those frames.
    """

    video: DatasetVideo
    split: str
    frame: int
    position: int
    count: int
    last_frame: int


@DATASETS.register_module()
class MMVTextDataset(VideoTextDataset):
    """A dataset for text detection and spotting, with one sample per labelled frame, in order.

    A box that a filter leaves out is marked as ignored, and training skips the frames that are
    then left with none. Each instance also has ``track_id``.

    Whatever the pipeline's ``meta_keys``, a packed sample has ``video_name``, ``video_id`` (the
    video's index in this dataset), ``frame_id`` (from 0) and ``is_first_frame``. The last is true
    where the frame before belongs to another video or training sample, so a temporal model starts
    afresh there. Outside training it also has a :class:`FramePlace` as ``frame_place``, so that a
    stock pipeline serves the spotter and the video metric.

    Args:
        settings, named_settings: The arguments of :class:`VideoTextDataset`, by position or by
            name.
        with_category: Set ``bbox_label`` to 1 for scene text and to 2 for a caption.
    """

    METAINFO: ClassVar[dict[str, Any]] = MMOCR_METAINFO["textdet"]

    def __init__(self, *settings: Any, with_category: bool = False, **named_settings: Any) -> None:
        self.with_category = with_category
        self._motion_of_video: dict[int, np.ndarray] = {}
        super().__init__(*settings, **named_settings)

    def items_of(self, table: TextTable) -> np.ndarray:
        wanted = self.wanted_rows(table)
        return (
            np.unique(table.frame[wanted])
            if self.is_for_training and not wanted.all()
            else table.labelled_frames
        )

    def keyframe_samples(self) -> np.ndarray:
        """Return a mask of the samples that are keyframes."""
        return self.per_sample(lambda table, frames: np.isin(frames, keyframe_grid(table)))

    def describe(self, video: int, item: int) -> dict[str, Any]:
        span = self.tables[video].rows_of(item)
        rows = self.tables[video][span]
        instances = mmocr_instances(rows)
        for box, track, wanted in zip(instances, rows.track.tolist(), self.wanted_rows(rows)):
            box.update(track_id=track, ignore=box["ignore"] or not wanted)
        if self.with_category:
            for box, category in zip(instances, rows.category.map(category_of)):
                box["bbox_label"] = _LABEL_OF.get(category, 0)
        if any(isinstance(step, IgnoreUnreliableBoxes) for step in self.pipeline.transforms):
            for box, (distance, motion) in zip(instances, self._motion(video)[span].tolist()):
                box.update(keyframe_distance=distance, motion=motion)
        return {"frame_index": item, "instances": instances}

    def _motion(self, video: int) -> np.ndarray:
        if video not in self._motion_of_video:
            columns = distance_and_motion(self.tables[video])
            self._motion_of_video[video] = np.array(columns, np.float16).T
        return self._motion_of_video[video]

    def pack(self, idx: int) -> Any:
        place = self.place_of(idx)
        is_first = self.is_for_training or place.position == 0
        return self.identified(super().pack(idx), int(self.sample_video[idx]), place, is_first)

    def identified(self, packed: Any, video: int, place: FramePlace, is_first: bool) -> Any:
        """Add the video's and the frame's identity to the data sample in a pipeline's output."""
        sample = packed.get("data_samples") if isinstance(packed, dict) else None
        if sample is not None and hasattr(sample, "set_field"):
            facts = {"video_name": place.video.labels.name, "video_id": video}
            sample.set_metainfo({**facts, "frame_id": place.frame, "is_first_frame": is_first})
            if not self.is_for_training:  # set_metainfo would copy labels that are already read
                sample.set_field(place, "frame_place", field_type="metainfo")
        return packed

    def place_of(self, idx: int) -> FramePlace:
        """Return the position of the sample ``idx`` among its video's samples."""
        video = self.sample_video[idx]
        start, stop = np.searchsorted(
            self.sample_video, np.array([video, video + 1], np.int32)
        ).tolist()
        frame, last = self.sample_item[[idx, stop - 1]].tolist()
        return FramePlace(
            self.videos[video], self.split, frame, idx % len(self) - start, stop - start, last
        )

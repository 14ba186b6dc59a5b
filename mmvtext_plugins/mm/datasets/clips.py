"""A dataset of clips of frames with track ids, for temporal models."""

from __future__ import annotations

import itertools
import random
from typing import Any, Callable, Sequence

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import FUNCTIONS
from mmocr.registry import DATASETS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.mm.datasets.base import PipelineInputError
from mmvtext_plugins.mm.datasets.detection import CAPTION_LABEL, FramePlace, MMVTextDataset

# Stock transforms keep only a fixed set of values in step with the boxes. So until a frame is
# packed, a box's label is a tag of four numbers with these limits: the clip's serial number, the
# box's index in the clip, whether the box is in this frame, and its true label.
_TAG_LIMITS = 2**34, 2**24, 2, CAPTION_LABEL + 1
_serial_numbers = itertools.count(1)


@DATASETS.register_module()
class MMVTextClipDataset(MMVTextDataset):
    """A dataset of video clips. A sample is a list of frames with ``gt_instances.instances_id``.

    In training, a clip starts at each labelled frame. In testing, clips follow one another, so that
    each frame comes once, and a video's last clip may be shorter.

    A box keeps its id under any transform that keeps ``gt_bboxes_labels`` in step with the boxes.
    The pieces of a split box share its id, and a box pasted in from another clip gets -1.

    Args:
        clip_length: The number of frames in a clip. Near a video's end, a training clip starts
            earlier.
        clip_stride: The step between the frames of a training clip, in labelled frames.
        same_augmentation: Give all frames of a training clip the same random crop, flip and so on.
            To that end, the transforms before packing see the boxes of the whole clip on each
            frame. If false, each frame is augmented on its own.
        settings: The arguments of :class:`MMVTextDataset`.
    """

    def __init__(
        self,
        clip_length: int = 4,
        clip_stride: int = 1,
        same_augmentation: bool = True,
        **settings: Any,
    ) -> None:
        for name, value in (("clip_length", clip_length), ("clip_stride", clip_stride)):
            if not isinstance(value, int) or value < 1:
                raise InputError(f"{name} is a whole number from 1, not {value!r}")
        self.clip_length, self.clip_stride = clip_length, clip_stride
        self.same_augmentation = same_augmentation
        super().__init__(**settings)

    def items_of(self, table: TextTable) -> np.ndarray:
        return super().items_of(table)[:: 1 if self.is_for_training else self.clip_length]

    def pack(self, idx: int) -> Any:
        video = int(self.sample_video[idx])
        places = self._training_clip(idx) if self.is_for_training else self._test_clip(idx)
        frames = [self.data_info(idx, video, place.frame) for place in places]
        boxes = _ClipBoxes([frame["instances"] for frame in frames])
        is_shared = self.same_augmentation and self.is_for_training
        rewind, clip = _rewinder(), []
        for index, (frame, place) in enumerate(zip(frames, places)):
            if is_shared:
                rewind()
            packed = boxes.pack({**frame, **boxes.tagged(index, is_shared)}, self.pipeline)
            if packed is None:
                return None
            is_first = index == 0 if self.is_for_training else place.position == 0
            clip.append(self.identified(packed, video, place, is_first))
        return clip

    def _training_clip(self, idx: int) -> list[FramePlace]:
        place, offsets = self.place_of(idx), np.arange(self.clip_length) * self.clip_stride
        start = max(min(place.position, place.count - 1 - offsets[-1]), 0)
        positions = np.minimum(start + offsets, place.count - 1)
        return list(map(self.place_of, (idx % len(self) - place.position + positions).tolist()))

    def _test_clip(self, idx: int) -> list[FramePlace]:
        """Return the places of a clip's frames, counted over all the clips of its video."""
        clip, labelled = self.place_of(idx), self.tables[self.sample_video[idx]].labelled_frames
        frames, last_frames = (
            labelled[np.searchsorted(labelled, first) :][: self.clip_length].tolist()
            for first in (clip.frame, clip.last_frame)
        )
        count = (clip.count - 1) * self.clip_length + len(last_frames)
        return [
            FramePlace(clip.video, clip.split, frame, position, count, last_frames[-1])
            for position, frame in enumerate(frames, clip.position * self.clip_length)
        ]


@FUNCTIONS.register_module()
def clip_collate(clips: Sequence[Sequence[Any]]) -> Any:
    """Collate clips into one flat batch of frames, clip after clip.

    Args:
        clips: The samples of an :class:`MMVTextClipDataset`.

    Returns:
        The lists ``inputs`` and ``data_samples``, with one entry per frame.
    """
    return pseudo_collate([frame for clip in clips for frame in clip])


def _rewinder() -> Callable[[], None]:
    """Return a function that restores the random generators to their present state."""
    states = np.random.get_state(), random.getstate(), torch.get_rng_state()

    def rewind() -> None:
        np.random.set_state(states[0])
        random.setstate(states[1])
        torch.set_rng_state(states[2])

    return rewind


class _ClipBoxes:
    """The boxes of one clip. It tags them for the pipeline, and reads the tags that come out."""

    def __init__(self, frames: list[list[dict[str, Any]]]) -> None:
        self._serial = next(_serial_numbers)
        self._boxes = [box for boxes in frames for box in boxes]
        self._frame = np.repeat(np.arange(len(frames)), list(map(len, frames)))
        self._labels = np.array([box["bbox_label"] for box in self._boxes], np.int64)
        self._ids = np.array([*(box["track_id"] for box in self._boxes), NO_TRACK], np.int64)

    def tagged(self, frame: int, with_other_frames: bool) -> dict[str, Any]:
        """Return a frame's tagged boxes as input for the pipeline.

        Crops are drawn around boxes, so frames get the same crop only if they show the transform
        the same boxes. ``with_other_frames`` includes the boxes of the whole clip for that purpose.
        """
        is_own = self._frame == frame
        rows = np.flatnonzero(is_own | with_other_frames)
        parts = np.full(len(rows), self._serial), rows, is_own[rows].astype(int), self._labels[rows]
        tags = np.ravel_multi_index(parts, _TAG_LIMITS)
        boxes = [{**self._boxes[row], "bbox_label": tag} for row, tag in zip(rows, tags.tolist())]
        return {"instances": boxes, "gt_bboxes_labels": tags}

    def pack(self, results: Any, pipeline: Any) -> Any:
        """Run the pipeline. Gives None if a transform rejects the frame."""
        steps = iter(pipeline.transforms)
        for step in steps:
            results = _with_texts_in_step(step, results)
            if results is None:
                return None
            if "data_samples" in results:
                break
        sample = results.get("data_samples")
        if "labels" not in getattr(sample, "gt_instances", ()):
            raise PipelineInputError(
                "a clip's pipeline must pack gt_bboxes_labels, as PackTextDetInputs does"
            )
        for name in {"gt_instances", "ignored_instances"}.intersection(sample.keys()):
            setattr(sample, name, self._untagged(sample.get(name)))
        return Compose(list(steps))(results)

    def _untagged(self, instances: Any) -> Any:
        serial, rows, is_own, labels = np.unravel_index(
            instances.labels.long().numpy(), _TAG_LIMITS
        )
        if not serial.all():
            raise PipelineInputError(
                "a transform changed gt_bboxes_labels, which carry a clip's track ids until the "
                "frame is packed. Put that transform after the packing step"
            )
        instances.labels = torch.tensor(labels)
        instances.instances_id = torch.tensor(self._ids[np.where(serial == self._serial, rows, -1)])
        return instances[torch.tensor(is_own, dtype=torch.bool)]


def _with_texts_in_step(step: Callable[[Any], Any], results: Any) -> Any:
    """Apply a transform, and drop the ``gt_texts`` of dropped boxes. Several stock ones do not."""
    tags = np.asarray(results.get("gt_bboxes_labels", ())).tolist()
    text_of = dict(zip(tags, results.get("gt_texts", ())))
    results = step(results)
    if text_of and results and results.keys() >= {"gt_texts", "gt_bboxes_labels"}:
        kept = np.asarray(results["gt_bboxes_labels"]).tolist()
        if kept != tags:
            results["gt_texts"] = [text_of.get(tag, "") for tag in kept]
    return results

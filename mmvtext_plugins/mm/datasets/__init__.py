"""Datasets, samplers and transforms."""

from mmvtext_plugins.mm.datasets.augmentation import RandomColor, RandomWarp
from mmvtext_plugins.mm.datasets.clips import MMVTextClipDataset
from mmvtext_plugins.mm.datasets.columns import RandomColumn
from mmvtext_plugins.mm.datasets.detection import MMVTextDataset
from mmvtext_plugins.mm.datasets.line_collation import line_collate
from mmvtext_plugins.mm.datasets.loading import LoadVideoFrame
from mmvtext_plugins.mm.datasets.ppocr_inputs import PPOCRResize, PPOCRResizeLine, RandomLineDamage
from mmvtext_plugins.mm.datasets.pretraining import PretrainingLines
from mmvtext_plugins.mm.datasets.recognition import MMVTextRecogDataset
from mmvtext_plugins.mm.datasets.reliability import IgnoreUnreliableBoxes
from mmvtext_plugins.mm.datasets.samplers import (
    FrameSampler,
    KeyframeSampler,
    TrackSampler,
    VideoBatchSampler,
    VideoSampler,
    WidthBatchSampler,
)

__all__ = [
    "FrameSampler",
    "IgnoreUnreliableBoxes",
    "KeyframeSampler",
    "LoadVideoFrame",
    "MMVTextClipDataset",
    "MMVTextDataset",
    "MMVTextRecogDataset",
    "PPOCRResize",
    "PPOCRResizeLine",
    "PretrainingLines",
    "RandomColor",
    "RandomColumn",
    "RandomLineDamage",
    "RandomWarp",
    "TrackSampler",
    "VideoBatchSampler",
    "VideoSampler",
    "WidthBatchSampler",
    "line_collate",
]

"""Datasets, samplers and transforms."""

from mmvtext_plugins.mm.datasets.augmentation import RandomColor, RandomWarp
from mmvtext_plugins.mm.datasets.detection import MMVTextDataset
from mmvtext_plugins.mm.datasets.loading import LoadVideoFrame
from mmvtext_plugins.mm.datasets.recognition import MMVTextRecogDataset
from mmvtext_plugins.mm.datasets.samplers import FrameSampler, VideoSampler, WidthBatchSampler

__all__ = [
    "FrameSampler",
    "LoadVideoFrame",
    "MMVTextDataset",
    "MMVTextRecogDataset",
    "RandomColor",
    "RandomWarp",
    "VideoSampler",
    "WidthBatchSampler",
]

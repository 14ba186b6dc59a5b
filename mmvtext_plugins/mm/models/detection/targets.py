"""The base class of the detectors' losses, whose target maps are drawn only near each box."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple, Sequence

import numpy as np
import torch
from torch import nn

from mmvtext_plugins.core.geometry import polygons_to_quads, side_lengths
from mmvtext_plugins.mm.samples import as_array

Window = Any  # a pair of slices


class Box(NamedTuple):
    """One true box, for drawing target maps. ``label`` is the dataset's ``bbox_label``."""

    quad: np.ndarray
    width: float
    height: float
    ignored: bool
    label: int

    def margin(self, shrink_ratio: Any) -> Any:
        """Return how far DB and PSENet move each edge in: area * (1 - r^2) / perimeter."""
        share = 1 - np.square(shrink_ratio)
        return share * self.width * self.height / (2 * (self.width + self.height))

    def depths(
        self, shape: Sequence[int], reach: float = 1, stride: int = 1
    ) -> tuple[Window, np.ndarray]:
        """Measure how far each pixel near the box lies inside each of its four edges.

        Args:
            shape: The map's height and width.
            reach: How far beyond the box to measure, in the image's pixels.
            stride: The size of one pixel of the map, in the image's pixels.

        Returns:
            The window of the map, and the distances to the top, right, bottom and left edges.
        """
        low = np.clip((self.quad.min(0) - reach) // stride, 0, shape[::-1]).astype(int)
        high = np.clip((self.quad.max(0) + reach) // stride + 1, 0, shape[::-1]).astype(int)
        x, y = ((np.arange(*span, dtype=np.float32) + 0.5) * stride for span in zip(low, high))
        corner = self.quad.astype(np.float32)
        edge = corner[[1, 2, 3, 0]] - corner
        along = edge / np.maximum(np.hypot(*edge.T), 1e-6)[:, None]
        by_row = (y - corner[:, 1:]) * along[:, :1]
        by_column = (corner[:, :1] - x) * along[:, 1:]
        # Where two corners coincide, there is no edge to be outside of.
        by_row[~along.any(1)] = np.hypot(self.width, self.height)
        return np.s_[low[1] : high[1], low[0] : high[0]], by_row[..., None] + by_column[:, None]


def boxes_of(instances: Any) -> list[Box]:
    """Convert a sample's ``gt_instances`` to a list of boxes."""
    quads = polygons_to_quads(map(as_array, instances.polygons))
    widths, heights = np.maximum(side_lengths(quads), 1e-3).tolist()
    labels = instances.get("labels", torch.zeros(len(quads))).tolist()
    return list(map(Box, quads, widths, heights, instances.ignored.tolist(), labels))


class MapLoss(nn.Module):
    """The base class of losses on target maps.

    ``TargetHook`` makes the loader's workers draw the maps. A sample that arrives without them gets
    them here.

    Attributes:
        counts: The numbers of frames that teach nothing about text, for ``InputCountHook``.
    """

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def draw(self, boxes: list[Box], shape: tuple[int, int]) -> np.ndarray:
        """Draw maps of shape (channels, height, width). A pixel of all zeros is not trained on."""
        raise NotImplementedError

    def add_targets(self, packed: dict[str, Any]) -> dict[str, Any]:
        """Add the target maps to a packed sample, as the last step of a training pipeline."""
        sample = packed["data_samples"]
        sample.target_maps = self._maps_of(sample)
        return packed

    def _maps_of(self, sample: Any) -> torch.Tensor:
        if "target_maps" in sample:
            maps: torch.Tensor = sample.target_maps
            return maps
        return torch.from_numpy(self.draw(boxes_of(sample.gt_instances), sample.img_shape[:2]))

    def targets(self, samples: Sequence[Any], size: Sequence[int], device: Any) -> torch.Tensor:
        """Return the batch's maps, channel first, padded to ``size`` as its images were."""
        drawn = list(map(self._maps_of, samples))
        batch = drawn[0].new_zeros((len(drawn[0]), len(drawn), *size), device=device)
        for index, (sample, maps) in enumerate(zip(samples, drawn)):
            batch[:, index, : maps.shape[1], : maps.shape[2]] = maps[:, : size[0], : size[1]]
            ignored = sample.gt_instances.ignored.tolist()
            self.counts["frames with no text"] += not ignored
            self.counts["frames with only ignored boxes"] += bool(ignored) and all(ignored)
        return batch

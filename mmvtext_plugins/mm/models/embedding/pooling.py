"""Pooling a network's features over each quad and over its surroundings."""

from __future__ import annotations

from typing import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mmvtext_plugins.core.geometry import reading_order

# Rows and columns of the cells that a region is cut into, and of the points averaged in a cell.
CELLS, _POINTS = (3, 6), (2, 4)
# The surroundings reach this many line heights beyond the box. They tell copies of a word apart.
_CONTEXT = 3


def pool_quads(maps: Mapping[int, Tensor], quads: np.ndarray) -> Tensor:
    """Average the features in a grid of cells, laid over each quad and over its surroundings.

    Args:
        maps: One image's feature maps, each of shape (channels, height, width), by their strides.
        quads: Corners in the image's pixels, of shape (boxes, 4, 2).

    Returns:
        Shape (boxes, 2 x all channels, *CELLS). Points outside the image count as 0.
    """
    corners = reading_order(quads)
    regions = np.stack([corners, _grown(corners, _CONTEXT)], 1)
    down, across = ((np.arange(count) + 0.5) / count for count in np.multiply(CELLS, _POINTS))
    down, across = np.meshgrid(down, across, indexing="ij")
    shares = [(1 - down) * (1 - across), (1 - down) * across, down * across, down * (1 - across)]
    points = np.einsum("chw,brcx->brhwx", shares, regions).reshape(1, -1, down.shape[1], 2)
    pooled = []
    for stride, features in maps.items():
        size = np.array(features.shape[:0:-1]) * stride
        grid = torch.as_tensor(points / size * 2 - 1, dtype=torch.float32, device=features.device)
        sampled = functional.grid_sample(features[None].float(), grid, align_corners=False)
        cells = functional.avg_pool2d(sampled, _POINTS) if len(quads) else sampled
        pooled.append(cells.reshape(len(features), len(quads), 2, *CELLS))
    return torch.cat(pooled).permute(1, 2, 0, 3, 4).flatten(1, 2)


def jittered(quads: np.ndarray, spread: float) -> np.ndarray:
    """Move each side of each quad at random, as a detector's boxes vary from frame to frame.

    Args:
        quads: The corners, of shape (boxes, 4, 2).
        spread: The standard deviation of the top's and bottom's shifts, in line heights. The ends
            move twice as far.

    Returns:
        The moved quads, in reading order.
    """
    shifts = np.random.normal(0, spread, (len(quads), 4)) * [2, 1, 2, 1]
    return _grown(reading_order(quads), shifts.clip(-0.4, None))


def _grown(corners: np.ndarray, margins: float | np.ndarray) -> np.ndarray:
    """Quads with their left, top, right and bottom sides moved out by so many line heights."""
    axes = np.stack([corners[:, [1, 2]] - corners[:, [0, 3]], corners[:, [3, 2]] - corners[:, :2]])
    across, down = axes.mean(2)
    width, height = (np.linalg.norm(axis, axis=1, keepdims=True) + 1e-6 for axis in (across, down))
    reach = np.broadcast_to(margins, (len(corners), 4)) * np.minimum(width, height)
    along_x = reach[:, [0, 2, 2, 0], None] * np.c_[[-1, 1, 1, -1]] * (across / width)[:, None]
    along_y = reach[:, [1, 1, 3, 3], None] * np.c_[[-1, -1, 1, 1]] * (down / height)[:, None]
    grown: np.ndarray = corners + along_x + along_y
    return grown

"""mmcv's deformable convolution, RoIAlign and NMS, built on torch and torchvision.

Each function takes the arguments of the mmcv op of the same name, in the same order.
"""

from __future__ import annotations

from typing import Any

import torch
import torchvision.ops
from torch import Tensor
from torch.nn import functional
from torch.nn.modules.utils import _pair

from mmvtext_plugins.core.errors import InputError


def _widened(tensor: Tensor | None) -> Any:
    """The tensor in float32 or wider, since torchvision's ops have no bf16 kernels."""
    return None if tensor is None else tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def modulated_deform_conv2d(
    features: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    *groups: Any,
) -> Tensor:
    """Deformable convolution, version 2. The tensors' shapes already imply the ``groups``."""
    tensors = map(_widened, (features, offset, weight, bias))
    geometry = map(_pair, (stride, padding, dilation))
    output: Tensor = torchvision.ops.deform_conv2d(*tensors, *geometry, mask=_widened(mask))
    return output.to(offset.dtype)


def deform_conv2d(features: Tensor, offset: Tensor, weight: Tensor, *settings: Any) -> Tensor:
    """Deformable convolution, version 1, which has neither a mask nor a bias."""
    return modulated_deform_conv2d(features, offset, None, weight, None, *settings)


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int = 0) -> Tensor:
    """Apply non-maximum suppression, and return the rows that are kept, best first.

    ``offset`` is added to each box's size.
    """
    boxes = _widened(boxes)
    boxes = boxes + boxes.new_tensor([0, 0, offset, offset])
    kept: Tensor = torchvision.ops.nms(boxes, scores.to(boxes), iou_threshold)
    return kept


def roi_align(
    features: Tensor,
    rois: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    pool_mode: str = "avg",
    aligned: bool = True,
) -> Tensor:
    """Pool the features in each row (image, left, top, right, bottom) of ``rois``."""
    if pool_mode != "avg":
        raise InputError(f"RoIAlign with pool_mode={pool_mode!r} needs a full build of mmcv")
    wide = _widened(features)
    pooled: Tensor = torchvision.ops.roi_align(
        wide, rois.to(wide), _pair(output_size), spatial_scale, sampling_ratio, aligned
    )
    return pooled.to(features.dtype)


def roi_align_rotated(
    features: Tensor,
    rois: Tensor,
    output_size: Any,
    spatial_scale: float,
    sampling_ratio: int = 0,
    aligned: bool = True,
    clockwise: bool = False,
) -> Tensor:
    """Pool the features in each row (image, x, y, width, height, radians) of ``rois``.

    Each output cell is the mean of a grid of bilinear samples. The grid has ``sampling_ratio``
    samples along each side, or with 0 about one sample for each pixel.
    """
    wide, (rows, columns) = _widened(features), _pair(output_size)
    rois = rois.detach().to(wide)
    centres = rois[:, 1:3] * spatial_scale - (0.5 if aligned else 0)
    sizes = (rois[:, 3:5] * spatial_scale).clamp(min=0 if aligned else 1)
    angles = -rois[:, 5] if clockwise else rois[:, 5]
    cells = rois.new_tensor([columns, rows])
    grids = torch.full_like(sizes, sampling_ratio) if sampling_ratio > 0 else (sizes / cells).ceil()

    # Each sample is one row of a flat list, since the grids differ from box to box.
    grids = grids.long()
    per_cell = grids.prod(1).repeat_interleave(rows * columns)
    cell = torch.repeat_interleave(per_cell)
    number = torch.arange(len(cell), device=cell.device) - (per_cell.cumsum(0) - per_cell)[cell]
    box = torch.div(cell, rows * columns, rounding_mode="floor")
    in_cell = (_column_and_row(number, grids[box, 0]).to(wide) + 0.5) / grids[box]
    in_box = (_column_and_row(cell % (rows * columns), columns) + in_cell) / cells - 0.5
    across, down = (in_box * sizes[box]).unbind(1)
    cos, sin = angles.cos()[box], angles.sin()[box]
    points = centres[box] + torch.stack([across * cos + down * sin, down * cos - across * sin], 1)

    sums = wide.new_zeros(wide.shape[1], len(per_cell))
    for index, image in enumerate(wide):
        own = rois[box, 0] == index
        sums = sums.index_add(1, cell[own], _bilinear_samples(image, points[own]))
    means = (sums / per_cell.clamp(min=1)).view(len(sums), len(rois), rows, columns)
    pooled: Tensor = means.transpose(0, 1).contiguous().to(features.dtype)
    return pooled


def _column_and_row(number: Tensor, width: Tensor | int) -> Tensor:
    return torch.stack([number % width, torch.div(number, width, rounding_mode="floor")], 1)


def _bilinear_samples(image: Tensor, points: Tensor) -> Tensor:
    """Channels by points. The image's edge extends for one pixel, and beyond that all is 0."""
    size = points.new_tensor([image.shape[2], image.shape[1]])
    grid = ((2 * points + 1) / size - 1)[None, None]
    samples = functional.grid_sample(image[None], grid, padding_mode="border", align_corners=False)
    return samples[0, :, 0] * ((points >= -1) & (points <= size)).all(1)

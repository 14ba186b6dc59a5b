"""Our versions of compiled ops, called through mmcv as its users call them."""

import math
from collections import deque

import numpy as np
import pytest
import torch
from mmcv import ops
from mmengine.registry import init_default_scope
from mmocr.registry import MODELS
from support import CONFIGS, rect
from torch.nn import functional

from mmvtext_plugins import InputError
from mmvtext_plugins.core.geometry import iou_matrix
from mmvtext_plugins.mm.configs import read_config
from mmvtext_plugins.mm.ops.lanms import merge_quadrangles

RAMP = torch.arange(400.0).view(1, 1, 20, 20)  # each pixel holds 20 y + x


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("modulated", [False, True])
def test_deformable_convolution_with_whole_offsets_is_a_convolution_of_the_moved_image(modulated):
    kind = ops.ModulatedDeformConv2d if modulated else ops.DeformConv2d
    layer = kind(4, 6, 3, stride=2, dilation=2, groups=2, deform_groups=2, bias=False)
    image = torch.rand(2, 4, 9, 9, requires_grad=True)
    offset = torch.tensor([1.0, 2.0]).repeat(18).view(1, 36, 1, 1).expand(2, 36, 3, 3)
    output = layer(image, offset, *[torch.full((2, 18, 3, 3), 0.5)] * modulated)
    moved = functional.pad(image[..., 1:, 2:], (0, 2, 0, 1))  # an offset is down, then across
    expected = functional.conv2d(moved, layer.weight, None, 2, 0, 2, 2) / (1 + modulated)
    assert torch.allclose(output, expected, atol=1e-6)
    ours, right = (torch.autograd.grad(maps.sum(), image)[0] for maps in (output, expected))
    assert torch.allclose(ours, right, atol=1e-6)


@pytest.mark.parametrize("precision", ["float32", "bf16"])
def test_our_detector_takes_a_deformable_backbone(precision):
    init_default_scope("mmocr")
    backbone = {"depth": 50, "stem_channels": 4, "base_channels": 4, "dcn": {"type": "DCNv2"}}
    settings = {"precision": precision, "backbone": {**backbone, "stage_with_dcn": [True] * 4}}
    config = read_config(CONFIGS / "dbnet_small_mmvtext.py", {"model": settings})
    detector, image = MODELS.build(config.model).eval(), torch.rand(1, 3, 64, 64)
    assert torch.allclose(detector.maps(image), detector(image), atol=0.02)


def test_nms_keeps_the_best_of_overlapping_boxes():
    boxes = torch.tensor([[0.0, 0, 4, 4], [2, 0, 6, 4], [20, 20, 24, 24]])
    scores = torch.tensor([0.5, 0.9, 0.7])
    # The first two have an IoU of 2/6, or of 3/7 when sizes count both edge pixels.
    assert ops.nms(boxes, scores, 0.4)[1].tolist() == [1, 2, 0]
    assert ops.nms(boxes, scores, 0.4, offset=1)[1].tolist() == [1, 2]


def test_roi_align_gives_the_value_at_each_cells_middle():
    rois = torch.tensor([[0.0, 4, 8, 12, 16]])
    # At half scale the cells' middles are at x = 2.5 and 4.5, and y = 4.5 and 6.5.
    assert ops.RoIAlign(2, 0.5)(RAMP, rois).flatten().tolist() == [92.5, 94.5, 132.5, 134.5]
    with pytest.raises(InputError, match="full build of mmcv"):
        ops.RoIAlign(2, pool_mode="max")(RAMP, rois)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("sampling_ratio", [0, 2])
def test_rotated_roi_align_at_no_angle_is_roi_align(aligned, sampling_ratio):
    images = torch.rand(2, 3, 12, 16, dtype=torch.double, requires_grad=True)
    image = torch.randint(2, (40, 1))
    centres, sizes = torch.rand(40, 2).double() * 44 - 6, torch.rand(40, 2).double() ** 2 * 30
    settings = (3, 2), 0.5, sampling_ratio
    if not aligned:  # the two ops widen a box of under one pixel in different directions
        sizes = sizes.clamp(min=2)
    upright = ops.RoIAlign(*settings, aligned=aligned)(
        images, torch.cat([image, centres - sizes / 2, centres + sizes / 2], 1)
    )
    rotated = ops.RoIAlignRotated(*settings, aligned=aligned)(
        images, torch.cat([image, centres, sizes, image * 0], 1)
    )
    assert torch.allclose(rotated, upright)
    ours, right = (torch.autograd.grad((x**2).sum(), images)[0] for x in (rotated, upright))
    assert torch.allclose(ours, right)


@pytest.mark.parametrize(("clockwise", "rise"), [(False, 1), (True, -1)])
def test_rotated_roi_align_turns_as_mmcv_does(clockwise, rise):
    # The right cell's middle is 4 across and 3 up from (10, 10), or 3 down when clockwise.
    rois = torch.tensor([[0, 10.5, 10.5, 20, 2, math.atan2(3, 4)]])
    pooled = ops.RoIAlignRotated((1, 2), 1.0, clockwise=clockwise)(RAMP, rois)
    assert pooled.flatten().tolist() == pytest.approx([206 + 60 * rise, 214 - 60 * rise])


def test_rotated_roi_align_gives_the_values_of_mmcvs_own_test():
    image = torch.tensor([[[[1.0, 2], [3, 4]]]], requires_grad=True)
    rois = torch.tensor([[0, 0.5, 0.5, 1, 1, math.pi / 2]])
    pooled = ops.roi_align_rotated(image, rois, (2, 2), 1.0, 2, True)
    pooled.sum().backward()
    assert pooled.flatten().tolist() == pytest.approx([1.5, 1, 1.75, 1.25])
    assert image.grad.flatten().tolist() == pytest.approx([3.0625, 0.4375, 0.4375, 0.0625])
    assert ops.roi_align_rotated(image, rois[:0], (2, 2), 1.0).shape == (0, 1, 2, 2)


def _row(digits):
    return np.array([list(map(int, digits))], np.int32)


@pytest.mark.parametrize(("least_area", "grown"), [(1, "0111122220"), (2, "0111111110")])
def test_contour_expand_grows_each_kernel_through_one_scale_at_a_time(least_area, grown):
    # Without the middle scale, the first kernel would reach the sixth pixel as soon as the second.
    masks = np.array([_row("0111111110"), _row("0011001110"), _row("0011000010")], np.uint8)
    labels = ops.contour_expand(masks, _row("0011000020"), least_area, 3)
    assert np.array_equal(labels, _row(grown))


def test_pixel_group_stops_at_a_far_embedding_and_at_the_end_of_the_text():
    embedding = np.array([1, 0, 2, 3.9, 4, 9, 9, 9, 9], np.float32).reshape(1, -1, 1)
    kernels, score = _row("011000200"), _row("123456789").astype(np.float32)
    text, contour = _row("111111101") > 0, (kernels > 0).astype(np.uint8)
    assert ops.pixel_group(score, text, embedding, kernels, contour, 3, 3.0) == [
        [0, 0],
        [2.5, 4, 0, 0, 1, 0, 2, 0, 3, 0],
        [6.5, 2, 5, 0, 6, 0],
    ]


@pytest.mark.parametrize("seed", range(5))
def test_pixel_group_equals_a_flood_fill(seed):
    rng = np.random.default_rng(seed)
    text, embedding = rng.random((9, 14)) < 0.85, rng.normal(size=(9, 14, 4)).astype(np.float32)
    kernel = np.zeros((9, 14), np.int32)
    kernel[4, 6:8] = 1
    near = text & (np.linalg.norm(embedding - embedding[4, 6:8].mean(0), axis=2) < 2.8)
    allowed = set(zip(*np.nonzero(near.T)))
    reached, queue = {(6, 4), (7, 4)}, deque([(6, 4), (7, 4)])
    while queue:
        x, y = queue.popleft()
        new = {(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)} & allowed - reached
        reached |= new
        queue += new
    _, group = ops.pixel_group(embedding[..., 0], text, embedding, kernel, kernel, 2, 2.8)
    assert set(zip(group[2::2], group[3::2])) == reached and group[1] == len(reached) > 20


def test_locality_aware_nms_merges_neighbours_and_suppresses_the_rest():
    backwards = np.reshape(rect(4, 0, 20, 10), (4, 2))[::-1].ravel()
    boxes = [[*rect(0, 0, 20, 10), 1], [*backwards, 3], [*rect(50, 0, 20, 10), 5]]
    boxes += [[*rect(5, 1, 20, 10), 2], [*rect(90, 0, 0, 0), 1]]
    assert merge_quadrangles(np.array(boxes), 0.3).tolist() == [
        [*rect(50, 0, 20, 10), 5],
        [*rect(3, 0, 20, 10), 4],
        [*rect(90, 0, 0, 0), 1],
    ]
    assert merge_quadrangles(np.zeros((0, 9))).shape == (0, 9)


@pytest.mark.parametrize("seed", range(3))
def test_locality_aware_nms_leaves_no_overlap(seed):
    rng = np.random.default_rng(seed)
    corners = np.array([-8 - 5j, 8 - 5j, 8 + 5j, -8 + 5j]) * np.exp(1j * rng.random((200, 1)))
    corners += rng.random((200, 2)) @ [[60], [60j]]
    kept = merge_quadrangles(np.column_stack([corners.view(float), rng.random(200)]), 0.25)
    quads = kept[:, :8].reshape(-1, 4, 2).astype(float)
    assert 0.2 < np.triu(iou_matrix(quads, quads), 1).max() < 0.2501

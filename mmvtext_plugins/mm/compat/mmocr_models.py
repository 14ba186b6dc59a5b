"""Repairs for the MMOCR models that would crash, hang or diverge in training on video."""

from __future__ import annotations

import functools
from typing import Any, Callable

import cv2
import numpy as np
from mmocr.models.textdet import DRRGModuleLoss, FCEModuleLoss, TextSnakeModuleLoss
from mmocr.models.textdet.heads import drrg_head
from mmocr.models.textdet.module_losses import drrg_module_loss
from mmocr.models.textdet.postprocessors import TextSnakePostprocessor
from mmocr.models.textrecog.module_losses import CTCModuleLoss

from mmvtext_plugins.mm.ops.lanms import merge_quadrangles


def repair_models() -> None:
    """Patch MMOCR's DRRG, TextSnake, FCENet and CTC loss so that they can train on video."""
    for module in (drrg_head, drrg_module_loss):
        if module.la_nms is None:  # the package lanms is not installed
            module.la_nms = merge_quadrangles
    if not _opencv_takes_target_colours():
        for loss in (TextSnakeModuleLoss, DRRGModuleLoss):
            loss._draw_center_region_maps = _in_float64(loss._draw_center_region_maps)
    for loss in (TextSnakeModuleLoss, DRRGModuleLoss, FCEModuleLoss):
        loss._get_target_single = _ignoring_degenerate_boxes(loss._get_target_single)
    TextSnakePostprocessor._centralize = staticmethod(
        _with_least_radius(TextSnakePostprocessor._centralize)
    )
    # A whole line often needs more columns than CRNN has. Its infinite loss makes every weight NaN.
    CTCModuleLoss.__init__ = functools.partialmethod(CTCModuleLoss.__init__, zero_infinity=True)


def _opencv_takes_target_colours() -> bool:
    """Whether ``fillPoly`` takes a float32 plus a float, which NumPy 2 no longer makes float64."""
    try:
        cv2.fillPoly(np.zeros((1, 1)), [np.zeros((3, 2), np.int32)], np.float32(1) + 1e-8)
    except (cv2.error, TypeError):
        return False
    return True


def _in_float64(draw: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(draw)
    def repaired(self: Any, top: Any, bottom: Any, centre: Any, *maps: Any) -> None:
        draw(self, *(line.astype(np.float64) for line in (top, bottom, centre)), *maps)

    return repaired


def _ignoring_degenerate_boxes(draw_targets: Callable[..., Any]) -> Callable[..., Any]:
    """Mark as ignored a box with no centre line, which would stop the training.

    The frame's edge cuts a box down to a triangle or a point as its text leaves the view.
    """

    @functools.wraps(draw_targets)
    def repaired(self: Any, sample: Any) -> Any:
        for row, polygon in enumerate(sample.gt_instances.polygons):
            corners = np.reshape(polygon, (-1, 2))
            sides = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)
            if np.count_nonzero(sides > 1e-5) < 4 or np.ptp(corners, axis=0).max() < 1:
                sample.gt_instances.ignored[row] = True
        return draw_targets(self, sample)

    return repaired


def _with_least_radius(centralize: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Give TextSnake's search for the edge of a line a radius of at least one pixel.

    Each step of the search is a share of the predicted radius. If that is near 0, validating a
    barely trained network takes hours. A disk of under one pixel is never drawn anyway.
    """

    @functools.wraps(centralize)
    def repaired(points: Any, cos: Any, sin: Any, radius: Any, *rest: Any, **named: Any) -> Any:
        return centralize(points, cos, sin, np.maximum(np.abs(radius), 1), *rest, **named)

    return repaired

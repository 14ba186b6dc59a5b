"""Repairs to the stock transforms that would mix up a clip's boxes or its random draws."""

from __future__ import annotations

import functools
from typing import Any, Callable, Dict, Sequence

import numpy as np
from mmocr.datasets.transforms import ImgAugWrapper, MMDet2MMOCR, TextDetRandomCropFlip

Results = Dict[str, Any]

_BOX_KEYS = "gt_bboxes", "gt_bboxes_labels", "gt_ignored", "gt_ignore_flags", "gt_texts"


def repair_transforms() -> None:
    """Patch ``TextDetRandomCropFlip``, ``MMDet2MMOCR`` and ``ImgAugWrapper``.

    Their methods are replaced in place, so that a transform inside a wrapper is repaired too.
    """
    for kind, method, repair in (
        (TextDetRandomCropFlip, "_random_crop_flip_polygons", _flip_with_labels),
        (MMDet2MMOCR, "transform", _trace_masks_with_labels),
        (ImgAugWrapper, "transform", _draw_from_numpys_seed),
    ):
        setattr(kind, method, functools.partialmethod(repair, getattr(kind, method)))


def _values_of_boxes(results: Results, rows: Sequence[int], count: int) -> Results:
    """Select ``rows`` from each value in ``results`` that has one entry per box."""
    values = {key: results[key] for key in _BOX_KEYS if len(results.get(key, ())) == count > 0}
    return {
        key: [value[row] for row in rows] if isinstance(value, list) else value[np.array(rows, int)]
        for key, value in values.items()
    }


def _flip_with_labels(self: Any, flip: Callable[..., Results], results: Results) -> Results:
    """Flip, and reorder the labels. MMOCR moves flipped polygons to the end, without labels."""
    polygons = [np.array(polygon).ravel() for polygon in results["gt_polygons"]]
    flipped = flip(self, {**results, "gt_polygons": polygons})
    # It flips each polygon in place, so the address of the points says which one it is.
    row_at = {polygon.ctypes.data: row for row, polygon in enumerate(polygons)}
    rows = [row_at[polygon.ctypes.data] for polygon in flipped["gt_polygons"]]
    return {**flipped, **_values_of_boxes(results, rows, len(polygons))}


def _trace_masks_with_labels(self: Any, trace: Callable[..., Results], results: Results) -> Results:
    """Convert masks to polygons, with one label per polygon.

    A mask may give several polygons or none, while MMOCR keeps one label per mask.
    """
    if "gt_masks" not in results:
        return trace(self, results)
    masks = results.pop("gt_masks")
    pieces = [trace(self, {"gt_masks": masks[row]})["gt_polygons"] for row in range(len(masks))]
    rows = [row for row, polygons in enumerate(pieces) for _ in polygons]
    results.update(_values_of_boxes(results, rows, len(masks)))
    results["gt_polygons"] = [polygon for polygons in pieces for polygon in polygons]
    return trace(self, results)


def _draw_from_numpys_seed(self: Any, augment: Callable[..., Results], results: Results) -> Results:
    """Seed imgaug from NumPy. Neither a clip nor a loader's worker seeds imgaug's own generator."""
    if self.augmenter:
        self.augmenter.seed_(np.random.randint(2**31))
    return augment(self, results)

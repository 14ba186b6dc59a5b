"""mmcv's ops that grow text kernels into whole lines, for PSENet and PANet, in NumPy.

Each function takes the arguments of the mmcv op of the same name. A pixel that two kernels reach
in the same step may go to the other one than in mmcv.
"""

from __future__ import annotations

import numpy as np
from torch import Tensor

from mmvtext_plugins.ocr.maps import expand_kernels


def contour_expand(
    kernel_masks: Tensor, kernel_labels: Tensor, min_kernel_area: int, kernel_count: int
) -> np.ndarray:
    """PSENet's progressive scale expansion.

    Args:
        kernel_masks: Masks of shape (scales, height, width), from whole text to smallest kernel.
        kernel_labels: The number of the smallest kernel at each pixel, or 0.
        min_kernel_area: A kernel with fewer pixels is dropped.
        kernel_count: The number of labels, with the background.

    Returns:
        The number of the kernel that reached each pixel, or 0.
    """
    labels = kernel_labels.numpy()
    areas = np.bincount(labels.ravel(), minlength=kernel_count)
    seeds = np.where(areas[labels] >= min_kernel_area, labels, 0)
    return expand_kernels(seeds, list(kernel_masks.numpy()[-2::-1] > 0))


def pixel_group(
    score: Tensor,
    mask: Tensor,
    embedding: Tensor,
    kernel_labels: Tensor,
    kernel_contour: Tensor,
    kernel_count: int,
    distance_threshold: float,
) -> list[list[float]]:
    """PANet's pixel aggregation: each kernel grows over the text whose embedding is near its own.

    Args:
        score: Each pixel's chance of being text.
        mask: Which pixels are text.
        embedding: Each pixel's embedding, of shape (height, width, length).
        kernel_labels: The number of the kernel at each pixel, or 0.
        kernel_contour: The kernels' pixels that growth starts from.
        kernel_count: The number of labels, with the background.
        distance_threshold: A pixel joins if it is nearer than this to a kernel's mean embedding.

    Returns:
        For each label, a list of its mean score, its area, and then x and y of each pixel.
    """
    # A border of one pixel, which is not text, lets a step be a sum of flat indices.
    labels = np.pad(kernel_labels.numpy(), 1).ravel()
    free = np.pad(mask.numpy() > 0, 1).ravel() & (labels == 0)
    vectors = np.pad(embedding.numpy(), ((1, 1), (1, 1), (0, 0))).reshape(len(labels), -1)
    sums = np.stack([np.bincount(labels, values, kernel_count) for values in vectors.T], 1)
    means = sums / np.bincount(labels, minlength=kernel_count).clip(1)[:, None]

    width = mask.shape[1] + 2
    front = np.flatnonzero(np.pad(kernel_contour.numpy() > 0, 1).ravel() & (labels > 0))
    while len(front):
        reached = []
        for step in (-1, 1, -width, width):
            source = front[free[front + step]]
            distance = np.linalg.norm(vectors[source + step] - means[labels[source]], axis=1)
            source = source[distance < distance_threshold]
            labels[source + step], free[source + step] = labels[source], False
            reached.append(source + step)
        front = np.concatenate(reached)
    return _list_groups(labels.reshape(-1, width)[1:-1, 1:-1], score.numpy(), kernel_count)


def _list_groups(labels: np.ndarray, score: np.ndarray, count: int) -> list[list[float]]:
    rows, columns = np.nonzero(labels)
    group = labels[rows, columns]
    areas = np.bincount(group, minlength=count)
    scores = np.bincount(group, score[rows, columns], count) / areas.clip(1)
    points = np.stack([columns, rows], 1)[np.argsort(group, kind="stable")]
    return [
        [mean, len(own), *own.ravel().tolist()]
        for mean, own in zip(scores.tolist(), np.split(points, np.cumsum(areas)[:-1]))
    ]

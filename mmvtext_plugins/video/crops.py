"""Cropping and rectifying quads, to make the images that a recogniser reads."""

from __future__ import annotations

import cv2
import numpy as np

from mmvtext_plugins.core.geometry import is_vertical, reading_order, side_lengths

_LONGEST_SIDE = 4096


def rectify(image: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """Warp a line of text into a horizontal image. A vertical line is laid on its side.

    Args:
        image: The picture that holds the line.
        quad: The line's four corners, which are put into reading order first.

    Returns:
        The rectified crop.
    """
    corners = reading_order(np.asarray(quad, np.float64).reshape(1, 4, 2))[0]
    return cut_out(image, np.roll(corners, -1, axis=0) if is_vertical(corners) else corners)


def cut_out(image: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Warp the inside of a quad into a rectangle, keeping the order of its corners.

    Args:
        image: The picture that holds the quad.
        corners: The points that become the top left, top right, bottom right and bottom left.

    Returns:
        The crop. Its sides are those of the quad, limited to between 2 and 4,096 pixels.
    """
    width, height = (
        int(np.clip(np.rint(side), 2, _LONGEST_SIDE)) for side in side_lengths(corners)
    )
    target = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    # Quads run along pixel edges, while OpenCV counts from pixel centres.
    to_source = cv2.getPerspectiveTransform(target - 0.5, corners.astype(np.float32) - 0.5)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(
        image, to_source, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )

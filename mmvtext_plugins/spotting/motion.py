"""Affine motions of the image plane, as 3 x 3 matrices, and camera motion estimation."""

from __future__ import annotations

import cv2
import numpy as np

from mmvtext_plugins.video.picture import Picture

NO_MOTION = np.eye(3)
# Optical flow is computed on a frame that is halved until it has at most this many pixels.
_FLOW_PIXELS = 70_000
# The flow is sampled on a grid of about this many points.
_FLOW_POINTS = 80
# The Lucas-Kanade window, in pixels.
_FLOW_WINDOW = 15, 15
# The highest pyramid level that it uses.
_FLOW_LEVELS = 3
# The most iterations at each level.
_FLOW_ROUNDS = 8
# A point is not tracked if the least eigenvalue of its gradient matrix is below this.
_LEAST_TEXTURE = 1e-3
# A motion needs at least this many RANSAC inliers.
_LEAST_AGREEING = 5
# The greatest error of an inlier, in pixels of the reduced frame.
_AGREEMENT_PIXELS = 0.7


def moved(points: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Return ``points`` transformed by ``motion``, which is one matrix or a stack of them."""
    places: np.ndarray = points @ motion[..., :2, :2].swapaxes(-1, -2) + motion[..., None, :2, 2]
    return places


def shifted(motion: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Return ``motion`` followed by the translation ``shift``."""
    result = motion.copy()
    result[:2, 2] += shift
    return result


def zoomed(motion: np.ndarray, zoom: float, centre: np.ndarray) -> np.ndarray:
    """Return ``motion`` followed by a scaling of ``zoom`` about the point ``centre``."""
    return shifted(motion * [[zoom], [zoom], [1]], (1 - zoom) * centre)


def zoom_of(motion: np.ndarray) -> float:
    """Return the scale factor of ``motion``."""
    return float(abs(motion[0, 0] * motion[1, 1] - motion[0, 1] * motion[1, 0]) ** 0.5)


def camera_motion(before: Picture, after: Picture) -> np.ndarray:
    """Estimate the camera's motion between two pictures, by sparse optical flow and RANSAC.

    Args:
        before: The earlier picture.
        after: The later picture.

    Returns:
        The translation, rotation and scaling that most of the picture undergoes, as a 3 x 3 matrix.
        It is the identity if too few points agree.
    """
    level = max(int(np.ceil(np.log2(before.gray.size / _FLOW_PIXELS) / 2)), 0)
    first, second = before.reduced(level), after.reduced(level)
    step = np.sqrt(first.size / _FLOW_POINTS)
    grid = np.meshgrid(*(np.arange(min(step, side) / 2, side, step) for side in first.shape[::-1]))
    starts = np.stack(grid, -1).reshape(-1, 2).astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        starts,
        starts.copy(),
        winSize=_FLOW_WINDOW,
        maxLevel=_FLOW_LEVELS,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, _FLOW_ROUNDS, 0.03),
        minEigThreshold=_LEAST_TEXTURE,
    )
    if found.sum() < _LEAST_AGREEING:
        return NO_MOTION
    starts, ends = ((points[found.ravel() > 0] + 0.5) * 2**level for points in (starts, ends))
    motion, agreeing = cv2.estimateAffinePartial2D(
        starts, ends, ransacReprojThreshold=_AGREEMENT_PIXELS * 2**level, maxIters=100
    )
    if motion is None or agreeing.sum() < _LEAST_AGREEING or not 0.5 < zoom_of(motion) < 2:
        return NO_MOTION
    return np.vstack([motion, NO_MOTION[2]])

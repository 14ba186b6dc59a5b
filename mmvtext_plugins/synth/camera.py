"""A camera that pans, zooms, rolls and tilts over a flat picture."""

from __future__ import annotations

import cv2
import numpy as np

from mmvtext_plugins.synth.scenarios import FRAME_RATE, Scenario

# The shake of walking with a handheld camera: 1.3 to 3.1 Hz, in radians per frame.
_SHAKE_RATES = 2 * np.pi * np.array([1.3, 2.0, 3.1]) / FRAME_RATE


class Camera:
    """A virtual camera over a flat picture. Each motion is a sine wave with its own frequency.

    Args:
        rng: The source of randomness.
        scenario: Gives the camera's speed and shake.
        size: The view's width and height.
        centre: The point of the picture that the camera moves around.
    """

    def __init__(
        self, rng: np.random.Generator, scenario: Scenario, size: np.ndarray, centre: np.ndarray
    ) -> None:
        self._size, self._centre = size, centre
        # Pan in x and y, zoom, roll and tilt.
        self._amplitude = np.array([0.26 * size[0], 0.2 * size[1], 0.1, 0.06, 0.08 / size[0]])
        self._rate = scenario.pace / 0.26 / FRAME_RATE * rng.uniform(0.5, 1.3, 5)
        self._phase = rng.uniform(0, 2 * np.pi, 5)
        self._shake = scenario.shake * size[0]
        self._shake_phase = self._phase[:2, None] * _SHAKE_RATES * 99

    def view(self, time: int) -> np.ndarray:
        """Return the homography from the picture to the view at frame ``time``."""
        x, y, zoom, roll, tilt = self._amplitude * np.sin(self._rate * time + self._phase)
        x, y = (x, y) + self._shake * np.sin(_SHAKE_RATES * time + self._shake_phase).sum(1)
        cos, sin = np.exp(zoom) * np.cos(roll), np.exp(zoom) * np.sin(roll)
        from_picture, to_view = np.eye(3), np.eye(3)
        from_picture[:2, 2], to_view[:2, 2] = -self._centre - (x, y), self._size / 2
        view: np.ndarray = (
            to_view @ np.array([[cos, -sin, 0], [sin, cos, 0], [tilt, 0, 1]]) @ from_picture
        )
        return view

    def place(self, quads: np.ndarray, time: int) -> np.ndarray:
        """Project ``quads`` from the picture into the view at frame ``time``."""
        return _project(quads - 0.5, self.view(time)) + 0.5

    def blurred(self, image: np.ndarray, time: int, defocus: float = 0) -> np.ndarray:
        """Return ``image`` with the motion blur of frame ``time``, and ``defocus`` pixels more."""
        now, later = (_project(self._centre[None], self.view(t)) for t in (time, time + 1))
        blur = 0.2 + 0.15 * np.abs(later - now)[0] + defocus
        return cv2.GaussianBlur(image, (0, 0), blur[0], sigmaY=blur[1])


def _project(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    projected: np.ndarray = moved[..., :2] / moved[..., 2:]
    return projected

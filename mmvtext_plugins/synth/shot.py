"""A drawn shot: a wall of signs, a camera that moves over it, and an occluder that passes by."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mmvtext_plugins.core.geometry import iou_matrix, upright_bounds, upright_quads
from mmvtext_plugins.synth import phrases
from mmvtext_plugins.synth.camera import Camera
from mmvtext_plugins.synth.lettering import contrasting_colors, draw_line, paste
from mmvtext_plugins.synth.scenarios import Scenario

_WALL_SCALE = 1.8
# A grid of sample points in a quad, as weights of its corners, to measure how much is visible.
_U, _V = (grid.ravel() for grid in np.meshgrid(np.linspace(0.02, 0.98, 25), [0.2, 0.5, 0.8]))
_SAMPLE_POINTS = np.stack([(1 - _U) * (1 - _V), _U * (1 - _V), _U * _V, (1 - _U) * _V], axis=1)


class Shot:
    """A shot of a drawn wall of signs, with camera motion, defocus and a moving occluder.

    Args:
        rng: The source of randomness.
        scenario: Gives the number of signs, and the camera's speed and shake.
        size: The width and height of a frame.
    """

    def __init__(self, rng: np.random.Generator, scenario: Scenario, size: tuple[int, int]) -> None:
        self.size = np.array(size)
        self.wall = _paint_wall(rng, *(self.size * _WALL_SCALE).astype(int))
        self.texts: list[str] = []
        self.quads = np.empty((0, 4, 2))
        for _ in range(rng.poisson(scenario.signs * _WALL_SCALE**2)):
            self._add_sign(rng)
        self._camera = Camera(rng, scenario, self.size, self.size * _WALL_SCALE / 2)
        self._focus_phase, self._occluder_phase = rng.uniform(0, 2 * np.pi, 2)
        self._occluder_color = rng.integers(0, 256, 3).tolist()
        self._occluder_radii = min(size) * rng.uniform([0.06, 0.15], [0.12, 0.3])
        self._occluder_level = size[1] * rng.uniform(0.3, 0.8)

    def _add_sign(self, rng: np.random.Generator) -> None:
        color, board = contrasting_colors(rng)
        text = phrases.sign(rng, chinese=rng.random() < 0.5)
        size = max(round(self.size.min() * rng.uniform(0.05, 0.085)), 8)
        line = draw_line(text, size, color, board=board, serif=rng.random() < 0.25)
        height, width = line.pixels.shape[:2]
        turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 5), 1)
        outline = upright_bounds(upright_quads(np.array([0, 0, width, height])) @ turn[:, :2].T)[0]
        turn[:, 2] = -outline[:2]
        extent = np.ceil(outline[2:] - outline[:2]).astype(int)
        for _ in range(10):
            corner = rng.integers(0, np.maximum(self.wall.shape[1::-1] - extent, 1))
            space = upright_quads(np.concatenate([corner - size // 2, corner + extent + size // 2]))
            if not iou_matrix(space, self.quads).any():
                paste(self.wall, cv2.warpAffine(line.pixels, turn, tuple(extent.tolist())), *corner)
                quad = (line.quad - 0.5) @ turn[:, :2].T + turn[:, 2] + 0.5 + corner
                self.quads = np.concatenate([self.quads, quad[None]])
                self.texts.append(text)
                return

    def film(self, time: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return frame ``time``, each sign's quad in it, and the visible fraction of each sign."""
        image = cv2.warpPerspective(self.wall, self._camera.view(time), tuple(self.size.tolist()))
        occluder = np.array(
            [self.size[0] * (0.5 + np.sin(time / 45 + self._occluder_phase)), self._occluder_level]
        )
        axes = tuple(occluder.tolist()), tuple((2 * self._occluder_radii).tolist()), 0
        cv2.ellipse(image, axes, self._occluder_color, -1, cv2.LINE_AA)

        defocus = max(np.sin(time / 13 + self._focus_phase), 0) ** 4 * self.size.min() / 330
        image = self._camera.blurred(image, time, defocus)

        quads = self._camera.place(self.quads, time)
        hidden = (((_SAMPLE_POINTS @ quads - occluder) / self._occluder_radii) ** 2).sum(2) < 1
        return image, quads, visible_fraction(quads, self.size, hidden)


def visible_fraction(quads: np.ndarray, size: np.ndarray, hidden: ArrayLike = False) -> np.ndarray:
    """Measure the visible fraction of each quad.

    Args:
        quads: Shape (n, 4, 2).
        size: The width and height of the frame.
        hidden: For each quad, a mask of its sample points that are occluded.

    Returns:
        The fraction of each quad's sample points that are in the frame and not occluded.
    """
    points = _SAMPLE_POINTS @ quads
    share: np.ndarray = (np.logical_not(hidden) & ((points >= 0) & (points <= size)).all(2)).mean(1)
    return share


def covered_fraction(quads: np.ndarray, covers: np.ndarray) -> np.ndarray:
    """Return the fraction of each of ``quads`` that lies under the upright quads ``covers``."""
    points, bounds = (_SAMPLE_POINTS @ quads)[:, :, None], upright_bounds(covers)
    share: np.ndarray = (
        ((points >= bounds[:, :2]) & (points <= bounds[:, 2:])).all(3).any(2).mean(1)
    )
    return share


def _paint_wall(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    tones = np.clip(rng.integers(50, 200, 3) + rng.normal(0, 35, (4, 6, 3)), 0, 255).astype(
        np.uint8
    )
    wall = cv2.resize(tones, (width, height), interpolation=cv2.INTER_CUBIC)
    unit = min(width, height) / 10
    for kind in rng.integers(0, 3, 70):
        color = np.clip(tones[0, 0] + rng.normal(0, 50, 3), 0, 255).tolist()
        start = rng.integers(0, (width, height))
        reach = (rng.uniform(-2, 2, 2) * unit).astype(int)
        thickness = int(rng.choice([-1, -1, 1, 3]))
        if kind == 0:
            cv2.rectangle(wall, start.tolist(), (start + reach).tolist(), color, thickness)
        elif kind == 1:
            cv2.circle(wall, start.tolist(), abs(int(reach[0])) // 2, color, thickness, cv2.LINE_AA)
        else:
            cv2.line(
                wall,
                start.tolist(),
                (start + 2 * reach).tolist(),
                color,
                abs(thickness),
                cv2.LINE_AA,
            )
    grain = rng.integers(0, 24, (height // 4, width // 4, 3), dtype=np.uint8)
    return cv2.add(wall, cv2.resize(grain, (width, height)))

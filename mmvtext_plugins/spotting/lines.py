"""One line of text while it is being followed."""

from __future__ import annotations

from collections import Counter

import numpy as np

from mmvtext_plugins.core.geometry import side_lengths
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.spotting.appearance import Change, Strokes, Template
from mmvtext_plugins.spotting.models import Reading
from mmvtext_plugins.tracking.voting import vote
from mmvtext_plugins.video.stream import Picture

# Shares of strokes. Below the first nothing has happened; above the second the line is gone.
NOTICEABLE, GONE = 0.08, 0.6
_FOUND, _FOUND_WELL = 0.55, 0.75
_LEAST_MOVE = 0.6


class Line:
    """A line stands still, and is known by its strokes, until it is found to have moved.

    Attributes:
        path: The quad on each frame from ``first``.
        changes: For a standing line, how each frame since its last check differs from then.
        sudden: It appeared or vanished from one frame to the next, within a shot.
        outlasts_cut: It stayed while the shot behind it changed.
    """

    def __init__(self, picture: Picture, quad: np.ndarray, reading: Reading) -> None:
        self.first, self.path = picture.number, [quad]
        self.moving = self.sudden = self.outlasts_cut = False
        self.velocity = np.zeros(2)
        self.changes: list[Change] = []
        self.unconfirmed_looks = self.reads = 0
        self._weights: Counter[str] = Counter()
        self.best, self.read_shape = reading, 0.0
        self.add_reading(reading, quad)
        self.remember(picture)

    @property
    def last(self) -> int:
        return self.first + len(self.path) - 1

    @property
    def quad(self) -> np.ndarray:
        return self.path[-1]

    @property
    def height(self) -> float:
        return float(min(side_lengths(self.quad)))

    @property
    def text(self) -> str:
        if not self._weights:
            return ""
        texts, weights = zip(*self._weights.most_common(16))
        return vote(texts, np.array(weights))[0]

    def reads_as(self, reading: Reading) -> bool:
        return normalize(reading.text) in map(normalize, [self.best.text, *self._weights])

    def add_reading(self, reading: Reading, quad: np.ndarray) -> None:
        """A longer box shows more of a line that is partly hidden, so it outweighs the others."""
        sides = side_lengths(quad)
        shape = float(max(sides) / max(min(sides), 1))
        self.reads += 1
        self.read_shape = max(self.read_shape, shape)
        if reading.text:
            self._weights[reading.text] += reading.confidence**8 * len(reading.text) ** 3  # type: ignore[assignment]
            self.best = max(self.best, reading, key=lambda one: one.confidence)

    def remember(self, picture: Picture) -> None:
        """Take the line's present look as the one to compare with."""
        self.template = Template(picture, self.quad)
        if not self.moving:
            self.strokes, self.changes = Strokes(picture, self.quad), []

    def step(self, picture: Picture, camera: np.ndarray) -> bool:
        """Go on to the next frame. False if a moving line is not there."""
        quad = self.quad
        if self.moving:
            moved = self.seek(picture, quad, self.velocity, camera)
            if moved is not None:
                self.velocity = (moved - quad)[0]
                self.path.append(moved)
            return moved is not None
        change = self.strokes.change(picture)
        moved = self.moved_from_rest(picture, quad, change, camera) if not self.sudden else None
        if moved is not None:
            self.moving, self.velocity = True, (moved - quad)[0]
        self.changes.append(change)
        self.path.append(quad if moved is None else moved)
        return True

    def seek(
        self, picture: Picture, quad: np.ndarray, velocity: np.ndarray, camera: np.ndarray
    ) -> np.ndarray | None:
        for guess, reach, least in ((velocity, 0.3, _FOUND_WELL), (camera, 1.5, _FOUND)):
            shift, fit = self.template.find(picture, quad + guess, reach)
            if fit >= least:
                moved: np.ndarray = quad + guess + shift
                centre = moved.mean(0)
                return (
                    moved
                    if (centre > 0).all() and (centre < picture.gray.shape[::-1]).all()
                    else None
                )
        return None

    def moved_from_rest(
        self, picture: Picture, quad: np.ndarray, change: Change, camera: np.ndarray
    ) -> np.ndarray | None:
        """Where the line is, if moving explains ``change`` better than staying does."""
        if change.lost < NOTICEABLE:
            return None
        moved = self.seek(picture, quad, camera, camera)
        if moved is None or np.abs(moved - quad).max() < _LEAST_MOVE:
            return None
        # Another caption that shares some words can correlate too, but never all of its strokes.
        _, fit = self.template.find(picture, moved, 0)
        return moved if fit >= _FOUND_WELL else None

    def end_before(self, number: int) -> None:
        del self.path[max(number - self.first, 0) :]

    def absorb(self, later: Line) -> None:
        """Carry on as ``later``, which is this line found again. Frames between are filled in."""
        start, gap = self.quad, later.first - self.last
        self.moving |= later.moving
        if self.moving:
            self.end_before(later.last)
            self.path += [start + (later.path[0] - start) * step / gap for step in range(1, gap)]
            self.path += later.path[self.last + 1 - later.first :]
        else:
            self.path += [start] * (later.last - self.last)
        self.velocity, self.unconfirmed_looks = later.velocity, 0
        self.add_reading(later.best, later.quad)

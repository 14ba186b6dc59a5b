"""How each track moves, which is all that boxes tell of caption or scene."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.geometry import Shapes


class Motion:
    """Statistics of groups of rows, numbered from 0, along x and along y."""

    def __init__(self, group: np.ndarray, frame: np.ndarray, shapes: Shapes) -> None:
        self._group, self.rows = group, np.bincount(group)
        self.height, self.length = self.mean(shapes.short), self.mean(shapes.long)
        time = frame - self.mean(frame)[group]
        time_spread = np.sqrt(self.mean(time**2)) + 1e-9
        # A detector is least sure of where a long line ends.
        slack = self.height + 0.1 * self.length, self.height
        self.wander, self.fixed, self.velocity = [], [], []
        for values, unit in zip((shapes.centre.real, shapes.centre.imag), slack):
            offset = values - self.mean(values)[group]
            trend = self.mean(offset * time) / time_spread
            self.wander.append(np.sqrt(self.mean(offset**2)) / unit)
            self.fixed.append((np.abs(trend) < 0.05 * unit) & (self.wander[-1] < 0.15))
            self.velocity.append(trend / time_spread)

    def mean(self, values: np.ndarray) -> np.ndarray:
        means: np.ndarray = np.bincount(self._group, values) / self.rows
        return means

    @property
    def still(self) -> np.ndarray:
        both: np.ndarray = self.fixed[0] & self.fixed[1]
        return both

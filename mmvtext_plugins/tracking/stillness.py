"""Measuring how each track moves. From boxes alone, only motion tells captions from scene text."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins.core.geometry import Shapes


class Motion:
    """The motion statistics of groups of boxes, such as tracks.

    Args:
        group: The group of each box, numbered from 0.
        frame: The frame of each box.
        shapes: The centre and size of each box.

    Attributes:
        rows: The number of boxes in each group.
        height, length: The mean size of each group's boxes.
        wander: For x and for y, the standard deviation of each group's centre, in line heights.
            Along x, a tenth of the line's length is added to that unit.
        fixed: For x and for y, whether each group neither drifts nor wanders.
        velocity: For x and for y, each group's fitted speed in pixels per frame.
    """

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
        """Average ``values``, which has one entry per box, over each group."""
        means: np.ndarray = np.bincount(self._group, values) / self.rows
        return means

    @property
    def still(self) -> np.ndarray:
        """A mask of the groups that move along neither x nor y."""
        both: np.ndarray = self.fixed[0] & self.fixed[1]
        return both

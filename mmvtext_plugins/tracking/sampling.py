"""Estimating how densely a video was sampled, which decides what a lone box or a gap means.

A "look" is a frame on which the detector ran, whether or not it found any text.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmvtext_plugins.core.table import TextTable

# From this many frames between looks, a real line may be seen only once. Lower keeps more false
# boxes; higher drops more short lines.
SPARSE_STRIDE = 8
# Looks further apart say nothing of the frames between: about three seconds. Higher serves rarer
# sampling, and invents more boxes between two showings of a line.
LONGEST_STRIDE = 75
# The stride is the median of this many steps between looks. More is steadier where a file leaves
# out its empty frames, and slower to follow a change of rate.
STEPS_IN_A_STRIDE = 8


class Sampling(NamedTuple):
    """The sampling rate of a video around each row of its table.

    Attributes:
        stride: The usual number of frames between looks, at most ``LONGEST_STRIDE``.
        next_look: The frame on which the row's text is next seen if it stays and is not missed.
    """

    stride: np.ndarray
    next_look: np.ndarray

    @classmethod
    def of(cls, table: TextTable) -> Sampling:
        """Estimate the sampling from the steps between a table's ``labelled_frames``."""
        looks, half = table.labelled_frames, STEPS_IN_A_STRIDE // 2
        steps = np.diff(looks) if len(looks) > 1 else np.array([LONGEST_STRIDE])
        around = sliding_window_view(np.pad(steps, half, "reflect"), STEPS_IN_A_STRIDE)
        stride = np.minimum(np.sort(around)[:, half - 1], LONGEST_STRIDE)
        step = np.where(
            stride < SPARSE_STRIDE, stride, np.minimum(np.append(steps, 1), LONGEST_STRIDE)
        )
        look = np.searchsorted(looks, table.frame)
        return cls(stride[look], table.frame + step[look])

    @property
    def sparse(self) -> np.ndarray:
        """A mask of the rows where looks are so far apart that a real line may be seen once."""
        return self.stride >= SPARSE_STRIDE

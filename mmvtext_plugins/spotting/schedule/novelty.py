"""Finding the rows with edges that the detector has not seen, after camera motion compensation."""

from __future__ import annotations

import cv2
import numpy as np

from mmvtext_plugins.spotting.changes import Frame, above, block_densities, edges_of
from mmvtext_plugins.spotting.motion import camera_motion, moved
from mmvtext_plugins.spotting.settings import ChangeSettings
from mmvtext_plugins.video.picture import Picture

# A pixel is not new if its grey level lies within the earlier range of this neighbourhood.
_NEARBY = np.ones((3, 3), np.uint8)
# In pixels. A camera that moves less than this is at rest.
_AT_REST = 3.0


class NoveltyDetector:
    """Keeps the picture as it was last surveyed, and finds the rows that are new since then.

    Args:
        settings: The thresholds of a new edge.
    """

    def __init__(self, settings: ChangeSettings) -> None:
        self._settings = settings
        self._known: tuple[Picture, np.ndarray] | None = None

    def survey(self, frame: Frame) -> tuple[np.ndarray, bool]:
        """Find the rows with new edges in a frame, and remember those rows as seen.

        The other rows keep their older pixels for the next comparison, so that text which comes
        into view slowly is noticed in the end.

        Args:
            frame: The frame to be surveyed.

        Returns:
            A mask of the new rows of blocks, and whether the camera has moved since the last
            survey.
        """
        small, settings = frame.small, self._settings
        if self._known is None:
            self._known = frame.picture, small
            return np.ones(len(frame.changed), bool), False
        before, known = self._known
        motion, corners = camera_motion(before, frame.picture), np.diag(before.gray.shape[::-1])
        has_moved = bool(np.abs(moved(corners, motion) - corners).max() > _AT_REST)
        if has_moved:
            warp = motion[:2] * [1, 1, frame.reduction]
            known = cv2.warpAffine(known, warp, small.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        lighter = cv2.subtract(small, cv2.dilate(known, _NEARBY))
        unexplained = cv2.max(lighter, cv2.subtract(cv2.erode(known, _NEARBY), small))
        changed = above(unexplained, settings.novel_shade)
        novel = cv2.bitwise_and(changed, edges_of(small, settings.novel_edge_shade))
        rows = np.asarray((block_densities(novel) > 255 * settings.novel_density).any(1))
        # Pixels where text has disappeared are updated too, so that its return counts as new.
        renewed = np.repeat(rows, len(small) // len(rows))[:, None] | (changed > 0)
        self._known = frame.picture, np.where(renewed, small, known)
        return rows, has_moved

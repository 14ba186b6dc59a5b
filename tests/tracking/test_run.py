import numpy as np
import pytest
from support import rect, table

from mmvtext_plugins import InputError, TextTracker
from mmvtext_plugins.tracking.run import checked_ids


class ByBrightness:
    def update(self, frame, rows, image):
        return [int(image.max())] * len(rows)


def test_only_a_tracker_that_takes_the_image_has_it_decoded():
    rows = table((0, -1, rect()))
    assert checked_ids(ByBrightness(), 0, rows, lambda: np.full((4, 4, 3), 7)).tolist() == [7]
    assert checked_ids(TextTracker(), 0, rows, lambda: pytest.fail("decoded")).tolist() == [1]
    with pytest.raises(InputError, match="needs each frame's image"):
        checked_ids(ByBrightness(), 0, rows)

import numpy as np
import pytest
from support import rect, table

from mmvtext_plugins import TextTable
from mmvtext_plugins.core.interpolation import interpolate
from mmvtext_plugins.core.keyframes import (
    distance_and_motion,
    keyframe_grid,
    with_keyframes,
    with_paper_labelling,
)


@pytest.mark.parametrize("seed", range(16))
def test_a_quad_saved_from_any_corner_does_not_twist(seed):
    rng = np.random.default_rng(seed)
    start = np.reshape(rect(), (4, 2)) + rng.uniform(-4, 4, (4, 2))
    end = start + rng.uniform(-300, 300, 2) + rng.uniform(-4, 4, (4, 2))
    saved = np.roll(end, seed, axis=0)[:: 1 if seed < 8 else -1]
    filled = interpolate(table((0, 1, start, "a"), (4, 1, saved, "a"), category=["scene"] * 2))
    np.testing.assert_allclose(filled.quad[1], 0.75 * start + 0.25 * end, atol=0.01)
    assert (filled.quad[4] == saved).all() and filled.keyframe.tolist() == [
        True,
        False,
        False,
        False,
        True,
    ]
    assert set(filled.text) == {"a"} and set(filled.category) == {"scene"}


def test_it_stops_at_ends_and_absences():
    sparse = table(
        *((frame, 1, rect()) for frame in (2, 5, 12, 14)),
        (5, -1, rect()),
        (12, -1, rect()),
        frames=[0, 8, 17],
    )
    filled = interpolate(sparse)
    assert filled.frame[filled.track == 1].tolist() == [2, 3, 4, 5, 12, 13, 14]
    assert (filled.track == -1).sum() == 2 and filled.labelled_frames.tolist() == list(range(18))


def swaying(seed, shift=0):
    rng, boxes = np.random.default_rng(seed), []
    for track in range(6):
        first, last = sorted(rng.integers(0, 120, 2))
        for frame in range(first, last + 1):
            boxes.append(
                (
                    frame,
                    track,
                    np.array(rect(*(track % 2 * 90 * np.sin(frame / np.array([6, 11]))))),
                )
            )
    labelled = with_paper_labelling(table(*boxes, frames=range(120)))
    return labelled.replace(
        frame=labelled.frame + shift, labelled_frames=labelled.labelled_frames + shift
    )


@pytest.mark.parametrize("seed", range(7))
def test_keyframes_are_recovered_whatever_frame_they_start_on(seed):
    labelled = swaying(seed, shift=seed)
    recovered = with_keyframes(labelled.replace(keyframe=np.ones(len(labelled), bool)))
    assert (recovered.keyframe == labelled.keyframe).all()
    assert (
        set(range(seed, 120, 7)) <= set(keyframe_grid(recovered))
        and len(keyframe_grid(recovered)) < 30
    )


def test_a_box_off_the_line_is_a_keyframe():
    boxes = [(frame, 1, rect(10 * frame, 30 - 10 * abs(frame - 3))) for frame in range(8)]
    assert 3 in with_keyframes(table(*boxes)).keyframe.nonzero()[0]
    assert len(with_keyframes(TextTable.of())) == 0


def test_distance_and_motion():
    filled = interpolate(table((0, 1, rect()), (5, 1, rect(50))))
    distance, motion = distance_and_motion(filled)
    assert distance.tolist() == [0, 1, 2, 2, 1, 0] and motion[2] == pytest.approx(0.5, abs=0.01)

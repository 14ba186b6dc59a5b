"""Propagation, association and finishing, with a fake detector and recogniser."""

import cv2
import numpy as np
import pytest
from fake_models import TEXTS, FakeModels, put, wall

from mmvtext_plugins import spot
from mmvtext_plugins.core.geometry import iou_matrix

SIZE = 640, 360


def filmed(cameras, signs=((3, 520, 300), (9, 700, 420))):
    """A wall of signs under each 2 x 3 camera matrix, and the signs' quads there."""
    scene = wall((1400, 800))
    quads = np.array([put(scene, *sign) for sign in signs])
    images = [
        cv2.warpAffine(scene, camera, SIZE, borderMode=cv2.BORDER_REFLECT) for camera in cameras
    ]
    return images, [cv2.transform(quads, camera) for camera in cameras]


def camera(x=0.0, zoom=1.0, turn=0.0):
    matrix = cv2.getRotationMatrix2D((680, 380), turn, zoom)
    return matrix + np.array([[0, 0, x - 360], [0, 0, -200]])


def fits(table, truth):
    return [
        iou_matrix(quads, table.quad[table.frame == at]).max(1) for at, quads in enumerate(truth)
    ]


@pytest.mark.parametrize(
    "move",
    [
        lambda t: camera(x=40 * np.sin(9 * t)),
        lambda t: camera(zoom=0.7 + 0.4 * t),
        lambda t: camera(turn=12 * t - 8),
    ],
    ids=["shake", "zoom", "roll"],
)
def test_signs_are_followed_between_looks(move):
    images, truth = filmed([move(number / 25) for number in range(45)])
    models = FakeModels()
    found = spot(images, models)
    assert sorted((t.text, t.first, t.last, t.role) for t in found.tracks) == [
        (TEXTS[code], 0, 44, "scene") for code in (3, 9)
    ]
    assert np.min(fits(found.table(), truth)) > 0.75 and models.reads < 15


def test_a_sign_that_moves_on_its_own_is_followed():
    images = [wall(SIZE) for _ in range(40)]
    truth = [put(image, 3, 40 + 9 * at, 100 + 2 * at)[None] for at, image in enumerate(images)]
    found = spot(images, FakeModels())
    assert [(track.first, track.last) for track in found.tracks] == [(0, 39)]
    assert np.min(fits(found.table(), truth)) > 0.75


def test_a_sign_that_leaves_the_view_and_returns_keeps_its_id():
    shifts = np.interp(np.arange(50), [0, 8, 20, 28, 40], [0, 0, -330, -330, 0])
    images, _ = filmed([camera(x) for x in shifts], signs=[(3, 520, 300)])
    table = spot(images, FakeModels()).table()
    assert len(set(table.track)) == 1 and {0, 49} <= set(table.frame) and 24 not in table.frame


@pytest.mark.parametrize("rate", [1, 10, 25, 60, 120])
def test_captions_have_their_exact_frames_at_any_rate(rate):
    edges = [
        max(round(seconds * rate), least) for seconds, least in ((0.31, 1), (0.72, 2), (1.13, 3))
    ]
    images = [wall(SIZE) for _ in range(edges[-1] + 1 + rate // 4)]
    for code, first, stop in zip((1, 2), edges, edges[1:]):
        for image in images[first:stop]:
            put(image, code, 260, 300)
    found = spot(images, FakeModels(), fps=rate)
    assert [(cue.first, cue.last + 1, cue.text) for cue in found.cues] == [
        (edges[0], edges[1], TEXTS[1]),
        (edges[1], edges[2], TEXTS[2]),
    ]


def test_slides_that_are_each_one_frame():
    def slides():
        for code in range(10):
            image = np.full((*SIZE[::-1], 3), 60, np.uint8)
            put(image, code, 60, 100 + 10 * (code % 3))
            yield 30.0 * code, image

    found = spot(slides(), FakeModels())
    assert [(track.text, track.start) for track in found.tracks] == [
        (TEXTS[code], 30 * code) for code in range(10)
    ]


def test_a_standing_line_is_read_once():
    images = [np.roll(wall(SIZE), 3 * number, axis=1) for number in range(150)]
    for image in images:
        put(image, 5, 20, 10)
    models = FakeModels()
    (track,) = spot(images, models).tracks
    assert (track.role, track.last, models.reads) == ("watermark", 149, 1)


@pytest.mark.parametrize("steps", [[3] * 25, [0, 75] + [0] * 23], ids=["smoothly", "at a jump"])
def test_a_page_that_scrolls_is_not_read_again(steps):
    page = np.full((800, 960, 3), 20, np.uint8)
    for code in range(24):
        put(page, code, 40 + 300 * (code % 3), 120 + 50 * (code // 3), height=14)
    tops = np.cumsum([0] * 20 + steps + [0] * 20)
    models = FakeModels()
    found = spot([page[top : top + 540] for top in tops], models)
    assert sorted(track.text for track in found.tracks) == TEXTS[:24] and models.reads <= 30
    assert found.cues == []


def test_words_have_their_own_boxes_and_ids():
    images, truth = filmed([camera(x=3 * number) for number in range(12)], signs=[(3, 520, 300)])
    table = spot(images, FakeModels(), words=True).table()
    first, second = table.quad[table.frame == 5]
    assert list(table.text[:2]) == TEXTS[3].split() and len(set(table.track)) == 2
    assert first[0] == pytest.approx(truth[5][0][0], abs=2) and first[1, 0] < second[0, 0]
    assert second[2] == pytest.approx(truth[5][0][2], abs=2)

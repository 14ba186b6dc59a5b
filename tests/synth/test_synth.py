import numpy as np
import pytest

from mmvtext_plugins import InputError, read_labels, synthesize
from mmvtext_plugins.formats.layout import find_split
from mmvtext_plugins.synth.lettering import draw_line
from mmvtext_plugins.video.crops import rectify
from mmvtext_plugins.video.reader import open_video


def contents(root):
    return {file.relative_to(root): file.read_bytes() for file in root.rglob("*.*")}


def test_the_seed_decides_every_byte(tmp_path):
    first, again, other = (
        contents(synthesize(tmp_path / name, 3, 6, seed, size=(160, 96), workers=workers))
        for name, seed, workers in (("a", 5, 1), ("b", 5, 2), ("c", 6, 1))
    )
    assert first == again
    assert all(first[name] != other[name] for name in first)


def test_it_has_every_kind_of_text(dataset):
    videos = read_labels(dataset)
    assert len({video.scenario for video in videos}) == 4
    kinds = {kind for video in videos for kind in zip(video.category, video.language)}
    assert len(kinds) == 4
    assert any("###" in video.text.values for video in videos)


def test_a_moving_sign_stays_inside_its_quad(dataset):
    import cv2

    video = next(v for v in find_split(dataset, "train") if "Street" in v.labels.name)
    truth, pixels = video.labels.read(), open_video(video.pixels)
    truth = truth[~truth.text.test("###".__eq__)]
    sign = truth[truth.track == np.bincount(truth.track).argmax()]
    first, last = (
        cv2.resize(rectify(pixels.read(sign.frame[row]), sign.quad[row]), (64, 16)).mean(2)
        for row in (0, -1)
    )
    assert np.abs(sign.quad[0] - sign.quad[-1]).max() > 5
    assert np.corrcoef(first.ravel(), last.ravel())[0, 1] > 0.85


@pytest.mark.parametrize("text", ["八点见。", "Jazzy quay!"])
def test_a_box_holds_all_its_ink(text):
    line = draw_line(text, 30, (255, 255, 255))
    ys, xs = line.pixels[..., 3].nonzero()
    (left, top), (right, bottom) = line.quad[0], line.quad[2]
    assert 0 <= xs.min() - left < 5 and 0 <= right - xs.max() < 6
    assert top <= ys.min() and ys.max() <= bottom


def test_it_never_writes_into_other_data(tmp_path):
    (tmp_path / "Train").mkdir()
    with pytest.raises(InputError, match="not empty"):
        synthesize(tmp_path, 2, 2)

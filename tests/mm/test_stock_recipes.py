"""The recipes of docs/stock-models.md, and MMOCR's inferencers on our configs."""

import numpy as np
import pytest
import torch
from ideal_maps import idealise
from mmocr.apis import MMOCRInferencer, TextDetInferencer, TextRecInferencer
from stock_models import recipe, recipe_runner, save_videos, train_and_test
from support import CONFIGS, PUBLIC_DATA

from mmvtext_plugins import read_labels
from mmvtext_plugins.mm.inference import load_spotter
from mmvtext_plugins.mm.work_folders import find_checkpoint
from mmvtext_plugins.video.pool import read_frame

RELEASED = PUBLIC_DATA / "released"
DETECTOR, RECOGNIZER = (str(CONFIGS / f"{name}_small_mmvtext.py") for name in ("dbnet", "crnn"))


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    return save_videos(tmp_path_factory.mktemp("videos"))


@pytest.mark.parametrize(
    ("heading", "score", "pictures"),
    [("A detector", "paper/IDF1", 2), ("A recogniser", "paper/REC_ACC_ALL", 3)],
)
def test_a_recipe_trains_tests_and_draws(videos, tmp_path, heading, score, pictures):
    drawing = "default_hooks['visualization']['enable'] = True\n"
    drawing += f"visualizer['name'] = {tmp_path.name!r}\n"
    runner = recipe_runner(recipe(heading) + drawing, videos, tmp_path)
    assert train_and_test(runner)[score] == (heading == "A detector")
    drawn = [file for file in tmp_path.rglob("*.png") if not file.name.startswith("val_")]
    assert len(drawn) == pictures


@pytest.mark.parametrize(
    "base",
    [
        "panet/panet_resnet18_fpem-ffm_600e_icdar2015.py",
        "fcenet/fcenet_resnet50_fpn_1500e_icdar2015.py",
        "drrg/drrg_resnet50_fpn-unet_1200e_ctw1500.py",
    ],
)
def test_a_postprocessor_finds_every_line_in_ideal_maps(videos, tmp_path, base):
    runner = recipe_runner(recipe("A detector", f"textdet/{base}"), videos, tmp_path)
    idealise(runner.model)
    assert runner.test()["paper/IDF1"] == 1


def test_mmocrs_inferencers_give_pictures(trained, dataset):
    frame = read_frame(min(dataset.rglob("*.mp4")), 0)
    detector = TextDetInferencer(DETECTOR, str(find_checkpoint(trained["dbnet"])))
    detector.model.maps = lambda _: torch.nn.functional.pad(torch.ones(1, 20, 90), [40] * 4)
    (picture,) = detector(frame, return_vis=True)["visualization"]
    assert 0.002 < (picture[..., ::-1] != frame).any(2).mean() < 0.1
    recognizer = TextRecInferencer(RECOGNIZER, str(find_checkpoint(trained["crnn"])))
    (picture,) = recognizer(frame[:64], return_vis=True)["visualization"]
    assert np.array_equal(picture[50:-10, 10:310, ::-1], frame[10:54, 10:310])


@pytest.mark.skipif(not RELEASED.is_dir(), reason="needs released under MMVTEXT_TEST_DATA")
def test_mmocrinferencer_reads_what_the_spotter_reads():
    weights = [str(RELEASED / f"{name}_small.pth") for name in ("dbnet", "crnn")]
    inferencer = MMOCRInferencer(DETECTOR, weights[0], RECOGNIZER, weights[1])
    _, spotter = load_spotter(CONFIGS / "dbnet_crnn_small_mmvtext.py", None, *weights)
    videos = sorted(RELEASED.rglob("*.mp4"))
    frames = [read_frame(video, 10) for video in videos] + [np.zeros((288, 512, 3), np.uint8)]
    *found, blank = inferencer(frames, batch_size=2)["predictions"]
    assert blank["rec_texts"] == []
    right = 0
    for video, frame, lines in zip(videos, frames, found):
        readings = spotter.read(frame, np.reshape(lines["det_polygons"], (-1, 4, 2)))
        assert [text.strip() for text in lines["rec_texts"]] == [line.text for line in readings]
        (truth,) = read_labels(next((RELEASED / "data").rglob(f"{video.stem}.json")))
        right += len(set(lines["rec_texts"]) & set(truth[truth.rows_of(10)].text))
    assert right >= 5

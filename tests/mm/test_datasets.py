import shutil
import string

import cv2
import numpy as np
import pytest
from mmengine import Config
from mmengine.registry import init_default_scope
from support import CONFIGS, rect

from mmvtext_plugins import read_labels
from mmvtext_plugins.mm import datasets
from mmvtext_plugins.mm.datasets import MMVTextDataset, MMVTextRecogDataset, samplers
from mmvtext_plugins.mm.models import MMVTextDictionary
from mmvtext_plugins.synth.phrases import characters
from mmvtext_plugins.video.reader import open_video

LOAD = [{"type": "LoadImageFromFile"}]


@pytest.fixture(autouse=True)
def scope():
    init_default_scope("mmocr")


def test_splits_share_no_video_and_only_test_needs_the_test_folder(dataset, tmp_path):
    shutil.copytree(dataset / "Train", tmp_path / "Train")
    roots = {"train": tmp_path, "val": tmp_path, "test": dataset}
    names = [[t.name for t in MMVTextDataset(split, root).tables] for split, root in roots.items()]
    assert list(map(len, names)) == [7, 1, 2] and len({n for part in names for n in part}) == 10


def test_a_sample_is_its_frame_and_boxes(dataset, monkeypatch):
    monkeypatch.setenv("MMVTEXT_DATA", str(dataset))
    frames = MMVTextDataset(test_mode=True, pipeline=LOAD)
    truth, sample = read_labels(dataset / "Test")[1], frames[12 + 5]
    rows = truth[truth.frame == 5]
    assert (sample["img"] == open_video(next(dataset.rglob(f"{truth.name}.mp4"))).read(5)).all()
    assert [box["polygon"] for box in sample["instances"]] == rows.quad.reshape(-1, 8).tolist()
    assert [box["ignore"] for box in sample["instances"]] == [text == "###" for text in rows.text]


@pytest.mark.parametrize("kind", [MMVTextDataset, MMVTextRecogDataset])
def test_extracted_frames_give_the_same_samples(dataset, tmp_path, kind):
    shutil.copytree(dataset / "Test" / "Annotation", tmp_path / "test_annotation")
    for video in (dataset / "Test" / "Video").rglob("*.mp4"):
        folder, pixels = tmp_path / "Frames" / video.parent.name / video.stem, open_video(video)
        folder.mkdir(parents=True)
        for number in range(12):
            cv2.imwrite(str(folder / f"{number + 1}.png"), pixels.read(number))
    a, b = (kind(split="test", data_root=root, pipeline=LOAD) for root in (dataset, tmp_path))
    assert b[0]["img_path"].endswith("1.png")
    assert len(a) == len(b) and all((a[i]["img"] == b[i]["img"]).all() for i in range(len(a)))


def test_lines_in_memory_equal_lines_from_the_video(dataset):
    a, b = (
        MMVTextRecogDataset(split="val", data_root=dataset, pipeline=LOAD, in_memory=m)
        for m in (False, True)
    )
    for index in range(len(a)):
        assert np.abs(a[index]["img"].astype(int) - b[index]["img"]).mean() < 0.5
        assert a[index]["instances"][0]["text"] != "###"


def test_ranks_draw_other_frames_and_so_do_epochs(dataset, monkeypatch):
    frames, drawn = MMVTextDataset("train", dataset), []
    for rank, epoch in ((0, 0), (1, 0), (0, 1)):
        monkeypatch.setattr(samplers, "get_dist_info", lambda rank=rank: (rank, 2))
        sampler = datasets.FrameSampler(frames, 40, seed=1)
        sampler.set_epoch(epoch)
        drawn.append(list(sampler))
    assert len({*drawn[0], *drawn[1]}) == 40 and drawn[0] != drawn[2]


def test_videos_stay_whole_and_balanced(monkeypatch):
    class Videos:
        sample_video = np.repeat(np.arange(4), [10, 30, 10, 10])

    shares = []
    for rank in (0, 1):
        monkeypatch.setattr(samplers, "get_dist_info", lambda rank=rank: (rank, 2))
        shares.append(list(datasets.VideoSampler(Videos)))
    assert shares == [list(range(10, 40)), [*range(10), *range(40, 60)]]


def test_batches_by_width(dataset):
    lines = MMVTextRecogDataset(split="train", data_root=dataset)
    sampler, ratios = datasets.FrameSampler(lines, 200, seed=0), lines.aspect_ratios()
    batches = list(datasets.WidthBatchSampler(sampler, 16))
    assert sorted(i for batch in batches for i in batch) == sorted(sampler)
    assert np.mean([ratios[batch].std() for batch in batches]) < ratios.std() / 3


@pytest.mark.parametrize("seed", range(10))
def test_a_warped_box_still_holds_its_pixels(seed):
    np.random.seed(seed)
    image = np.zeros((200, 300, 3), np.uint8)
    image[90:110, 120:180] = 255
    sample = {
        "img": image,
        "gt_polygons": [np.array(rect(120, 90, 60))],
        "gt_ignored": np.array([False]),
    }
    warped = datasets.RandomWarp((400, 400), (0.5, 1.2))(sample)
    ys, xs = np.mgrid[:400, :400] + 0.5
    centre = [np.average(axis, weights=warped["img"][..., 0]) for axis in (xs, ys)]
    np.testing.assert_allclose(warped["gt_polygons"][0].reshape(4, 2).mean(0), centre, atol=0.2)


def test_dictionaries():
    full = set(MMVTextDictionary().dict)
    assert set(string.printable[:95] + "中文，。？" + characters()) <= full and len(full) > 6800
    assert "".join(MMVTextDictionary("synth").dict) == characters()


@pytest.mark.parametrize("detector", ["dbnet", "psenet", "east"])
@pytest.mark.parametrize("recognizer", ["crnn", "rare"])
def test_the_papers_configs_stay_the_papers(detector, recognizer):
    config = Config.fromfile(CONFIGS / f"{detector}_{recognizer}_mmvtext.py")
    assert config.model.track_head == {"type": "TextTrackHead", "preset": "paper"}
    assert config.train_dataloader.sampler.keys() == {"type", "samples_per_epoch"}
    assert config.train_dataloader.sampler.type == "FrameSampler"
    assert config.test_dataloader.sampler == {"type": "VideoSampler"}
    assert "max_frames" not in config.test_dataloader.dataset
    assert not config.model.detector.keys() & {"backbone_weights", "init_cfg"}
    lines = Config.fromfile(config.model.recognizer)
    assert lines.train_dataloader.sampler.type == "FrameSampler" and not lines.load_from
    assert lines.train_pipeline[2].scale == (100, 32)


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.py")), ids=lambda path: path.stem)
def test_every_config_builds_and_gives_a_batch(make_runner, path, model_folder, monkeypatch):
    monkeypatch.setenv("MMVTEXT_MODELS", str(model_folder))
    runner = make_runner(path.name, {"train_dataloader": {"batch_size": 2, "num_workers": 0}})
    frames = 2 * getattr(runner.train_dataloader.dataset, "clip_length", 1)
    assert len(next(iter(runner.train_dataloader))["inputs"]) == frames
    assert runner.val_evaluator.metrics and sum(1 for _ in runner.model.parameters())

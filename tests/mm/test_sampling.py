import shutil
from collections import Counter

import numpy as np
import pytest
from mmengine import Config
from mmengine.registry import init_default_scope
from mmocr.datasets import OCRDataset
from support import CONFIGS

from mmvtext_plugins import InputError, convert, extract, synthesize
from mmvtext_plugins.core.text import has_chinese
from mmvtext_plugins.mm import datasets
from mmvtext_plugins.mm.datasets import MMVTextDataset, MMVTextRecogDataset

LOAD = [{"type": "LoadImageFromFile"}]
BOXES = {"type": "LoadOCRAnnotations", "with_polygon": True}


@pytest.fixture(autouse=True)
def scope():
    init_default_scope("mmocr")


@pytest.fixture(scope="module")
def interpolated(tmp_path_factory):
    return synthesize(
        tmp_path_factory.mktemp("paper"), 5, 70, size=(320, 192), scenarios=["vlog"], labels="paper"
    )


def epochs(sampler, count):
    for epoch in range(count):
        sampler.set_epoch(epoch)
        yield list(sampler)


def test_runs_go_forwards_in_one_worker_and_batches_are_mixed():
    video = np.repeat(np.arange(300), 2000)
    sampler = datasets.FrameSampler(video, 6400, seed=0)
    sampler.batch_size, sampler.workers = 16, 2
    batches = np.reshape(list(sampler), (-1, 16))
    assert len(np.unique(batches)) == 6400
    assert np.mean([len(set(video[batch])) for batch in batches]) > 15
    order = batches[::2].ravel()
    continues = [
        ((index - order[at - 40 : at] > 0) & (index - order[at - 40 : at] < 60)).any()
        for at, index in enumerate(order)
        if at >= 40
    ]
    assert np.mean(continues) > 0.85


def test_every_frame_is_as_likely():
    counts = np.bincount(
        np.concatenate(list(epochs(datasets.FrameSampler(range(100), 10, seed=0), 4000)))
    )
    assert counts.min() > 320 and counts.max() < 480


def test_keyframe_samplers(interpolated):
    frames = MMVTextDataset("train", interpolated)
    (drawn,) = epochs(datasets.KeyframeSampler(frames, 30, mode="keyframes", seed=0), 1)
    assert np.isin(frames.sample_item[drawn] % 7, [0, 6]).mean() > 0.8
    count = frames.keyframe_samples().sum()
    first, second = epochs(datasets.KeyframeSampler(frames, count, seed=0), 2)
    assert len(set(np.cumsum(frames.keyframe_samples())[first])) == count and set(first) != set(
        second
    )


def test_tracks_are_drawn_evenly(interpolated):
    lines = MMVTextRecogDataset(split="train", data_root=interpolated)
    track = lines.sample_tracks()
    drawn = Counter(track[list(datasets.TrackSampler(lines, 600, seed=0))])
    assert len(drawn) == len(set(track)) and max(drawn.values()) - min(drawn.values()) <= 1
    assert max(Counter(track).values()) > 5 * min(Counter(track).values())


@pytest.mark.parametrize("first", [True, False])
def test_only_moving_boxes_between_keyframes_are_ignored(interpolated, first):
    steps = [{"type": "IgnoreUnreliableBoxes", "max_travel": 0.1}, BOXES][:: 1 if first else -1]
    plain, careful = (
        MMVTextDataset("train", interpolated, pipeline) for pipeline in ([BOXES], steps)
    )
    marked = [
        (box, after)
        for before, sample in ((plain[i]["gt_ignored"], careful[i]) for i in range(70))
        for ignored, box, after in zip(before, sample["instances"], sample["gt_ignored"])
        if not ignored
    ]
    assert any(after for _, after in marked)
    assert not any(
        after for box, after in marked if box["keyframe_distance"] == 0 or box["motion"] == 0
    )


def test_filters(dataset):
    street = MMVTextDataset("train", dataset, filter_cfg={"scenario": "street"})
    assert {table.scenario for table in street.tables} == {"Cls2_Street"}
    chosen = {"language": "CH", "category": ["caption"]}
    lines = MMVTextRecogDataset(split="train", data_root=dataset, filter_cfg=chosen)
    frames = MMVTextDataset("train", dataset, filter_cfg=chosen)
    kept = [
        box["text"]
        for i in range(len(frames))
        for box in frames[i]["instances"]
        if not box["ignore"]
    ]
    assert kept == [lines[i]["instances"][0]["text"] for i in range(len(lines))] and all(
        map(has_chinese, kept)
    )
    with pytest.raises(InputError, match="CH or AN"):
        MMVTextDataset("train", dataset, filter_cfg={"language": "French"})


def test_training_survives_an_undecodable_video_and_testing_does_not(
    dataset, tmp_path, monkeypatch
):
    root, said = shutil.copytree(dataset, tmp_path / "data"), []
    monkeypatch.setattr(datasets.base, "print_log", lambda message, *rest: said.append(message))
    broken = [MMVTextDataset(split, root).videos[0].pixels for split in ("train", "test")]
    for path in broken:
        path.write_bytes(b"broken")
    frames = MMVTextDataset("train", root, LOAD)
    assert len([frames[i] for i in range(len(frames))]) == 6 * 12 and str(broken[0]) in said[0]
    with pytest.raises(InputError, match=f"{broken[1].name}.*exclude"):
        MMVTextDataset("test", root)
    assert len(MMVTextDataset("test", root, filter_cfg={"exclude": broken[1].stem})) == 12


@pytest.mark.parametrize("to", ["mmvtext", "icdar", "cvat", "coco-video"])
def test_each_format_serves_the_datasets(dataset, tmp_path, to):
    shutil.copytree(dataset / "Test" / "Video", tmp_path / "ch3_test")
    convert(dataset / "Test" / "Annotation", tmp_path / "ch3_test", to)
    ours, theirs = (MMVTextDataset("test", root, LOAD)[17] for root in (dataset, tmp_path))
    assert (ours["img"] == theirs["img"]).all() and ours["instances"] == theirs["instances"]


def test_mmocr_reads_our_exports(dataset, tmp_path):
    extract(dataset / "Test", tmp_path)
    for to, name in (("mmocr-det", "textdet.json"), ("mmocr-rec", "textrecog.json")):
        convert(dataset / "Test" / "Annotation", tmp_path, to)
        theirs = OCRDataset(name, data_root=str(tmp_path), pipeline=LOAD)
        ours = (MMVTextDataset if to == "mmocr-det" else MMVTextRecogDataset)(
            split="test", data_root=dataset, pipeline=LOAD
        )
        assert (
            len(theirs) == len(ours)
            and theirs[5]["instances"][0]["text"] == ours[5]["instances"][0]["text"]
        )
        assert np.abs(theirs[5]["img"].astype(int) - ours[5]["img"]).mean() < 5


@pytest.mark.parametrize(
    "path", sorted((CONFIGS / "_base_" / "datasets").glob("*.py")), ids=lambda path: path.stem
)
def test_each_benchmarks_base_config(tmp_path, path):
    from mmocr.registry import HOOKS, METRICS

    (tmp_path / "mine.py").write_text(
        f"_base_ = [{str(CONFIGS / 'dbnet_mmvtext.py')!r}, {str(path)!r}]\n"
        f"test_dataloader = dict(dataset=_base_.{path.stem}_dataset)\n"
        f"test_evaluator = _base_.{path.stem}_evaluator\ncustom_hooks = _base_.{path.stem}_hooks\n"
    )
    config = Config.fromfile(tmp_path / "mine.py")
    assert METRICS.build(config.test_evaluator).options[0].protocol == "paper"
    assert (
        all(map(HOOKS.build, config.custom_hooks))
        and config.test_dataloader.dataset.split == "test"
    )


def test_by_track_can_keep_to_drawn_boxes(interpolated):
    lines = MMVTextRecogDataset(data_root=str(interpolated))
    drawn, tracks = lines.keyframe_samples(), lines.sample_tracks()
    taken = np.array(list(datasets.TrackSampler(lines, len(lines), keyframes=True, seed=0)))
    assert set(tracks[taken]) == set(tracks) and not drawn.all()
    assert drawn[taken[np.isin(tracks[taken], tracks[drawn])]].all()

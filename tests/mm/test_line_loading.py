"""The cache of crops, and reading lines in batches."""

import os
import shutil

import cv2
import numpy as np
import pytest
import torch
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope
from support import rect, table
from torch.utils.data import DataLoader

from mmvtext_plugins import InputError
from mmvtext_plugins.mm.datasets import MMVTextRecogDataset, crop_cache, line_collate
from mmvtext_plugins.mm.datasets.crop_cache import CropCache
from mmvtext_plugins.mm.line_loops import read_unpadded
from mmvtext_plugins.runtime.bounded_cache import BoundedCache
from mmvtext_plugins.video.crops import rectify


@pytest.fixture(autouse=True)
def crops(tmp_path, monkeypatch):
    monkeypatch.setenv("MMVTEXT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("mmvtext_plugins.runtime.bounded_cache._BYTES_LEFT_FREE", 0)
    return tmp_path / "cache" / "crops"


def training_lines(root, **settings):
    init_default_scope("mmocr")
    pipeline = [{"type": "LoadImageFromFile", "color_type": "grayscale"}]
    return MMVTextRecogDataset(
        split="train", data_root=root, pipeline=pipeline, max_frames=3, **settings
    )


def pixels(lines):
    np.random.seed(0)
    return [lines[index]["img"] for index in range(len(lines))]


def same(some, others):
    return len(some) == len(others) and all(map(np.array_equal, some, others))


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*.crops"))


@pytest.mark.parametrize("jitter", [0, 0.12])
def test_cached_lines_look_as_the_videos_do_and_need_no_decoding(dataset, monkeypatch, jitter):
    direct = pixels(training_lines(dataset, jitter=jitter, cache_gb=0))
    first = pixels(training_lines(dataset, jitter=jitter))
    for own, cached in zip(direct, first):
        assert np.abs(cv2.resize(cached, own.shape[::-1]) - own.astype(int)).mean() < 3
    monkeypatch.setattr(crop_cache, "read_frame", None)
    monkeypatch.setattr("mmvtext_plugins.mm.datasets.loading.read_frame", None)
    assert same(first, pixels(training_lines(dataset, jitter=jitter)))


def test_a_full_unwritable_or_damaged_cache_gives_the_same_lines(dataset, crops, monkeypatch):
    wanted, whole = pixels(training_lines(dataset)), size_of(crops)
    for number, file in enumerate(crops.rglob("*.crops")):
        content = file.read_bytes()
        file.write_bytes([b"", content[:-9], content[::-1], bytes(len(content))][number % 4])
    assert same(wanted, pixels(training_lines(dataset))) and size_of(crops) == whole

    largest = max(file.stat().st_size for file in crops.rglob("*.crops"))
    shutil.rmtree(crops)
    assert same(wanted, pixels(training_lines(dataset, cache_gb=whole / 3e9)))
    assert whole / 3 <= size_of(crops) <= whole / 3 + largest < whole

    monkeypatch.setenv("MMVTEXT_CACHE", os.devnull)
    assert same(wanted, pixels(training_lines(dataset)))


def test_workers_fill_the_cache_together(dataset, crops, monkeypatch):
    loader = DataLoader(training_lines(dataset), 2, num_workers=2, collate_fn=list)
    loaded = [line["img"] for batch in loader for line in batch]
    monkeypatch.setattr(crop_cache, "read_frame", None)
    assert same(loaded, pixels(training_lines(dataset)))


def test_validation_reads_the_video_itself_and_a_wrong_limit_is_refused(dataset, crops):
    assert len(MMVTextRecogDataset(split="val", data_root=dataset)[0]) and not crops.exists()
    with pytest.raises(InputError, match="cache_gb is a number"):
        training_lines(dataset, cache_gb=-1)


def test_changed_frames_or_boxes_are_cut_again_and_a_damaged_frame_is_alone(tmp_path):
    def shade(row, left=0):
        boxes = table(*((frame, 0, rect(left, 0, 40, 120), "a") for frame in (0, 1, 2, 40)))
        line = rectify(*CropCache([tmp_path], [boxes], 0, 1e9).crop(0, row))
        assert line.shape[0] == 40
        return int(np.median(line))

    for frame in (0, 1, 40):
        picture = np.full((120, 200, 3), 50 + frame, np.uint8)
        picture[:, 100:] = 200
        cv2.imwrite(str(tmp_path / f"{frame + 1}.bmp"), picture)
    (tmp_path / "3.bmp").write_bytes(b"BM")
    assert [shade(0), shade(1), shade(3), shade(1, left=120)] == [50, 51, 90, 200]
    with pytest.raises(InputError, match=r"3\.bmp"):
        shade(2)
    cv2.imwrite(str(tmp_path / "2.bmp"), np.zeros_like(picture))
    assert [shade(0), shade(1)] == [50, 0]


def test_a_tall_line_is_kept_smaller_and_in_its_place(tmp_path):
    picture = np.zeros((300, 900, 3), np.uint8)
    picture[50:242, 100:868] = 255
    cv2.imwrite(str(tmp_path / "sign.png"), picture)
    boxes = table((0, 0, rect(100, 50, 768, 192), "a"))
    line = rectify(*CropCache([tmp_path / "sign.png"], [boxes], 0.1, 1e9).crop(0, 0))
    assert line.shape[:2] == pytest.approx((48, 192), abs=1) and line[1:-1, 1:-1].min() > 240


def test_only_idle_entries_make_room_and_the_oldest_first(tmp_path):
    own, oldest, old, recent = (letter * 32 for letter in "abcd")
    for name, used in ((own, 1), (oldest, 2), (old, 3), (recent, None), ("notes", 0)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_bytes(bytes(100))
        os.utime(tmp_path / name, None if used is None else (used, used))
    assert BoundedCache(tmp_path, 400, [own]).has_room()
    assert {path.name for path in tmp_path.iterdir()} == {own, old, recent, "notes"}
    assert not BoundedCache(tmp_path, 150, [own]).has_room()
    assert {path.name for path in tmp_path.iterdir()} == {own, recent, "notes"}


def test_a_worker_sends_a_batch_as_one_block():
    lines = [{"inputs": torch.rand(1, 32, width)} for width in (40, 8, 100)]
    (batch,) = DataLoader(lines, 3, num_workers=1, collate_fn=line_collate)
    assert same(batch["inputs"], [line["inputs"] for line in lines])
    assert len({line.untyped_storage().data_ptr() for line in batch["inputs"]}) == 1


@pytest.mark.parametrize("name", ["crnn", "rare"])
def test_batched_lines_read_as_they_do_alone(make_runner, name):
    runner = make_runner(f"{name}_small_mmvtext.py", {"test_dataloader.dataset.max_frames": 3})
    model, dataset, sizes = runner.model.eval(), runner.test_dataloader.dataset, []

    def step(batch):
        sizes.append(len(batch["inputs"]))
        return model.test_step(batch)

    with torch.no_grad():
        batched = read_unpadded(step, next(iter(runner.test_dataloader)))
        alone = [model.test_step(pseudo_collate([dataset[at]]))[0] for at in range(len(dataset))]
    assert max(sizes) > 2 and len(batched) == len(alone)
    for one, other in zip(batched, alone):
        assert (one.img_path, one.pred_text.item) == (other.img_path, other.pred_text.item)
        assert one.pred_text.score == pytest.approx(other.pred_text.score, rel=1e-3)

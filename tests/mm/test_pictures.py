import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from support import CONFIGS, ROOT, run

from mmvtext_plugins.mm.browse import browse
from mmvtext_plugins.video.pool import read_frame

SHOWN = {
    "default_hooks.checkpoint.save_best": None,
    "default_hooks.visualization.enable": True,
    "test_dataloader.dataset.max_frames": 2,
}


def test_each_tested_frame_is_drawn_for_a_folder_and_for_tensorboard(
    make_runner, dataset, tmp_path
):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    import oracle_parts  # noqa: F401  # isort: skip

    model = {"_delete_": True, "type": "VideoTextSpotter", "detector": {"type": "OracleDetector"}}
    backends = [{"type": "LocalVisBackend"}, {"type": "TensorboardVisBackend"}]
    settings = {**SHOWN, "model": model, "visualizer": {"name": "both", "vis_backends": backends}}
    torch.save({"unused": torch.zeros(1)}, tmp_path / "oracle.pth")
    runner = make_runner("dbnet_small_mmvtext.py", {**settings, "load_from": str(tmp_path)})
    runner.test()
    video, folder = min((dataset / "Test").rglob("*.mp4")), Path(runner.log_dir, "vis_data")
    assert len(list(folder.rglob("*.png"))) == 4
    frame = read_frame(video, 1)
    for panel in np.split(cv2.imread(str(folder / "vis_image" / f"{video.stem}_2.png")), 2):
        assert 0.005 < (panel != frame).any(2).mean() < 0.6
    runner.val()
    assert (folder / "vis_image" / "val_0_0.png").is_file()
    runner.visualizer.close()
    images = EventAccumulator(str(folder)).Reload().Images(video.stem)
    assert [image.step for image in images] == [1, 2]


def test_show_dir_draws_a_recognisers_lines(trained, dataset, tmp_path):
    run(
        *(sys.executable, ROOT / "tools/test.py", CONFIGS / "crnn_small_mmvtext.py"),
        *(trained["crnn"], "--show-dir", tmp_path / "shown"),
        *("--cfg-options", "test_dataloader.dataset.indices=3"),
        cwd=tmp_path,
        env={"MMVTEXT_DATA": dataset},
    )
    assert len(list((tmp_path / "shown").rglob("line_*.png"))) == 3


@pytest.mark.parametrize(
    ("config", "split", "height"),
    [
        ("east_small_mmvtext", "train", 96),
        ("dbnet_small_mmvtext", "val", 288),
        ("widecrnn_mmvtext_pretrain", "train", 104),
    ],
)
def test_browsing_shows_samples_as_the_model_gets_them(
    dataset, tmp_path, monkeypatch, config, split, height
):
    monkeypatch.setenv("MMVTEXT_DATA", str(dataset))
    files = browse(CONFIGS / f"{config}.py", tmp_path, split, 3)
    assert [len(cv2.imread(str(file))) for file in files] == [height] * 3

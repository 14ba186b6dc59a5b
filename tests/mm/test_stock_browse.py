"""MMOCR's own browse_dataset.py on our configs."""

import runpy
import sys
from pathlib import Path

import cv2
import mmocr
import pytest
from support import CONFIGS


@pytest.mark.parametrize(
    ("config", "phase", "mode", "height"),
    [
        ("dbnet_small_mmvtext", "train", "transformed", 128),
        ("dbnet_small_mmvtext", "test", "original", 192),
        ("dbnet_small_mmvtext", "train", "pipeline", None),
        ("crnn_small_mmvtext", "test", "transformed", 104),
        ("crnn_mmvtext", "train", "pipeline", None),
        ("crnn_mmvtext_pretrain", "train", "transformed", 104),
    ],
)
def test_mmocrs_browse_dataset_draws_our_samples(
    dataset, tmp_path, monkeypatch, config, phase, mode, height
):
    script = str(Path(mmocr.__file__).with_name(".mim") / "tools/visualizations/browse_dataset.py")
    options = ["-p", phase, "-m", mode, "-n", "1", "-o", str(tmp_path), "--not-show"]
    monkeypatch.setenv("MMVTEXT_DATA", str(dataset))
    monkeypatch.setattr(sys, "argv", [script, str(CONFIGS / f"{config}.py"), *options])
    runpy.run_path(script, run_name="__main__")
    (picture,) = (cv2.imread(str(file)) for file in tmp_path.iterdir())
    assert picture.std() > 5
    assert len(picture) == height if height else picture.shape[1] > 3 * 192

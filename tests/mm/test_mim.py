"""Through real processes, as a user runs them."""

import json
import sys

import pytest
from support import CONFIGS, ROOT, run

STOCK_DETECTOR = """
_base_ = ["mmocr::textdet/dbnet/dbnet_resnet18_fpnc_1200e_icdar2015.py"]
custom_imports = dict(imports=["mmvtext_plugins.mm"])
model = dict(backbone=dict(init_cfg=None))
train_dataloader = dict(
    batch_size=2, num_workers=1,
    dataset=dict(_delete_=True, type="MMVTextDataset", indices=2, pipeline=_base_.train_pipeline),
)
val_dataloader = dict(
    num_workers=1, sampler=dict(_delete_=True, type="VideoSampler"),
    dataset=dict(
        _delete_=True, type="MMVTextDataset", split="val", max_frames=1,
        pipeline=_base_.test_pipeline
    ),
)
val_evaluator = [dict(type="HmeanIOUMetric"), dict(type="VideoTextMetric")]
train_cfg = dict(max_epochs=1, val_interval=1)
"""
STOCK_RECOGNIZER = """
_base_ = ["mmocr::textrecog/crnn/crnn_mini-vgg_5e_mj.py"]
custom_imports = dict(imports=["mmvtext_plugins.mm"])
model = dict(decoder=dict(dictionary=dict(
    _delete_=True, type="MMVTextDictionary", with_padding=True, with_unknown=True
)))
lines = dict(_delete_=True, type="MMVTextRecogDataset", indices=4)
train_dataloader = dict(
    batch_size=2, num_workers=1, dataset=dict(lines, pipeline=_base_.train_pipeline)
)
val_dataloader = dict(
    num_workers=1, dataset=dict(lines, split="val", pipeline=_base_.test_pipeline)
)
val_evaluator = dict(_delete_=True, type="LineRecognitionMetric")
train_cfg = dict(max_epochs=1)
"""


def test_the_quick_demo_and_a_resumed_run(tmp_path):
    assert "TID_F1" in run("mmvtext", "demo", "--quick", "--out", tmp_path / "a b").stdout
    assert "TID_F1" in json.loads((tmp_path / "a b" / "scores.json").read_text())["overall"]
    assert "TID_F1" in (tmp_path / "a b" / "report.html").read_text(encoding="utf-8")
    (tmp_path / "a b" / "dbnet" / "last_checkpoint").write_text(
        str(tmp_path / "a b/dbnet/epoch_1.pth")
    )
    printed = run(
        *("mim", "train", "mmocr", CONFIGS / "dbnet_small_mmvtext.py", "--resume"),
        *("--work-dir", tmp_path / "a b" / "dbnet", "--cfg-options", "train_cfg.max_epochs=2"),
        env={"MMVTEXT_DATA": tmp_path / "a b" / "quick_data"},
    ).stdout
    assert "Epoch(train) [2]" in printed and "Epoch(train) [1]" not in printed


@pytest.mark.parametrize(
    ("config", "scores"),
    [(STOCK_DETECTOR, ["icdar/hmean", "paper/IDF1"]), (STOCK_RECOGNIZER, ["paper/REC_ACC_CH"])],
    ids=["detector", "recognizer"],
)
def test_a_stock_config_trains_on_videos(dataset, tmp_path, config, scores):
    (tmp_path / "mine.py").write_text(config)
    done = run("mim", "train", "mmocr", "mine.py", cwd=tmp_path, env={"MMVTEXT_DATA": dataset})
    assert all(f"{key}: " in done.stdout for key in scores)


def test_no_dataset(tmp_path):
    done = run(
        sys.executable,
        ROOT / "tools/train.py",
        CONFIGS / "crnn_small_mmvtext.py",
        cwd=tmp_path,
        env={"MMVTEXT_DATA": "nowhere"},
        check=False,
    )
    assert done.returncode == 1 and "Traceback" not in done.stdout
    assert f"error: no dataset at {tmp_path / 'nowhere'}" in done.stdout

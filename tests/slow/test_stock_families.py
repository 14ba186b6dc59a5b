"""Every config of MMOCR's detectors and recognisers, by the recipes of docs/stock-models.md.

Each family's test makes that family's row of the page's table, and ``pytest -s`` prints the rows.
"""

import sys
from pathlib import Path

import numpy as np
import pytest
from photographs import save_photographs
from stock_models import PAGE, recipe, recipe_runner, save_videos, train_and_test
from support import run

pytestmark = pytest.mark.slow

DETECTORS = {
    "DBNet": "dbnet/dbnet_resnet18_fpnc_1200e_icdar2015.py",
    "DBNet++": "dbnetpp/dbnetpp_resnet50-dcnv2_fpnc_1200e_icdar2015.py",
    "PSENet": "psenet/psenet_resnet50_fpnf_600e_icdar2015.py",
    "PANet": "panet/panet_resnet18_fpem-ffm_600e_icdar2015.py",
    "TextSnake": "textsnake/textsnake_resnet50_fpn-unet_1200e_ctw1500.py",
    "FCENet": "fcenet/fcenet_resnet50_fpn_1500e_icdar2015.py",
    "DRRG": "drrg/drrg_resnet50_fpn-unet_1200e_ctw1500.py",
    "Mask R-CNN": "maskrcnn/mask-rcnn_resnet50_fpn_160e_icdar2015.py",
}
RECOGNIZERS = {
    "ABINet": "abinet/abinet_20e_st-an_mj.py",
    "ASTER": "aster/aster_resnet45_6e_st_mj.py",
    "CRNN": "crnn/crnn_mini-vgg_5e_mj.py",
    "MASTER": "master/master_resnet31_12e_st_mj_sa.py",
    "NRTR": "nrtr/nrtr_modality-transform_6e_st_mj.py",
    "RobustScanner": "robust_scanner/robustscanner_resnet31_5e_st-sub_mj-sub_sa_real.py",
    "SAR": "sar/sar_resnet31_parallel-decoder_5e_st-sub_mj-sub_sa_real.py",
    "SATRN": "satrn/satrn_shallow-small_5e_st_mj.py",
    "SVTR": "svtr/svtr-tiny_20e_st_mj.py",
}
# For each op that we supply, a function that only it calls.
OPS = {
    "deformable convolution": "torchvision.ops.deform_conv2d",
    "NMS": "torchvision.ops.nms",
    "RoIAlign": "torchvision.ops.roi_align",
    "rotated RoIAlign": "mmvtext_plugins.mm.ops.layers._bilinear_samples",
    "locality-aware NMS": "mmvtext_plugins.mm.ops.lanms._unsuppressed",
    "scale expansion": "mmvtext_plugins.mm.ops.grouping.expand_kernels",
    "pixel aggregation": "mmvtext_plugins.mm.ops.grouping._list_groups",
}


@pytest.fixture(scope="module")
def stock_configs():
    import mmvtext_plugins.mm  # noqa: F401  # isort: skip
    import mmocr

    return Path(mmocr.__file__).with_name(".mim") / "configs"


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    return save_videos(tmp_path_factory.mktemp("videos"))


@pytest.fixture
def called_ops(stock_configs, monkeypatch):
    called = set()

    def watch(op, path):
        module, _, name = path.rpartition(".")
        real = getattr(sys.modules[module], name)
        monkeypatch.setattr(path, lambda *args, **named: called.add(op) or real(*args, **named))

    for op, path in OPS.items():
        watch(op, path)
    return called


def family_of(stock_configs, example):
    """The configs beside ``example``, but for those that only pretrain or are toys."""
    return [
        file.relative_to(stock_configs).as_posix()
        for file in sorted((stock_configs / example).parent.glob("[!_]*.py"))
        if not file.stem.endswith(("synthtext", "toy"))
    ]


def check_row(*cells):
    row = f"| {' | '.join(map(str, cells))} |"
    print(f"\n{row}")
    assert row in PAGE.read_text(encoding="utf-8").splitlines()


def test_the_table_has_every_family(stock_configs):
    for task, listed in (("textdet", DETECTORS), ("textrecog", RECOGNIZERS)):
        folders = {folder.name for folder in (stock_configs / task).glob("[!_]*")}
        assert folders == {example.split("/")[0] for example in listed.values()}


@pytest.mark.parametrize("family", DETECTORS)
def test_a_detector_family(stock_configs, videos, called_ops, tmp_path_factory, family):
    scores = []
    for base in family_of(stock_configs, f"textdet/{DETECTORS[family]}"):
        runner = recipe_runner(recipe("A detector", base), videos, tmp_path_factory.mktemp("work"))
        scores.append(train_and_test(runner)["paper/IDF1"])
    ops = ", ".join(op for op in OPS if op in called_ops) or "none"
    check_row(family, f"`{DETECTORS[family]}`", len(scores), f"{min(scores):.2f}", ops)


@pytest.mark.parametrize("family", RECOGNIZERS)
def test_a_recogniser_family(stock_configs, videos, tmp_path_factory, family):
    bases, lengths = family_of(stock_configs, f"textrecog/{RECOGNIZERS[family]}"), set()
    for base in bases:
        folder = tmp_path_factory.mktemp("work")
        runner = recipe_runner(recipe("A recogniser", base), videos, folder)
        outputs = []
        runner.model.decoder.register_forward_hook(
            lambda _, __, scores, outputs=outputs: outputs.append(scores)
        )
        assert 0 <= train_and_test(runner)["paper/REC_ACC_ALL"] <= 1
        lengths.add(outputs[-1].shape[1])
        check_the_spotter_reads_alike(runner, folder / "recipe.py")
    steps = "by width" if family == "CRNN" else ", ".join(map(str, sorted(lengths)))
    check_row(family, f"`{RECOGNIZERS[family]}`", len(bases), steps)


def spotter_of(recognizer, **settings):
    from mmocr.registry import MODELS

    import oracle_parts  # noqa: F401  # isort: skip

    parts = {"detector": {"type": "OracleDetector"}, "recognizer": str(recognizer)}
    return MODELS.build({"type": "VideoTextSpotter", **parts, **settings}).eval()


def check_the_spotter_reads_alike(runner, config):
    import torch

    from mmvtext_plugins.video.pool import read_frame

    line = runner.test_dataloader.dataset.get_data_info(1)
    spotter = spotter_of(config)
    spotter.recognizer = runner.model
    with torch.no_grad():
        alone = runner.model.test_step(list(runner.test_dataloader)[1])[0].pred_text
        (reading,) = spotter.read(read_frame(line["video_path"], 0), line["quad"][None])
    assert reading.text == alone.item.strip()
    assert not reading.text or reading.scores == pytest.approx(alone.score, rel=1e-5)


def test_a_stock_recogniser_that_has_learnt_reads_in_the_spotter(stock_configs, tmp_path):
    import cv2
    import torch
    from mmengine.dataset import pseudo_collate
    from mmengine.optim import OptimWrapper
    from mmengine.registry import init_default_scope
    from mmocr.registry import DATASETS, MODELS
    from photographs import photograph

    from mmvtext_plugins.mm.configs import read_config

    name = f"mmocr::textrecog/{RECOGNIZERS['SVTR']}"
    config, photos = read_config(name), save_photographs(tmp_path / "photos", 1)
    init_default_scope("mmocr")
    torch.manual_seed(0)
    lines = {"type": "MMVTextRecogDataset", "split": "test", "pipeline": config.test_pipeline}
    batch = pseudo_collate(list(DATASETS.build({**lines, "data_root": photos})))
    model = MODELS.build(config.model)
    model.init_weights()
    groups = [{"params": part.parameters()} for part in (model.encoder, model.decoder)]
    optimizer = OptimWrapper(torch.optim.Adam(groups, 5e-4), clip_grad={"max_norm": 5})
    for _ in range(120):
        model.train_step(batch, optimizer)
    torch.save({"state_dict": model.state_dict()}, tmp_path / "svtr.pth")

    spotter = spotter_of(name, recognizer_weights=str(tmp_path / "svtr.pth"))
    spotter.load_state_dict(spotter.detector.state_dict())
    quads, words = zip(*photograph(1)[1])
    readings = spotter.read(cv2.imread(str(photos / "img_1.jpg")), np.array(quads, float))
    assert [reading.text for reading in readings] == [word.lower() for word in words]


def test_the_recipes_run_under_mim(videos, tmp_path):
    def mim(command, config, *options):
        arguments = command, "mmocr", config, *options
        return run("mim", *arguments, cwd=tmp_path, env={"MMVTEXT_DATA": videos}).stdout

    briefly = ["--cfg-options", "train_cfg.max_epochs=1", "train_dataloader.batch_size=2"]
    briefly += ["train_dataloader.sampler.samples_per_epoch=2", "train_dataloader.num_workers=2"]
    (tmp_path / "detector.py").write_text(recipe("A detector"))
    (tmp_path / "recognizer.py").write_text(recipe("A recogniser"))
    mim("train", "detector.py", *briefly, "model.backbone.init_cfg=None")
    mim("train", "recognizer.py", *briefly)
    spotter = recipe("A spotter").replace("dbnet_mmvtext.py", "detector.py")
    spotter += "model.update(recognizer='recognizer.py', recognizer_weights='work_dirs/recognizer')"
    (tmp_path / "spotter.py").write_text(spotter)
    tested = mim("test", "spotter.py", "--checkpoint", "work_dirs/detector", "--show-dir", "shown")
    assert "paper/IDF1" in tested and len(list(tmp_path.rglob("video3_*.png"))) == 2

import io
import pickle
import sys
import types

import numpy as np
import pytest
import torch
from mmengine.logging import HistoryBuffer
from mmengine.registry import init_default_scope
from mmengine.runner import CheckpointLoader
from mmengine.structures import InstanceData, LabelData
from mmocr.registry import MODELS
from mmocr.structures import TextDetDataSample, TextRecogDataSample
from support import rect

from mmvtext_plugins import InputError
from mmvtext_plugins.mm import checkpoints, compat
from mmvtext_plugins.mm.configs import read_config


def test_a_compiled_op_says_what_it_needs():
    from mmcv.ops import soft_nms

    with pytest.raises(InputError, match="compiled op 'softnms'"):
        soft_nms(torch.zeros(1, 4), torch.ones(1))


def test_a_full_mmcv_keeps_its_own_ops(monkeypatch):
    import mmcv.ops

    compiled = types.ModuleType("mmcv._ext")
    monkeypatch.setitem(sys.modules, "mmcv._ext", compiled)
    monkeypatch.setattr(mmcv.ops, "roi_align", compiled)
    compat.supply_mmcv_ops()
    assert sys.modules["mmcv._ext"] is mmcv.ops.roi_align is compiled


@pytest.mark.parametrize("name", ["TextSnakeModuleLoss", "DRRGModuleLoss", "FCEModuleLoss"])
def test_a_box_that_the_frames_edge_has_cut_down_is_ignored(name):
    triangle, point = [0, 90, 30, 127, 0, 127, 0, 127], [9.1, 9.1, 9.4, 9.1, 9.4, 9.4, 9.1, 9.4]
    sample = TextDetDataSample(metainfo={"img_shape": (128, 128)})
    sample.gt_instances = InstanceData(
        polygons=list(np.array([triangle, rect(40, 40, 40, 16), point], np.float32)),
        ignored=torch.zeros(3, dtype=torch.bool),
    )
    settings = {"fourier_degree": 5, "num_sample": 50} if name == "FCEModuleLoss" else {}
    init_default_scope("mmocr")
    text = MODELS.build({"type": name, **settings}).get_targets([sample])[0][0]
    assert sample.gt_instances.ignored.tolist() == [True, False, True]
    area = 6 * 3 if name == "FCEModuleLoss" else 41 * 17  # FCENet's first level is an eighth
    assert (text[0] if name == "FCEModuleLoss" else text).sum() == area


@pytest.mark.timeout(60)
def test_textsnakes_postprocessor_ends_where_every_radius_is_zero():
    maps = torch.zeros(1, 5, 16, 48)
    maps[:, 3] = 1
    sample = TextDetDataSample(metainfo={"scale_factor": (1, 1)})
    (found,) = MODELS.build({"type": "TextSnakePostprocessor"})(maps, [sample])
    assert found.pred_instances.polygons == []


def test_a_line_too_long_for_ctc_adds_no_loss():
    dictionary = {"type": "MMVTextDictionary", "dict_file": "synth", "with_padding": True}
    loss = MODELS.build({"type": "CTCModuleLoss", "dictionary": dictionary})
    line = TextRecogDataSample(gt_text=LabelData(item="noon"))  # this takes five columns
    outputs = torch.zeros(1, 4, loss.dictionary.num_classes)
    assert loss(outputs, loss.get_targets([line]))["loss_ctc"] == 0


def test_a_config_of_an_installed_package_is_found_by_name():
    assert read_config("mmocr::textrecog/crnn/crnn_mini-vgg_5e_mj.py").model.type == "CRNN"
    with pytest.raises(InputError, match=r"mmocr::textrecog/crnn\.py: no such config"):
        read_config("mmocr::textrecog/crnn.py")
    with pytest.raises(InputError, match="the package 'mmorc' is not installed"):
        read_config("mmorc::textrecog/crnn.py")


def test_imgaug_runs():
    from imgaug.augmenters import Fliplr

    assert Fliplr(1)(image=np.array([[1, 2]], np.uint8)).tolist() == [[2, 1]]


@pytest.fixture(params=["2.0.1", torch.__version__])
def torch_version(request, monkeypatch):
    monkeypatch.setattr(
        checkpoints, "digit_version", lambda _: (2, int(request.param.split(".")[1]))
    )


def test_a_checkpoint_with_logs_loads(tmp_path, torch_version):
    saved = {"w": torch.ones(2), "log": HistoryBuffer([1.0, 3.0], [1, 1]), "best": np.float64(0.5)}
    torch.save(saved, tmp_path / "a.pth")
    loaded = CheckpointLoader.load_checkpoint(str(tmp_path / "a.pth"))
    assert (loaded["w"].sum(), loaded["log"].statistics("mean"), loaded["best"]) == (2, 2, 0.5)


@pytest.mark.parametrize("through_getattr", [False, True])
def test_a_checkpoint_cannot_run_code(tmp_path, torch_version, through_getattr):
    class Payload:
        def __reduce__(self):
            if through_getattr:
                return getattr, (HistoryBuffer, "__init__")
            return io.open, (str(tmp_path / "ran"), "w")

    torch.save({"w": Payload()}, tmp_path / "a.pth")
    (tmp_path / "b.pth").write_bytes(pickle.dumps(Payload(), protocol=2))
    for name in ("a.pth", "b.pth"):
        with pytest.raises(InputError, match="is not loaded"):
            CheckpointLoader.load_checkpoint(str(tmp_path / name))
    assert not (tmp_path / "ran").exists()

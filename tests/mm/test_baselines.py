"""What docs/baselines.md says that we take from each model's published code."""

import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.registry import init_default_scope
from mmengine.structures import LabelData
from mmocr.registry import MODELS
from mmocr.structures import TextRecogDataSample
from support import CONFIGS, rect
from torch import nn

from mmvtext_plugins.mm.models.detection.targets import Box
from mmvtext_plugins.mm.models.recognition.rare import misalignment


def config_of(name):
    init_default_scope("mmocr")
    return Config.fromfile(CONFIGS / f"{name}_mmvtext.py")


def loss_and_decoder(config):
    head = config.model.det_head
    return MODELS.build(head.module_loss), MODELS.build(head.postprocessor).decoder


def test_db():
    config = config_of("dbnet")
    loss, decode = loss_and_decoder(config)
    assert (loss.shrink_ratio, loss.min_sidelength) == (0.4, 8)
    assert (loss.weight_prob, loss.weight_thr, decode.mask_thr) == (5, 10, 0.3)
    assert dict(config.optim_wrapper.optimizer) == {
        "type": "SGD",
        "lr": 0.007,
        "momentum": 0.9,
        "weight_decay": 1e-4,
    }
    chances = np.zeros((64, 64), np.float32)
    chances[4:14, 4:60], chances[24:34, 4:60], chances[44:47, 4:60] = 0.71, 0.69, 1
    assert decode(chances).scores == pytest.approx([0.71])


def test_psenet():
    config = config_of("psenet")
    loss, decode = loss_and_decoder(config)
    assert (len(loss.ratios), loss.ratios[-1], loss.weight_text) == (7, 0.4, 0.7)
    assert (decode.min_kernel_area, decode.min_text_area, decode.min_text_score) == (16, 16, 0.85)
    assert dict(config.optim_wrapper.optimizer) == {
        "type": "SGD",
        "lr": 1e-3,
        "momentum": 0.99,
        "weight_decay": 5e-4,
    }
    warp = config.train_dataloader.dataset.pipeline[2]
    assert (warp.size, warp.scale_range) == ((736, 736), (0.7, 1.3))


def test_east():
    loss, decode = loss_and_decoder(config_of("east"))
    assert (loss.shrink, loss.weight_angle, decode.score_thr, decode.nms_thr) == (0.3, 20, 0.8, 0.2)
    for height, kinds in ((9, {0, 1}), (11, {1, 2})):  # ignored, background and text
        box = Box(np.reshape(rect(8, 8.5, 40, height), (4, 2)), 40, height, False, 0)
        assert set(loss.draw([box], (32, 64))[0].ravel()) == kinds


@pytest.mark.parametrize(
    ("name", "batch", "hidden"), [("crnn", 64, 256), ("rare", 64, 256), ("grcnn", 192, 512)]
)
def test_a_recogniser_projects_between_its_two_lstms(name, batch, hidden):
    config = config_of(name)
    model = MODELS.build(config.model)
    lstms = [part for part in model.modules() if isinstance(part, nn.LSTM)]
    assert [(lstm.input_size, lstm.hidden_size, lstm.num_layers) for lstm in lstms] == [
        (512, hidden, 1),
        (hidden, hidden, 1),
    ]
    assert config.train_dataloader.batch_size == batch
    assert config.optim_wrapper.optimizer.type == "Adadelta"
    assert not getattr(model.decoder, "weight_alignment", 0)


def test_each_of_grcnns_five_steps_has_its_own_recurrent_kernels():
    backbone = MODELS.build(config_of("grcnn").model.backbone)
    backbone(torch.randn(2, 1, 32, 100)).square().sum().backward()
    for layer, channels in zip(backbone.layers[2:7:2], (64, 128, 256)):
        for kernels, side in ((layer.recur, 3), (layer.gate_recur, 1)):
            weights = list(kernels.parameters())
            assert [kernel.shape for kernel in weights] == [(channels, channels, side, side)] * 5
            assert all(kernel.grad.any() for kernel in weights)


def test_the_small_rares_alignment_loss_is_nothing_on_each_characters_middle():
    samples = [TextRecogDataSample(gt_text=LabelData(codes=[0] * count)) for count in (4, 2, 0)]
    samples[1].set_metainfo({"valid_ratio": 0.5})
    attention = torch.eye(20)[[2, 7, 12, 17, 0]].expand(3, 5, 20)
    assert misalignment(attention, samples).item() == pytest.approx(0, abs=1e-4)
    assert misalignment(attention.roll(5, 2), samples) > 4

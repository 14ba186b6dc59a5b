"""Targets, losses and decoders against the papers' formulas and MMOCR's own code."""

import cv2
import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData
from mmocr.registry import MODELS
from mmocr.structures import TextDetDataSample
from support import CONFIGS, rect

from mmvtext_plugins import InputError
from mmvtext_plugins.core.geometry import iou_matrix
from mmvtext_plugins.mm.models.detection.db import DBMapLoss
from mmvtext_plugins.mm.models.detection.east import EASTMapLoss
from mmvtext_plugins.mm.models.detection.pse import PSEMapLoss
from mmvtext_plugins.mm.models.detection.targets import boxes_of
from mmvtext_plugins.ocr.maps import DBDecoder, EASTDecoder, PSEDecoder, expand_kernels

SHAPE = 256, 384


@pytest.fixture(autouse=True)
def scope():
    init_default_scope("mmocr")


def sample_of(quads, ignored=(), shape=SHAPE):
    sample = TextDetDataSample(metainfo={"img_shape": shape, "scale_factor": (1, 1)})
    sample.gt_instances = InstanceData(
        polygons=[np.ravel(quad).astype(np.float32) for quad in quads],
        ignored=torch.tensor([row in ignored for row in range(len(quads))], dtype=torch.bool),
    )
    return sample


def random_lines(seed):
    """A long line, a turned word and a column, in any corner order."""
    rng = np.random.default_rng(seed)
    boxes = [
        ((190, 40), (rng.uniform(200, 360), rng.uniform(22, 32)), rng.uniform(-3, 3)),
        ((120, 165), (rng.uniform(50, 150), rng.uniform(24, 45)), rng.uniform(-40, 40)),
        ((310, 165), (rng.uniform(24, 40), rng.uniform(60, 140)), rng.uniform(-10, 10)),
    ]
    return np.array([np.roll(cv2.boxPoints(box), seed, 0)[:: rng.choice([-1, 1])] for box in boxes])


def drawn(loss, quads):
    return loss.draw(boxes_of(sample_of(quads).gt_instances), SHAPE)


def through_db(quads):
    return DBDecoder(shrink_ratio=0.7)(np.float32(drawn(DBMapLoss(0.7), quads)[0] > 1))


def through_pse(quads):
    inside = np.float32(drawn(PSEMapLoss(), quads) > np.arange(1, 8)[:, None, None])
    quarter = inside.reshape(7, SHAPE[0] // 4, 4, -1, 4).mean((2, 4))
    return PSEDecoder()(20 * quarter - 10)


def through_east(quads):
    maps = drawn(EASTMapLoss(), quads)
    maps[0] = maps[0] == 2
    return EASTDecoder()(maps)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("through", [through_db, through_pse, through_east])
def test_decoding_the_targets_gives_the_boxes_back(through, seed):
    quads = random_lines(seed)
    found = through(quads)
    assert len(found.quads) == 3 and iou_matrix(quads, found.quads).max(1).min() > 0.85


@pytest.mark.parametrize("through", [through_db, through_pse, through_east])
def test_no_text_gives_no_boxes(through):
    assert through([]).quads.shape == (0, 4, 2)


def test_psenet_keeps_touching_lines_apart():
    quads = np.reshape([rect(20, 40, 300, 32), rect(20, 72, 300, 32)], (2, 4, 2))
    assert iou_matrix(quads, through_pse(quads).quads).max(1).min() > 0.85


def test_a_kernel_grows_only_through_the_mask_and_the_nearest_wins():
    seeds = np.array([[1, 0, 0, 0, 0, 2, 0, 0]])
    mask = np.array([[1, 1, 1, 1, 1, 1, 0, 1]], bool)
    assert expand_kernels(seeds, [mask]).tolist() == [[1, 1, 1, 2, 2, 2, 0, 0]]
    first = np.array([[1, 1, 1, 1, 0, 1, 0, 0]], bool)
    assert expand_kernels(seeds, [first, mask])[0, 3] == 1


@pytest.mark.parametrize("seed", range(4))
def test_dbs_targets_are_mmocrs_but_for_rounding(seed):
    quads, stock = random_lines(seed), MODELS.build({"type": "DBModuleLoss"})
    shrunk, _, threshold, near = (m[0].numpy() for m in stock.get_targets([sample_of(quads)]))
    kind, border = drawn(DBMapLoss(), quads)
    assert ((kind > 1) & (shrunk > 0)).sum() > 0.7 * ((kind > 1) | (shrunk > 0)).sum()
    both = (border > 0) & (near > 0)
    assert both.sum() > 0.93 * ((border > 0) | (near > 0)).sum()
    assert np.abs(0.3 + (border[both] - 1) / 254 * 0.4 - threshold[both]).mean() < 0.03


def test_dbs_loss_is_mmocrs_on_the_same_targets():
    samples = [sample_of(random_lines(0), ignored=[1]), sample_of(random_lines(1)), sample_of([])]
    ours, stock = DBMapLoss(), MODELS.build({"type": "DBModuleLoss"})
    kind, border = ours.targets(samples, SHAPE, "cpu").float()
    threshold = 0.3 + (border - 1).clamp(min=0) / 254 * 0.4
    stock.get_targets = lambda _: ((kind > 1).float(), (kind > 0).float(), threshold, border > 0)
    preds = torch.randn(3, *SHAPE), torch.rand(3, *SHAPE), torch.rand(3, *SHAPE)
    torch.testing.assert_close(ours(preds, samples), stock(preds, samples), rtol=1e-4, atol=0)


def test_psenets_loss_is_mmocrs_on_the_same_targets():
    samples = [sample_of(random_lines(0), ignored=[1]), sample_of(random_lines(1))]
    ours, stock = PSEMapLoss(), MODELS.build({"type": "PSEModuleLoss"})
    (level,) = ours.targets(samples, SHAPE, "cpu")
    kernels = torch.stack([level > step for step in range(1, 8)]).float()
    stock.get_targets = lambda _: (kernels, (level > 0).float())
    preds = torch.randn(2, 7, SHAPE[0] // 4, SHAPE[1] // 4)
    torch.testing.assert_close(ours(preds, samples), stock(preds, samples), rtol=5e-3, atol=0)


def test_easts_loss_by_hand():
    samples, loss = [sample_of([rect(40, 40, 200, 40)])], EASTMapLoss()
    preds = loss.targets(samples, (64, 96), "cpu").transpose(0, 1).clone()
    share = (preds[:, 0] == 2).float().mean().item()
    preds[:, 0], preds[:, 1:5], preds[:, 5] = 0.5, preds[:, 1:5] * 2, 0.3
    wanted = {
        "loss_score": 1 - share / (0.5 + share),
        "loss_box": 100 * share * np.log(4),
        "loss_angle": 100 * share * 20 * (1 - np.cos(0.3)),
    }
    assert {key: float(term) for key, term in loss(preds, samples).items()} == pytest.approx(
        wanted, rel=1e-3
    )


def build(name, **changes):
    config = Config.fromfile(CONFIGS / f"{name}_mmvtext.py")
    config.merge_from_dict({f"model.{key}": value for key, value in changes.items()})
    return MODELS.build(config.model)


def parameters(module):
    return sum(weights.numel() for weights in module.parameters())


@pytest.mark.parametrize(
    ("name", "shape", "millions"),
    [("dbnet", (64, 96), 12.3), ("psenet", (7, 16, 24), 29.2), ("east", (6, 16, 24), 15.1)],
)
def test_shapes_and_sizes(name, shape, millions):
    model = build(name)
    assert model.network()(torch.zeros(1, 3, 64, 96)).shape == (1, *shape)
    assert parameters(model) / 1e6 == pytest.approx(millions, abs=0.05)


@pytest.mark.parametrize("name", ["dbnet", "psenet", "east", "captiondb"])
def test_frames_that_teach_nothing_give_a_finite_loss_and_are_counted(name):
    model, shape = build(f"{name}_small"), (64, 96)
    odd = [[5, 5] * 4, [0, 0, 50, 0, 50, 0, 0, 0], [0, 0, 60, 30, 60, 0, 0, 30], rect(-500, -500)]
    for quads, ignored in (([], ()), ([rect(-9, -9, 200, 200)], [0]), (odd, ())):
        losses = model.loss(torch.randn(2, 3, *shape), [sample_of(quads, ignored, shape)] * 2)
        sum(losses.values()).backward()
        assert all(torch.isfinite(weights.grad).all() for weights in model.parameters())
        assert torch.isfinite(sum(losses.values()))
    counts = {"frames with no text": 2, "frames with only ignored boxes": 2}
    assert model.det_head.module_loss.counts == counts


@pytest.mark.parametrize("name", ["dbnet", "psenet", "east", "captiondb"])
def test_the_copy_for_inference_is_the_network_and_follows_its_weights(name):
    model, other = (build(f"{name}_small", precision="float32") for _ in range(2))
    frames = torch.randn(2, 3, 64, 96)
    other(frames)  # moves the normalisation's statistics off their start
    model.det_head.postprocessor = lambda maps, _: maps
    model.eval().predict(frames, None)
    model.load_state_dict(other.state_dict())
    assert torch.allclose(model.predict(frames, None), other.eval()(frames), rtol=1e-3, atol=1e-3)


def test_imagenet_weights_fill_the_backbone_or_are_refused(tmp_path):
    from safetensors.torch import save_file
    from torchvision.models import resnet18

    saved, file = resnet18().state_dict(), str(tmp_path / "model.safetensors")
    save_file(saved, file)
    model = build("dbnet", backbone_weights=file)
    model.init_weights()
    assert torch.equal(model.backbone.layer4[1].conv2.weight, saved["layer4.1.conv2.weight"])
    with pytest.raises(InputError, match=r"fit the backbone's conv1\.weight"):
        build("dbnet_small", backbone_weights=file).init_weights()

"""Learnt association: pooling, the head, and its config."""

import numpy as np
import pytest
import torch
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData
from mmocr.structures import TextDetDataSample
from photographs import photograph
from support import rect, table

from mmvtext_plugins import InputError, track, write_result
from mmvtext_plugins.mm.checkpoints import read_checkpoint
from mmvtext_plugins.mm.models.embedding import BoxEmbeddingHead, PPOCREmbeddingDetector
from mmvtext_plugins.mm.models.embedding.pooling import CELLS, jittered, pool_quads
from mmvtext_plugins.mm.models.ppocr import PPOCRDetector
from mmvtext_plugins.mm.work_folders import find_checkpoint
from mmvtext_plugins.ocr.ppocr_detection import as_batch


@pytest.fixture(autouse=True)
def pretrained(model_folder, monkeypatch):
    monkeypatch.setenv("MMVTEXT_MODELS", str(model_folder))
    init_default_scope("mmocr")


@pytest.mark.parametrize("seed", range(8))
def test_each_cell_is_pooled_where_it_lies_at_any_stride_and_corner_order(seed):
    rng = np.random.default_rng(seed)
    angle, size = rng.uniform(-0.6, 0.6), rng.uniform([40, 8], [120, 20])
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    quad = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size / 2 @ axes + (250, 200)
    # Each map holds its own cells' coordinates.
    maps = {s: torch.tensor((np.mgrid[: 416 // s, : 512 // s][::-1] + 0.5) * s) for s in (4, 16)}
    pooled = pool_quads(maps, np.roll(quad, seed, 0)[None, :: (-1) ** (seed // 4)])
    shares = (np.indices(CELLS).transpose(1, 2, 0) + 0.5) / CELLS - 0.5
    for region, extent in zip(pooled.view(2, 2, 2, *CELLS), (size, size + 6 * size[1])):
        wanted = shares[..., ::-1] * extent @ axes + (250, 200)
        assert np.abs(region.permute(0, 2, 3, 1).numpy() - wanted).max() < 0.01
    assert np.allclose(jittered(quad[None], 0), quad)


def test_the_head_learns_what_lasts_in_unseen_tracks():
    """A track keeps a quarter of the channels. The others change with every frame."""
    torch.manual_seed(0)
    head, tracks = BoxEmbeddingHead(16, 2, 32), torch.arange(16).repeat(3)

    def batch():
        pooled = torch.randn(48, 16, *CELLS)
        pooled[:, ::4] = torch.randn(16, 4, *CELLS)[tracks]
        return pooled

    def right_side_of_the_threshold():
        embeds, same = head(batch()), tracks[:, None] == tracks
        matched = (embeds @ embeds.T > 0.5).float()
        return min(matched[same].mean(), 1 - matched[~same].mean())

    assert right_side_of_the_threshold() < 0.6
    optimizer = torch.optim.Adam(head.parameters(), 0.02)
    for _ in range(100):
        optimizer.zero_grad()
        head.loss(batch(), tracks)["loss_embed"].backward()
        optimizer.step()
    assert right_side_of_the_threshold() > 0.95


def test_the_boxes_are_the_pretrained_ones_and_embeddings_follow_the_text():
    image, _ = photograph(0)
    inputs = torch.from_numpy(np.concatenate([as_batch(one) for one in (image, image * 0)]))

    def predict(model, **metainfo):
        samples = [TextDetDataSample(metainfo=metainfo) for _ in inputs]
        return [sample.pred_instances for sample in model.eval()(inputs, samples, mode="predict")]

    model = PPOCREmbeddingDetector(precision="float32")
    (plain, _), (found, blank) = predict(PPOCRDetector(precision="float32")), predict(model)
    assert len(found) > 1 and np.allclose(found.polygons, plain.polygons, atol=0.01)
    assert (found.embeds.shape, blank.embeds.shape) == ((len(found), 256), (0, 256))
    assert torch.allclose(predict(model, scale_factor=(2, 3))[0].embeds, found.embeds, atol=1e-4)


def test_frames_with_no_track_teach_nothing_and_frames_with_no_ids_are_refused():
    model, inputs = PPOCREmbeddingDetector(), torch.zeros(1, 3, 64, 64)
    sample = TextDetDataSample(metainfo={"img_shape": (64, 64), "video_id": 0})
    sample.gt_instances = InstanceData(polygons=[np.array(rect(0, 0, 30, 10))])
    with pytest.raises(InputError, match="MMVTextClipDataset"):
        model(inputs, [sample], mode="loss")
    sample.gt_instances.instances_id = torch.tensor([-1])
    loss = model(inputs, [sample], mode="loss")["loss_embed"]
    loss.backward()
    assert loss == 0 and all(v.isfinite().all() for v in model.embed_head.state_dict().values())


def test_the_config_trains_only_the_head_and_a_test_needs_it(make_runner):
    briefly = {
        "train_cfg.max_epochs": 1,
        "train_dataloader.num_workers": 0,
        "train_dataloader.batch_size": 2,
        "train_dataloader.sampler.samples_per_epoch": 2,
        "test_dataloader.num_workers": 0,
        "test_dataloader.dataset.max_frames": 2,
        "val_dataloader.num_workers": 0,
        "val_dataloader.dataset.max_frames": 2,
    }
    runner = make_runner("ppocr_embed_mmvtext.py", briefly)
    with pytest.raises(InputError, match="no weights for its detector"):
        runner.model.load_missing_weights()
    before = {key: value.cpu().clone() for key, value in runner.model.state_dict().items()}
    runner.train()
    after = read_checkpoint(find_checkpoint(runner.work_dir))["state_dict"]
    changed = {key.split(".")[1] for key in before if not torch.equal(before[key], after[key])}
    assert changed == {"embed_head"}
    runner.test()
    assert track(f"{runner.log_dir}/detections", settings={"place_weight": 0, "text_weight": 0})


def test_track_takes_mmdets_trackers_and_checks_their_settings(tmp_path):
    write_result(table(*((frame, -1, rect(frame, 0)) for frame in range(4))), tmp_path / "a.json")
    (found,) = track(tmp_path, tracker="mmdet.ByteTracker", settings={"num_tentatives": 1})
    assert len(found) == 4 and len(set(found.track)) == 1
    for name, settings, message in (
        ("ByteTracker", {"memory": 1}, "settings are"),
        ("ByteTracker", {"init_track_thr": 5}, "cannot be 5"),
        ("ByteTracker", {"obj_score_thrs": {"high": 0.5}}, "cannot be"),
        ("OCSORTTracker", {"num_frames_retain": -1}, "cannot be -1"),
        ("SORTTracker", {}, "a model of its own"),
        ("QuasiDenseTracker", {}, "a model of its own"),
        ("ResNet", {}, "is not one of"),
        ("", {}, "is not one of"),
    ):
        with pytest.raises(InputError, match=message):
            track(tmp_path, tracker=f"mmdet.{name}", settings=settings)

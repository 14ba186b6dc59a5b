"""Each small model learns a few frames by heart, which a wrong loss or decoder would prevent.

Its export must then find and read the same. tests/slow/test_zoo.py scores unseen video.
"""

import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope
from mmocr.registry import DATASETS, MODELS
from support import CONFIGS

from mmvtext_plugins import InputError, evaluate, export, load_models, read_labels, spot, synthesize
from mmvtext_plugins.core.geometry import iou_matrix, upright_quads
from mmvtext_plugins.core.labels import unreadable_rows
from mmvtext_plugins.mm.models.dictionary import characters_of
from mmvtext_plugins.video.pool import read_frame

SIZE = 320, 224
STEPS = {
    "dbnet": 200,
    "captiondb": 200,
    "psenet": 50,
    "east": 250,
    "crnn": 200,
    "grcnn": 200,
    "rare": 150,
}
PAIRS = [("dbnet", "rare"), ("psenet", "grcnn"), ("east", "crnn"), ("captiondb", "crnn")]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """One frame with captions and signs: its dataset, its video and its readable truth."""
    root = synthesize(tmp_path_factory.mktemp("scene"), 1, 1, 4, size=SIZE, scenarios=["vlog"])
    (truth,) = read_labels(root / "Test" / "Annotation")
    return root, next(root.rglob("*.mp4")), truth[~unreadable_rows(truth)]


@pytest.fixture(scope="module")
def by_heart(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    init_default_scope("mmocr")

    def train(name):
        if (folder / f"{name}.pth").is_file():
            return folder / f"{name}.pth"
        torch.manual_seed(0)
        (folder / f"{name}.py").write_text(
            f"_base_ = [{str(CONFIGS / f'{name}_small_mmvtext.py')!r}]\n"
            "test_pipeline = _base_.test_pipeline\n"
            "test_pipeline[1] = dict(type='Resize', scale=(128, 32))\n"  # so that no line is padded
        )
        config = Config.fromfile(folder / f"{name}.py")
        settings = {**config.test_dataloader.dataset, "data_root": str(scene[0])}
        settings["pipeline"] = config.test_pipeline
        if "det_head" in config.model:
            settings["pipeline"][1].update(scale=SIZE)
            settings["with_category"] = True
            config.model.precision = "float32"
        dataset, model = DATASETS.build(settings), MODELS.build(config.model)
        model.init_weights()
        samples = [dataset[index] for index in range(len(dataset))]
        learning = [w for key, w in model.named_parameters() if not key.startswith("preprocessor")]
        optimizer = torch.optim.Adam(learning, 1e-2)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=STEPS[name])
        for _ in range(STEPS[name]):
            losses = model(**model.data_preprocessor(pseudo_collate(samples), True), mode="loss")
            optimizer.zero_grad()
            sum(losses.values()).backward()
            torch.nn.utils.clip_grad_norm_(learning, 5)
            optimizer.step(), schedule.step()
        saved = {"state_dict": model.state_dict(), "meta": {"characters": characters_of(model)}}
        torch.save(saved, folder / f"{name}.pth")
        return folder / f"{name}.pth"

    return train


@pytest.fixture(scope="module", params=PAIRS, ids="+".join)
def pair(request, by_heart, tmp_path_factory):
    detector, recognizer = request.param
    config = tmp_path_factory.mktemp("pair") / f"{detector}.py"
    config.write_text(
        f"_base_ = [{str(CONFIGS / f'{detector}_small_mmvtext.py')!r}]\n"
        f"_base_.test_dataloader.dataset.pipeline[1].scale = {SIZE}\n"
        "model = dict(_delete_=True, type='VideoTextSpotter',\n"
        "  detector=dict(_base_.model, precision='float32'),\n"
        f"  recognizer={str(by_heart(recognizer).with_suffix('.py'))!r},\n"
        f"  detector_weights={str(by_heart(detector))!r},\n"
        f"  recognizer_weights={str(by_heart(recognizer))!r})\n"
    )
    return config


def test_it_finds_and_reads_what_it_was_taught(pair, scene):
    _, video, truth = scene
    models, image = load_models(pair), read_frame(video, 0)
    found = models.detect(image, None)
    iou = iou_matrix(truth.quad, found.quads)
    assert len(truth) > 3 and iou.max(1).min() > 0.6 and len(found.quads) <= len(truth) + 3
    assert [reading.text for reading in models.read(image, truth.quad)] == truth.text.tolist()
    if pair.stem == "captiondb":
        assert found.take(iou.argmax(1)).categories() == truth.category.tolist()
        assert len(set(truth.category.tolist())) == 2


def test_its_export_finds_and_reads_the_same(pair, scene, tmp_path, monkeypatch):
    monkeypatch.setenv("MMVTEXT_RUNTIME", "onnxruntime")
    _, video, truth = scene
    torch_models, exported = load_models(pair), load_models(export(pair, tmp_path))
    image = read_frame(video, 0)
    for picture in (image, image[:-40].copy()):
        wanted, found = (models.detect(picture, None) for models in (torch_models, exported))
        assert len(wanted.quads)
        for ours, theirs in zip(found, wanted):
            np.testing.assert_allclose(ours, theirs, atol=0.01)
    wanted, read = (models.read(image, truth.quad) for models in (torch_models, exported))
    assert [reading.text for reading in read] == [reading.text for reading in wanted]
    np.testing.assert_allclose([r[1:3] for r in read], [r[1:3] for r in wanted], atol=1e-3)


@pytest.mark.parametrize("pair", PAIRS[-1:], indirect=True, ids="+".join)
def test_the_detectors_category_reaches_the_tracks(pair, scene, tmp_path, make_runner):
    root, video, truth = scene
    scores = make_runner(pair, {"test_evaluator.breakdown": True}, root).test()
    assert scores["paper/CATEGORY_ACC"] == 1
    spotted = spot(video, export(pair, tmp_path / "onnx"))
    assert spotted.tracks and all(track.evidence.detector_votes for track in spotted.tracks)
    table = spotted.table().replace(name=truth.name)
    assert evaluate([truth], [table], breakdown=True).overall["CATEGORY_ACC"] == 1


@pytest.mark.parametrize("pair", PAIRS[-1:], indirect=True, ids="+".join)
def test_what_export_and_spot_refuse(pair, tmp_path, cli):
    (tmp_path / "detector.onnx").write_text("someone's own")
    assert "was not written by export" in cli("export", pair, "--out", tmp_path, fails=True)
    folder = tmp_path / "new"
    missing = cli("export", pair, "--out", folder, "--detector", "nowhere", fails=True)
    assert "no weights for its detector" in missing and not folder.exists()
    cli("export", pair, "--out", folder)
    recipe = folder / "spotter.json"
    recipe.write_text(recipe.read_text("utf-8").replace('"db"', '"other"'), "utf-8")
    with pytest.raises(InputError, match=r"spotter\.json: .*\$\.detector\.decoder"):
        load_models(folder)


def test_an_export_shapes_and_reads_any_line_as_torch_does(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("MMVTEXT_RUNTIME", "onnxruntime")
    weights = {"detector_weights": trained["dbnet"], "recognizer_weights": trained["crnn"]}
    (tmp_path / "pair.py").write_text(
        f"_base_ = [{str(CONFIGS / 'dbnet_crnn_small_mmvtext.py')!r}]\nmodel = {weights!r}\n"
    )
    both = load_models(tmp_path / "pair.py"), load_models(export(tmp_path / "pair.py", tmp_path))
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (200, 600, 3), np.uint8)
    quads = upright_quads(np.hstack([np.zeros((30, 2)), rng.uniform(3, (600, 60), (30, 2))]))
    wanted, read = (models.read(image, quads) for models in both)
    assert [line.text for line in read] == [line.text for line in wanted] and wanted[0].text
    np.testing.assert_allclose([r[1:3] for r in read], [r[1:3] for r in wanted], rtol=1e-3)

"""PP-OCR under MMOCR, against ONNX Runtime and against ``spot``."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from mmengine.registry import init_default_scope
from onnx import TensorProto, helper
from photographs import photograph
from support import CONFIGS, rect

from mmvtext_plugins import InputError, export, load_models, read_labels, synthesize
from mmvtext_plugins.core.geometry import iou_matrix
from mmvtext_plugins.mm.checkpoints import read_checkpoint
from mmvtext_plugins.mm.models.detection.targets import Box
from mmvtext_plugins.mm.models.onnx_graph import OnnxGraph, read_onnx
from mmvtext_plugins.mm.models.ppocr import PPOCRDetector, PPOCRRecognizer
from mmvtext_plugins.mm.models.ppocr.detector import PPOCRMapLoss
from mmvtext_plugins.mm.work_folders import find_checkpoint
from mmvtext_plugins.ocr import ppocr_detection, ppocr_recognition
from mmvtext_plugins.ocr.runtimes import load_network
from mmvtext_plugins.video.crops import rectify
from mmvtext_plugins.video.reader import open_video

SPOTTER = CONFIGS / "ppocr_mmvtext.py"
QUICKLY = {
    "train_cfg": {"max_epochs": 1, "val_interval": 99},
    "train_dataloader.num_workers": 0,
    "val_dataloader": {"num_workers": 0, "dataset": {"indices": 1}},
}


@pytest.fixture(autouse=True)
def pretrained(model_folder, monkeypatch):
    monkeypatch.setenv("MMVTEXT_MODELS", str(model_folder))
    monkeypatch.setenv("MMVTEXT_RUNTIME", "onnxruntime")
    init_default_scope("mmocr")


def test_both_networks_equal_onnx_runtime(model_folder):
    image, boxes = photograph(0)
    lines = [ppocr_recognition.resized(rectify(image, quad), [192]) for quad, _ in boxes]
    for model, kind, batch in (
        (PPOCRDetector(), "det", ppocr_detection.as_batch(image)),
        (PPOCRRecognizer(), "rec", ppocr_recognition.as_batch(lines)),
    ):
        wanted = load_network(model_folder / f"PP-OCRv6_{kind}_small.onnx", "onnxruntime")(batch)
        assert wanted.max() > 0.9
        assert np.abs(model.eval()(torch.from_numpy(batch)).detach().numpy() - wanted).max() < 1e-4


def test_an_older_export_runs_and_takes_its_weights_back(model_folder, tmp_path):
    """PP-OCR's version 2 classifier keeps its weights in nodes, and has batch normalisation."""
    (path,) = model_folder.glob("*cls*.onnx")
    graph, batch = OnnxGraph(read_onnx(path), path), torch.rand(2, 3, 48, 192)
    (before,) = graph(batch)
    before[:, 0].log().sum().backward()
    assert all(weights.grad is not None for weights in graph.parameters())
    torch.optim.Adam(graph.parameters(), 1e-3).step()
    onnx.save(graph.to_onnx(), tmp_path / "tuned.onnx")
    after = load_network(tmp_path / "tuned.onnx", "onnxruntime")(batch.numpy())
    assert np.allclose(before.detach(), load_network(path, "onnxruntime")(batch.numpy()), atol=1e-4)
    assert np.allclose(graph(batch)[0].detach(), after, atol=1e-4)
    assert not np.allclose(before.detach(), after, atol=1e-2)


def one_node(operator, constants=(), **attributes):
    names = [f"c{number}" for number in range(len(constants))]
    graph = helper.make_graph(
        [helper.make_node(operator, ["x", *names], ["y"], **attributes)],
        "one",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, None)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        list(map(onnx.numpy_helper.from_array, map(np.asarray, constants), names)),
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    "model",
    [
        one_node("Conv", [noise(4, 3, 2, 3)], auto_pad="SAME_LOWER", strides=[2, 1]),
        one_node(
            "Conv", [noise(6, 1, 3, 3), noise(6)], pads=[0, 1, 2, 3], group=3, dilations=[2, 1]
        ),
        one_node("ConvTranspose", [noise(3, 2, 3, 3)], pads=[1, 0, 0, 1], strides=[2, 2]),
        one_node("MaxPool", kernel_shape=[2, 2], auto_pad="SAME_UPPER"),
        one_node("AveragePool", kernel_shape=[3, 2], pads=[1, 0, 1, 0], strides=[2, 2]),
        one_node("LayerNormalization", [noise(8), noise(8)]),
        one_node("Slice", [[1, -5], [99, -1], [1, -1], [1, 2]]),
        one_node("Gather", [[[0, -1]]], axis=2),
        one_node("Unsqueeze", [[-1, 1]]),
        one_node("Reshape", [[0, -1, 4]]),
        one_node("Flatten", axis=2),
        one_node("Clip", [np.float32(0), np.float32(0.5)]),
        one_node("HardSwish"),
    ],
    ids=lambda model: model.graph.node[0].op_type,
)
def test_an_operator_equals_onnx_runtimes(model, tmp_path):
    onnx.save(model, tmp_path / "one.onnx")
    wanted = load_network(tmp_path / "one.onnx", "onnxruntime")(noise(2, 3, 7, 8))
    (found,) = OnnxGraph(model, "one")(torch.from_numpy(noise(2, 3, 7, 8)))
    assert found.shape == wanted.shape and np.allclose(found.detach(), wanted, atol=1e-5)


def test_what_we_lack_is_named(model_folder, tmp_path):
    onnx.save(one_node("Softplus"), tmp_path / "det.onnx")
    with pytest.raises(InputError, match=r"det\.onnx: uses the ONNX operator Softplus"):
        PPOCRDetector(str(tmp_path))
    resize = one_node("Resize", [noise(0), np.float32([1, 1, 2, 2])], mode="cubic")
    with pytest.raises(InputError, match=r"operator Resize .* mode cubic"):
        OnnxGraph(resize, "one")(torch.zeros(1, 1, 2, 2))
    shutil.copy(model_folder / "PP-OCRv6_rec_small.onnx", tmp_path / "det.onnx")
    with pytest.raises(InputError, match="is not a DB text detector"):
        PPOCRDetector(str(tmp_path))


@pytest.mark.parametrize(("width", "height"), [(40, 40), (70, 24), (360, 20), (24, 150)])
def test_the_decoder_undoes_the_targets_shrinking(width, height):
    quad = np.reshape(rect(10, 10, width, height), (1, 4, 2))
    kinds = PPOCRMapLoss(1.4).draw([Box(quad[0], width, height, False, 0)], (200, 400))[0]
    assert iou_matrix(ppocr_detection.TRAINED_DECODER(np.float32(kinds > 1)).quads, quad) > 0.88


def test_mim_and_spot_find_and_read_the_same(tmp_path):
    in_float32 = "dict(precision='float32')"
    reader = f"_base_ = [{str(CONFIGS / 'ppocr_rec_mmvtext.py')!r}]\nmodel = {in_float32}\n"
    (tmp_path / "reader.py").write_text(reader)
    parts = f"dict(detector={in_float32}, recognizer={str(tmp_path / 'reader.py')!r})"
    (tmp_path / "pair.py").write_text(f"_base_ = [{str(SPOTTER)!r}]\nmodel = {parts}\n")
    image, onnx_models, torch_models = (
        photograph(1)[0],
        load_models(),
        load_models(tmp_path / "pair.py"),
    )
    wanted, found = (models.detect(image, None) for models in (onnx_models, torch_models))
    assert len(wanted.quads) == 2 and np.allclose(found.quads, wanted.quads, atol=0.01)
    for ours, theirs in zip(*(m.read(image, wanted.quads) for m in (onnx_models, torch_models))):
        assert ours.text == theirs.text and ours[1:3] == pytest.approx(theirs[1:3], abs=1e-4)


def test_the_pretrained_pair_needs_no_training(make_runner):
    settings = {"load_from": "pretrained", "test_dataloader.dataset.max_frames": 3}
    assert make_runner("ppocr_mmvtext.py", settings).test()["paper/TID_F1"] > 0.6
    with pytest.raises(InputError, match="of the PP-OCR configs alone"):
        make_runner("dbnet_small_mmvtext.py", settings).test()


def test_a_batch_of_frames_gives_what_single_frames_give(make_runner, monkeypatch):
    batches, read = [], PPOCRRecognizer.predict
    monkeypatch.setattr(
        PPOCRRecognizer, "predict", lambda *given: batches.append(len(given[1])) or read(*given)
    )
    found, calls = [], []
    for size in (1, 2):
        loader = {"batch_size": size, "dataset": {"max_frames": 3}}
        settings = {"load_from": "pretrained", "test_dataloader": loader}
        runner = make_runner(SPOTTER, {**settings, "model.detector.precision": "float32"})
        assert runner.test()["FPS/recognition"] > 0
        found.append(read_labels(Path(runner.log_dir) / "detections"))
        calls.append(len(batches) - sum(calls))
    assert len(runner.test_dataloader) == 4 and calls[1] < calls[0]
    for alone, together in zip(*found):
        assert len(alone) and alone.text.tolist() == together.text.tolist()
        assert np.allclose(alone.quad, together.quad, atol=0.11)


@pytest.mark.parametrize("engine", ["every_frame", "scheduled"])
def test_the_spotter_can_run_under_the_engine(make_runner, engine):
    frames = {"max_frames": 6, "indices": 6}
    settings = {"load_from": "pretrained", "model.engine": engine}
    runner = make_runner(SPOTTER, {**settings, "test_dataloader.dataset": frames})
    scores = runner.test()
    assert scores["paper/TID_F1"] > 0.6 and scores["FPS/detection"] > scores["FPS/overall"]
    assert runner.model._engine_tracks.labelled_frames.tolist() == list(range(6))


def test_the_engines_settings_are_checked(make_runner):
    with pytest.raises(InputError, match="every_frame or scheduled, not True"):
        make_runner(SPOTTER, {"model.engine": True})
    with pytest.raises(InputError, match="needs a recognizer"):
        make_runner(SPOTTER, {"model.engine": "scheduled", "model.recognizer": None})


def test_the_spotter_can_track_words(make_runner):
    settings = {"load_from": "pretrained", "test_dataloader.dataset.max_frames": 2}
    runner = make_runner("ppocr_mmvtext.py", {**settings, "model.words": True})
    runner.test()
    found = [text for table in read_labels(Path(runner.log_dir) / "tracks") for text in table.text]
    assert sum(text.isascii() for text in found) > 1 and not any(" " in text for text in found)


def test_the_detector_learns_captions_and_its_export_says_the_same(make_runner, tmp_path):
    data = synthesize(tmp_path / "data", 10, 4, size=(320, 192), scenarios=["vlog"])
    settings = {
        **QUICKLY,
        "train_cfg.max_epochs": 16,
        "train_dataloader.dataset.pipeline.2": {"size": (192, 192), "scale_range": (1, 1.5)},
        "default_hooks.checkpoint.interval": 16,
    }
    runner = make_runner("ppocr_det_mmvtext.py", settings, data)
    runner.train()
    folder = export(SPOTTER, tmp_path / "tuned", detector=runner.work_dir)
    assert sorted(path.name for path in folder.glob("[!.]*")) == [
        "detector.onnx",
        "recognizer.onnx",
    ]

    video = next((data / "Test").rglob("*.mp4"))
    found = load_models(folder).detect(open_video(video).read(3), None)
    (truth,) = read_labels(next((data / "Test").rglob(f"{video.stem}.json")))
    truth = truth[truth.rows_of(3)]
    true, predicted = np.nonzero(iou_matrix(truth.quad, found.quads) > 0.5)
    assert set(truth.category[true]) == {"caption", "scene"}
    assert list(truth.category[true]) == found.take(predicted).categories()

    batch = ppocr_detection.as_batch(photograph(0)[0])
    wanted = runner.model.cpu().eval()(torch.from_numpy(batch)).detach().numpy()
    again = PPOCRDetector(str(folder)).eval()  # a tuned pair is a source in its turn
    assert np.allclose(
        load_network(folder / "detector.onnx", "onnxruntime")(batch), wanted, atol=1e-4
    )
    assert np.allclose(again(torch.from_numpy(batch)).detach(), wanted, atol=1e-4)
    assert again.to_onnx().graph == read_onnx(folder / "detector.onnx").graph


def test_one_category_alone_gives_no_caption_output(make_runner, tmp_path):
    data = synthesize(tmp_path / "data", 3, 4, size=(320, 192), scenarios=["street"])
    runner = make_runner("ppocr_det_mmvtext.py", QUICKLY, data)
    runner.model.det_head.category_recall[0] = 1
    runner.train()
    assert runner.model.cpu().eval()(torch.zeros(1, 3, 32, 32)).shape == (1, 1, 32, 32)


def test_a_tuned_recogniser_keeps_its_dictionary_and_exports(make_runner, tmp_path):
    settings = {**QUICKLY, "train_dataloader.sampler.samples_per_epoch": 32}
    runner = make_runner("ppocr_rec_mmvtext.py", settings)
    runner.train()
    saved, fresh = read_checkpoint(find_checkpoint(runner.work_dir)), PPOCRRecognizer()
    assert (
        saved["meta"]["characters"] == fresh.dictionary.dict and len(fresh.dictionary.dict) > 18000
    )
    changed = [not torch.equal(saved["state_dict"][k], v) for k, v in fresh.state_dict().items()]
    assert any(changed) and not any(changed[-2:])
    folder = export(SPOTTER, tmp_path / "tuned", recognizer=runner.work_dir)
    assert all(
        map(torch.equal, PPOCRRecognizer(str(folder)).parameters(), runner.model.cpu().parameters())
    )
    image, boxes = photograph(0)
    assert load_models(folder).read(image, [boxes[0][0]])[0].text == boxes[0][1]


def test_export_replaces_only_its_own_models(tmp_path):
    export(SPOTTER, tmp_path / "a")
    export(SPOTTER, tmp_path / "a")
    (tmp_path / "a" / "detector.onnx").write_text("mine")
    with pytest.raises(InputError, match=r"detector\.onnx: .*--force"):
        export(SPOTTER, tmp_path / "a")
    assert (tmp_path / "a" / "detector.onnx").read_text() == "mine"
    export(SPOTTER, tmp_path / "a", force=True)
    (tmp_path / "a" / "old_det.onnx").touch()
    with pytest.raises(InputError, match="already holds the model"):
        export(SPOTTER, tmp_path / "a")

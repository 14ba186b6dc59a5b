import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from mmengine.structures import InstanceData
from support import CONFIGS, ROOT, rect

from mmvtext_plugins import (
    InputError,
    evaluate,
    extract,
    load_models,
    read_labels,
    spot_files,
    track,
)
from mmvtext_plugins.core.labels import readable_lines
from mmvtext_plugins.mm import metrics as metrics_module
from mmvtext_plugins.mm.checkpoints import read_checkpoint
from mmvtext_plugins.mm.datasets import MMVTextDataset
from mmvtext_plugins.mm.models.track_head import build_track_head
from mmvtext_plugins.mm.samples import predicted_rows
from mmvtext_plugins.mm.work_folders import find_checkpoint
from mmvtext_plugins.ocr.maps import DBDecoder
from mmvtext_plugins.video.reader import open_video

SPOTTER = "dbnet_crnn_small_mmvtext.py"


@pytest.fixture
def oracle(make_runner, tmp_path):
    import oracle_parts  # noqa: F401

    torch.save({"unused": torch.zeros(1)}, tmp_path / "oracle.pth")

    def make(track_head, **settings):
        model = {
            "type": "VideoTextSpotter",
            "detector": {"type": "OracleDetector"},
            "track_head": track_head,
        }
        start = {"model": {"_delete_": True, **model}, "load_from": str(tmp_path / "oracle.pth")}
        return make_runner(SPOTTER, {**start, **settings})

    return make


@pytest.mark.parametrize(
    "track_head",
    [
        {"type": "TextTrackHead"},
        {"type": "TextTrackHead", "preset": "paper"},
        {"type": "mmdet.ByteTracker", "preset": "paper"},
        {"type": "mmdet.OCSORTTracker"},
        {"type": f"{ROOT}/tests/own_tracker.py:Nearest", "reach": 12},
    ],
)
def test_any_tracker_links_true_boxes(oracle, track_head):
    assert oracle(track_head).test()["paper/TID_F1"] > 0.85


def test_saved_tracks_and_submission_score_as_the_test_did(oracle, dataset):
    extras = dict.fromkeys(["hota", "breakdown", "explain", "frame_level"], True)
    runner = oracle(
        {"type": "TextTrackHead"}, test_evaluator=extras, custom_hooks=[{"type": "SubmissionHook"}]
    )
    metrics, folder = runner.test(), Path(runner.log_dir)
    saved = json.loads((folder / "scores.json").read_text())
    assert saved["overall"] == pytest.approx(evaluate(dataset, folder / "tracks", **extras).overall)
    assert metrics["paper/HOTA_T"] == saved["overall"]["HOTA_T"] > 0.8
    packed = evaluate(dataset, folder / "submission_bovtext.zip", "bovtext")
    assert packed.overall["TID_F1"] == metrics["bovtext/TID_F1"]
    assert evaluate(dataset, folder / "detections", frame_level=True).overall["DET_F"] == 1


def test_a_detector_alone_gets_tracking_scores(oracle):
    detector = {"_delete_": True, "type": "OracleDetector", "reads": False}
    metrics = oracle(None, model=detector).test()
    assert metrics["paper/IDF1"] > 0.85 and "paper/TID_F1" not in metrics


@pytest.mark.parametrize("in_a_spotter", [False, True])
@pytest.mark.parametrize("ids", ["true", "new"])
def test_a_models_own_ids_are_scored_as_they_are(oracle, dataset, ids, in_a_spotter):
    model = {"type": "OracleDetector", "ids": ids}
    model = {"type": "VideoTextSpotter", "detector": model} if in_a_spotter else model
    runner = oracle(None, model={"_delete_": True, **model})
    metrics = runner.test()
    readable = [truth[readable_lines(truth)] for truth in read_labels(dataset / "Test")]
    # With a new id on every frame, each true track is credited with one box.
    one_box_a_track = sum(len(set(t.track)) for t in readable) / sum(map(len, readable))
    assert metrics["paper/IDF1"] == pytest.approx(1 if ids == "true" else one_box_a_track)
    assert "scored are the model's own" in Path(runner.logger.log_file).read_text(encoding="utf-8")


@pytest.mark.parametrize("in_a_spotter", [False, True])
def test_a_tracker_gets_the_embeddings_and_the_pixels(oracle, dataset, in_a_spotter):
    seen = []

    class ByEmbedding:
        def reset(self):
            pass

        def update(self, frame, rows, image):
            seen.append(image)
            return rows.embeds.argmax(1) if len(rows) else []

    model, head = {"type": "OracleDetector", "embeds": True}, {"type": ByEmbedding}
    if in_a_spotter:
        model = {"type": "VideoTextSpotter", "detector": model}
    runner = oracle(None, model={"_delete_": True, **model})
    owner = runner.model if in_a_spotter else runner.test_evaluator.metrics[0]
    owner.track_head = build_track_head(head)
    assert runner.test()["paper/IDF1"] == 1
    first = open_video(runner.test_dataloader.dataset.videos[0].pixels)
    assert len(seen) == 24 and all((seen[i] == first.read(i)).all() for i in range(12))
    assert "embeds" not in next(Path(runner.log_dir).glob("tracks/*")).read_text("utf-8")


def test_the_metrics_default_tracker_uses_embeddings():
    head, looks = metrics_module.VideoTextMetric().track_head, torch.eye(2)
    boxes = [rect(), rect(y=2)]
    ids = [
        head.update(frame, predicted_rows({"polygons": boxes, "embeds": embeds}, frame)).tolist()
        for frame, embeds in enumerate([looks, looks.flip(0)])
    ]
    assert ids == [[1, 2], [2, 1]]


def test_ids_that_are_not_integers_are_refused():
    instances = {"polygons": [rect()], "instances_id": torch.tensor([0.7])}
    with pytest.raises(InputError, match=r"frame 3: .*one integer for each of the 1 polygons"):
        predicted_rows(instances, 2)


def test_a_test_reports_its_speed_by_stage(oracle, monkeypatch):
    """The clock moves only when a stage works: 1 s to detect a frame, and 3 s to link it."""
    import oracle_parts

    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr("mmvtext_plugins.mm.speed.time", clock)

    def slowed(owner, name, seconds):
        work = getattr(owner, name)

        def slowly(*arguments, **settings):
            clock.now += seconds
            return work(*arguments, **settings)

        monkeypatch.setattr(owner, name, slowly)

    runner = oracle(
        {"type": "TextTrackHead"},
        **{"test_dataloader.num_workers": 0, "test_dataloader.batch_size": 4},
    )
    slowed(oracle_parts.OracleDetector, "forward", 1 * 4)
    slowed(runner.model.track_head, "update", 3)
    slowed(MMVTextDataset, "pack", 4)
    slowed(metrics_module, "tally_video", 1000)
    speeds = {key: 1 / value for key, value in runner.test().items() if key.startswith("FPS/")}
    seconds = {"FPS/overall": 8, "FPS/loading": 4, "FPS/detection": 1, "FPS/tracking": 3}
    assert speeds == pytest.approx(seconds)
    assert "Frames a second: overall 0.1," in Path(runner.logger.log_file).read_text("utf-8")


def test_a_test_never_replaces_corrected_tracks(oracle, tmp_path):
    settings = {"test_evaluator.out_dir": str(tmp_path / "results")}
    oracle(None, **settings).test()
    oracle(None, **settings).test()
    corrected = next((tmp_path / "results" / "tracks").glob("*.json"))
    corrected.write_text("{}")
    with pytest.raises(InputError, match=f"{corrected.name}: .*force"):
        oracle(None, **settings).test()
    assert corrected.read_text() == "{}"


def test_saved_detections_keep_their_text(oracle):
    runner = oracle({"type": "TextTrackHead"})
    first, saved = runner.test(), f"{runner.log_dir}/detections"
    assert "the spotter's tracking head's" in Path(runner.logger.log_file).read_text("utf-8")
    detector = {"type": "SavedDetections", "folder": saved}
    again = oracle(None, model={"_delete_": True, "type": "VideoTextSpotter", "detector": detector})
    assert again.test()["paper/TID_F1"] == first["paper/TID_F1"] > 0.85


def test_frames_out_of_order_are_refused(oracle):
    sampler = {"sampler": {"type": "DefaultSampler", "shuffle": True}}
    with pytest.raises(InputError, match="VideoSampler"):
        oracle(None, test_dataloader=sampler).test()


def test_the_head_is_an_mmdet_tracker():
    from mmdet.registry import MODELS
    from mmdet.structures import DetDataSample, TrackDataSample

    frames = []
    for frame in range(3):
        boxes = torch.tensor([[0.0, 0, 50, 20], [0, 100, 50, 120]]).roll(frame, 0) + frame
        found = InstanceData(bboxes=boxes, scores=torch.ones(2), labels=torch.zeros(2))
        frames.append(DetDataSample(metainfo={"frame_id": frame}, pred_instances=found))
    video = MODELS.build({"type": "TextTrackHead"}).track(
        TrackDataSample(video_data_samples=frames)
    )
    ids = [video[frame].pred_track_instances.instances_id.tolist() for frame in range(3)]
    assert ids == [[1, 2], [2, 1], [1, 2]]


@pytest.mark.parametrize("named", ["dbnet", "crnn"])
def test_either_checkpoint_can_be_the_named_one(make_runner, trained, named):
    other = {"dbnet": ("recognizer", "crnn"), "crnn": ("detector", "dbnet")}[named]
    settings = {
        "load_from": str(find_checkpoint(trained[named])),
        f"model.{other[0]}_weights": trained[other[1]],
    }
    runner = make_runner(SPOTTER, settings)
    assert "paper/TID_F1" in runner.test()
    for part, model in (("detector", "dbnet"), ("recognizer", "crnn")):
        saved = read_checkpoint(find_checkpoint(trained[model]))["state_dict"]
        assert all(
            torch.equal(value.cpu(), saved[key])
            for key, value in getattr(runner.model, part).state_dict().items()
        )


def test_a_recognisers_speed_is_in_lines(make_runner, trained):
    scores = make_runner("crnn_small_mmvtext.py", {"load_from": trained["crnn"]}).test()
    speeds = {key for key in scores if not key.startswith("paper/")}
    assert speeds == {"LPS/overall", "LPS/loading", "LPS/recognition"}


def test_a_random_network_is_never_scored(make_runner, trained, tmp_path):
    detector = str(find_checkpoint(trained["dbnet"]))
    with pytest.raises(InputError, match="no weights for its recognizer"):
        make_runner(SPOTTER, {"load_from": detector, "model.recognizer_weights": None}).test()
    with pytest.raises(InputError, match="do not fit this config's recognizer"):
        make_runner(SPOTTER, {"load_from": detector, "model.recognizer_weights": detector}).test()
    other = read_checkpoint(find_checkpoint(trained["crnn"]))
    other["meta"]["characters"].reverse()
    torch.save(other, tmp_path / "other.pth")
    with pytest.raises(InputError, match="another dictionary"):
        make_runner(
            SPOTTER, {"load_from": detector, "model.recognizer_weights": str(tmp_path)}
        ).test()
    with pytest.raises(InputError, match="another dictionary"):
        make_runner("crnn_small_mmvtext.py", {"load_from": str(tmp_path / "other.pth")}).test()


def test_training_a_spotter_keeps_the_best_tid_f1_and_the_recogniser(make_runner, trained):
    settings = {"train_cfg.max_epochs": 2, "train_dataloader.sampler.samples_per_epoch": 32}
    runner = make_runner(SPOTTER, {**settings, "model.recognizer_weights": trained["crnn"]})
    runner.train()
    (best,) = Path(runner.work_dir).glob("best_paper_TID_F1_*.pth")
    whole, part = (
        read_checkpoint(path)["state_dict"] for path in (best, find_checkpoint(trained["crnn"]))
    )
    assert all(torch.equal(whole[f"recognizer.{key}"], part[key]) for key in part)
    assert "paper/TID_F1" in make_runner(SPOTTER, {"load_from": str(best)}).test()


def test_a_trained_pair_serves_spot(trained, dataset, tmp_path):
    weights = {"detector_weights": trained["dbnet"], "recognizer_weights": trained["crnn"]}
    (tmp_path / "pair.py").write_text(
        f"_base_ = [{str(CONFIGS / SPOTTER)!r}]\nmodel = {weights!r}\n"
    )
    (outcome,) = spot_files(next(dataset.rglob("*.mp4")), tmp_path, tmp_path / "pair.py")
    assert outcome.error is None and len(read_labels(outcome.files[0])[0].labelled_frames) == 12
    assert load_models(tmp_path / "pair.py").fills_its_input
    with pytest.raises(InputError, match="not a spotter's config"):
        spot_files(dataset, tmp_path, CONFIGS / "dbnet_small_mmvtext.py")


def test_mmocrs_inferencer_runs_our_configs_and_track_reads_its_files(trained, dataset, tmp_path):
    from mmocr.apis import MMOCRInferencer

    extract(dataset / "Test", tmp_path / "frames")
    frames = next((tmp_path / "frames").glob("*/[!.]*"))
    parts = {}
    for part, model in (("det", "dbnet"), ("rec", "crnn")):
        parts[part] = str(CONFIGS / f"{model}_small_mmvtext.py")
        parts[f"{part}_weights"] = str(find_checkpoint(trained[model]))
    inferencer = MMOCRInferencer(**parts)
    postprocessor = inferencer.textdet_inferencer.model.det_head.postprocessor
    postprocessor.decoder = DBDecoder(mask_thr=0, min_text_score=0, unclip_ratio=0)
    images = [str(frames / f"{number}.jpg") for number in (1, 2, 3)]
    found = inferencer(images, out_dir=str(tmp_path / "clip"), save_pred=True)["predictions"]
    (tracks,) = track(tmp_path / "clip", tracker="paper")
    assert (tracks.name, tracks.labelled_frames.tolist()) == ("clip", [0, 1, 2])
    assert len(tracks) == sum(len(frame["det_polygons"]) for frame in found) > 0

"""Clips keep their ids, and one augmentation, under stock transforms."""

import random
from collections import Counter

import cv2
import numpy as np
import pytest
import torch
from mmengine.hub import get_config
from mmengine.registry import init_default_scope
from support import rect

from mmvtext_plugins import InputError, TextTable
from mmvtext_plugins.formats import bovtext
from mmvtext_plugins.mm.datasets import MMVTextClipDataset, MMVTextDataset

TRACKS, FRAMES = 6, [0, 1, 2, 3, 4]
LOAD = [
    {"type": "LoadImageFromFile"},
    {"type": "LoadOCRAnnotations", "with_polygon": True, "with_bbox": True, "with_text": True},
]
PACK = {"type": "PackTextDetInputs", "meta_keys": ()}
CROP = {"type": "TextDetRandomCrop", "target_size": (100, 90)}
CROP_FLIP = {"type": "TextDetRandomCropFlip", "crop_ratio": 1.0, "min_area_ratio": 0.05}


def as_masks(*steps, bitmaps=True):
    return [{"type": "MMOCR2MMDet", "poly2mask": bitmaps}, *steps, {"type": "MMDet2MMOCR"}]


STEPS = {
    "crop": [CROP],
    "crop around boxes": [{"type": "RandomCrop", "min_side_ratio": 0.2}],
    "crop and flip": [CROP_FLIP],
    "rotate": [{"type": "RandomRotate", "max_angle": 60, "use_canvas": True}],
    "rotate by imgaug": [{"type": "RandomRotate", "max_angle": 60}],
    "imgaug": [{"type": "ImgAugWrapper", "args": [["Fliplr", 0.5], ["Crop", [0, 60]]]}],
    "drop": [{"type": "RemoveIgnored"}, {"type": "FixInvalidPolygon"}, CROP],
    "warp": [{"type": "RandomWarp", "size": (128, 128), "scale_range": (0.8, 1.5)}],
    "wrappers": [
        {"type": "RandomChoice", "transforms": [[CROP_FLIP, CROP], [CROP]]},
        {"type": "RandomApply", "transforms": [{"type": "RandomFlip", "prob": 1.0}]},
        {"type": "ConditionApply", "condition": "True", "true_transforms": [CROP_FLIP]},
    ],
    "mmdet crop": as_masks({"type": "mmdet.RandomCrop", "crop_size": (120, 100)}),
    "mmdet polygons": as_masks({"type": "mmdet.RandomFlip", "prob": 0.5}, bitmaps=False),
    "erase": as_masks({"type": "mmdet.RandomErasing", "n_patches": 2, "ratio": (0.02, 0.5)}),
}


@pytest.fixture(autouse=True)
def seeded():
    init_default_scope("mmocr")
    np.random.seed(0)
    random.seed(0)


@pytest.fixture(scope="module")
def painted(tmp_path_factory):
    """A video whose blue says which track a pixel is of, and whose green and red say where it is.

    Each frame has other boxes in another order, frame 2 has none, and track 3 is unreadable.
    """
    root, rng, tables = tmp_path_factory.mktemp("painted"), np.random.default_rng(0), []
    for folder in ("Annotation", "Frames/shop"):
        (root / folder).mkdir(parents=True)
    for frame in FRAMES:
        image = np.dstack([np.zeros((160, 200)), *np.mgrid[:160, :200]]).astype(np.uint8)
        ids = rng.permutation(TRACKS)[: 5 * (frame != 2)] + 1
        corners = [(10 + 65 * (i % 3) + 2 * frame, 20 + 80 * (i % 2) + frame) for i in ids]
        for track, (x, y) in zip(ids, corners):
            image[y : y + 24, x : x + 40, 0] = 40 * track
        cv2.imwrite(str(root / "Frames" / "shop" / f"{frame + 1}.png"), image)
        quads, text = [rect(x, y, 40, 24) for x, y in corners], list(map(text_of, ids))
        tables.append(TextTable.of(quads, frame, track=ids, text=text, labelled_frames=[frame]))
    (root / "Annotation" / "shop.json").write_bytes(bovtext.write(TextTable.concatenate(tables)))
    return root


def text_of(track):
    return "###" if track == 3 else f"sign {track}"


def clips_of(root, steps, pack=PACK, **settings):
    settings = {"split": "trainval", "clip_length": 3, **settings}
    return MMVTextClipDataset(data_root=root, pipeline=[*LOAD, *steps, pack], **settings)


def track_under(polygon, image):
    """The track that most of a polygon shows, or None if the polygon is a sliver."""
    mask = np.zeros(image.shape[1:], np.uint8)
    cv2.fillPoly(mask, [np.reshape(polygon, (-1, 2)).round().astype(np.int32)], 1)
    blue = image[0].numpy()[cv2.erode(mask, np.ones((5, 5), np.uint8)) > 0]
    return round(np.median(blue) / 40) if len(blue) > 20 else None


@pytest.mark.parametrize("same", [True, False])
@pytest.mark.parametrize("name", STEPS)
def test_each_box_has_the_id_of_its_pixels(painted, name, same):
    clips, checked = clips_of(painted, STEPS[name], clip_length=2, same_augmentation=same), 0
    for frame in (frame for start in (0, 3) * 5 for frame in clips.pack(start) or ()):
        boxes = frame["data_samples"].gt_instances
        ids = boxes.instances_id.tolist()
        assert list(boxes.texts) == list(map(text_of, ids))
        assert boxes.ignored.tolist() == [track == 3 for track in ids]
        assert not boxes.labels.any()
        for polygon, track in zip(boxes.polygons, ids):
            seen = track_under(polygon, frame["inputs"])
            assert seen in (track, None)
            checked += seen == track
    assert checked > 10


@pytest.mark.parametrize("name", STEPS)
def test_a_clips_frames_get_one_augmentation(painted, name):
    clips, places = clips_of(painted, STEPS[name]), set()
    for clip in filter(None, (clips.pack(1) for _ in range(8))):
        first, *others = (frame["inputs"][1:] for frame in clip)
        assert all(torch.equal(first, other) for other in others)
        assert not len(clip[1]["data_samples"].gt_instances)
        places.add(first.numpy().tobytes())
    assert len(places) > 1


def test_the_pieces_of_a_split_box_share_its_id(painted):
    def cut(results):
        results["gt_masks"].masks[:, :, 30:34] = 0
        return results

    (frame,) = clips_of(painted, as_masks(cut), clip_length=1)[0]
    counts = Counter(frame["data_samples"].gt_instances.instances_id.tolist())
    assert len(counts) == 5 and counts == {track: 1 + (track % 3 == 0) for track in counts}


def test_a_box_pasted_from_another_clip_has_no_id(painted):
    mosaic = {"type": "mmdet.CachedMosaic", "img_scale": (200, 160), "random_pop": False}
    steps = [{"type": "MMOCR2MMDet"}, boxes_only, mosaic]
    clips = clips_of(painted, steps, {**PACK, "type": "mmdet.PackDetInputs"}, clip_length=1)
    ids = [clips[0][0]["data_samples"].gt_instances.instances_id.tolist() for _ in range(8)][-1]
    known = [track for track in ids if track != -1]
    assert -1 in ids and len(set(known)) == len(known)


def boxes_only(results):
    from mmdet.structures.bbox import HorizontalBoxes

    del results["gt_masks"]
    return {**results, "gt_bboxes": HorizontalBoxes(results["gt_bboxes"])}


@pytest.mark.parametrize(
    "config",
    [
        "dbnet/dbnet_resnet18_fpnc_1200e_icdar2015",
        "psenet/psenet_resnet50_fpnf_600e_icdar2015",
        "maskrcnn/mask-rcnn_resnet50_fpn_160e_icdar2015",
    ],
)
def test_a_stock_pipeline_gives_clips(dataset, config):
    pipeline = get_config(f"mmocr::textdet/{config}.py").train_pipeline
    clips = MMVTextClipDataset(2, data_root=dataset, pipeline=pipeline, with_category=True)
    for frame in clips[3]:
        sample = frame["data_samples"]
        true = clips.describe(sample.video_id, sample.frame_id)["instances"]
        pairs = {(box["track_id"], box["bbox_label"]) for box in true}
        for boxes in filter(None, (sample.gt_instances, sample.get("ignored_instances"))):
            assert set(zip(boxes.instances_id.tolist(), boxes.labels.tolist())) <= pairs


def identities(frames):
    samples = (frame["data_samples"] for frame in frames)
    return [(sample.video_name, sample.frame_id, sample.is_first_frame) for sample in samples]


def test_each_image_says_which_video_and_frame_it_is(painted):
    strided = [("shop", 0, True), ("shop", 2, False), ("shop", 4, False)]
    assert identities(clips_of(painted, [], clip_stride=2)[4]) == strided
    frames = MMVTextDataset("trainval", painted, [*LOAD, PACK])
    assert identities([frames[3]]) == [("shop", 3, True)]

    frames, clips = (
        MMVTextDataset("test", painted, [*LOAD, PACK]),
        clips_of(painted, [], split="test"),
    )
    alone, together = [frames[i] for i in FRAMES], [*clips[0], *clips[1]]
    assert len(clips) == 2
    assert identities(alone) == identities(together) == [("shop", i, i == 0) for i in FRAMES]
    assert [f["data_samples"].frame_place for f in alone] == [
        f["data_samples"].frame_place for f in together
    ]


def test_a_pipeline_that_loses_the_ids_is_refused(painted):
    def relabel(results):
        return {**results, "gt_bboxes_labels": results["gt_bboxes_labels"] * 0}

    with pytest.raises(InputError, match="changed gt_bboxes_labels"):
        clips_of(painted, [relabel])[0]
    with pytest.raises(InputError, match="must pack"):
        clips_of(painted, [], CROP)[0]
    with pytest.raises(InputError, match="clip_length is a whole number"):
        clips_of(painted, [], clip_length=0)

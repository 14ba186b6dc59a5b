import json
import shutil

import numpy as np
import pytest
from support import random_scene, rect, save_json, table

from mmvtext_plugins import InputError, convert, evaluate, interpolate, read_labels, write_result
from mmvtext_plugins.formats.catalog import find_label_files
from mmvtext_plugins.formats.layout import MediaFinder
from mmvtext_plugins.formats.sources import Source

CVAT = """<?xml version="1.0"?><annotations><version>1.1</version>
<meta><task><size>20</size></task></meta>
<track id="0" label="caption">
 <box frame="0" xtl="0" ytl="0" xbr="100" ybr="20" outside="0" keyframe="1">
  <attribute name="text">a&amp;b</attribute></box>
 <polygon frame="4" points="140,20;140,0;40,0;40,20" outside="0" keyframe="1"/>
 <polygon frame="5" points="140,20;140,0;40,0;40,20" outside="1" keyframe="1"/>
 <polygon frame="9" points="0,0;9,0;9,9;0,9" outside="0" keyframe="1"/>
 <polygon frame="11" points="0,0;9,0;9,9;0,9" outside="0" keyframe="1"/>
</track></annotations>"""
ROAD_BOX = {
    "box2d": {"x1": 0, "x2": 100, "y1": 0, "y2": 20},
    "category": "English",
    "id": 4,
    "ocr": "Exit",
}


def coco(first):
    images = [{"id": 7 + n, "video_id": 1, "frame_id": first + n} for n in range(2)]
    boxes = [
        {"id": 1, "image_id": 8, "instance_id": 4, "bbox": [0, 0, 100, 20], "transcription": "Exit"}
    ]
    return {"images": images, "annotations": boxes, "videos": [{"id": 1, "file_name": "701"}]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("all.json", json.dumps({"701": {"1": {"labels": None}, "2": {"labels": [ROAD_BOX]}}})),
        (
            "all.json",
            json.dumps(
                [
                    {"videoName": "701", "index": 0},
                    {"videoName": "701", "index": 1, "labels": [ROAD_BOX]},
                ]
            ),
        ),
        ("all.json", json.dumps(coco(1))),
        ("all.json", json.dumps(coco(0), indent=2)),
        ("701.txt", '\ufeff4 0 0 100 20 0 1 0 0 "Exit"\r\n\r\n4 0 0 100 20 1 0 0 1 "Exit"\r\n'),
    ],
)
def test_each_format_is_recognised(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    (tmp_path / "README.txt").write_text("1 dataset")
    (video,) = read_labels(tmp_path)
    assert (video.name, video.labelled_frames.tolist(), video.frame.tolist()) == (
        "701",
        [0, 1],
        [1],
    )
    assert (video.track[0], video.text[0], video.quad.ravel().tolist()) == (4, "Exit", rect())


def test_cvat_keyframes_and_absence(tmp_path):
    (tmp_path / "clip").mkdir()
    (tmp_path / "clip" / "annotations.xml").write_text(CVAT)
    interpolate(tmp_path / "clip", tmp_path / "out")
    assert (tmp_path / "out" / "clip.xml").read_text().count('keyframe="0"') == 4
    for (video,) in (read_labels(tmp_path / "clip"), read_labels(tmp_path / "out")):
        assert (
            video.frame.tolist() == [0, 1, 2, 3, 4, 9, 10, 11] and len(video.labelled_frames) == 20
        )
        assert (video.quad[1].ravel().tolist(), video.text[2], video.category[2]) == (
            rect(10),
            "a&b",
            "caption",
        )


@pytest.mark.parametrize("to", ["mmvtext", "bovtext", "icdar", "dstext", "cvat", "coco-video"])
def test_converted_files_score_as_the_originals(tmp_path, to):
    for seed in range(3):
        for side, video in zip(("gt", "pred"), random_scene(seed)):
            video = video.replace(text=video.text.map(lambda text: text.replace("e", '<e & "\n')))
            write_result(video, tmp_path / side / "Cls1_A" / f"{video.name}.json")
    for side in ("gt", "pred"):
        converted = convert(tmp_path / side, tmp_path / f"{side}2", to)
        assert set(converted.lost) <= {
            "which frames are labelled",
            "true frame sizes, since the videos are not beside the labels",
        }
    assert {video.scenario for video in read_labels(tmp_path / "gt2")} == {"Cls1_A"}
    for protocol in ("paper", "bovtext", "rrc"):
        expected = evaluate(tmp_path / "gt", tmp_path / "pred", protocol)
        assert evaluate(tmp_path / "gt", tmp_path / "pred2", protocol) == expected
        assert evaluate(tmp_path / "gt2", tmp_path / "pred", protocol) == expected


@pytest.mark.parametrize(
    ("to", "lost"),
    [
        ("bovtext", []),
        ("cvat", []),
        ("coco-video", []),
        ("dstext", []),
        ("icdar", ["categories"]),
        ("mmvtext", ["languages", "track text"]),
    ],
)
def test_what_a_format_cannot_hold_is_said(dataset, tmp_path, to, lost):
    assert convert(dataset / "Test" / "Annotation", tmp_path, to).lost == lost
    for video, copy in zip(read_labels(dataset / "Test"), read_labels(tmp_path)):
        assert (video.name, list(video.text)) == (copy.name, list(copy.text)) and (
            video.quad == copy.quad
        ).all()


def test_keyframes_for_cvat_give_the_labels_back(cli, tmp_path):
    cli(
        "synth",
        "--out",
        tmp_path / "data",
        "--videos",
        2,
        "--frames",
        40,
        "--size",
        "320x192",
        "--labels",
        "paper",
    )
    labels = tmp_path / "data" / "Test" / "Annotation"
    cli("convert", labels, tmp_path / "cvat", "--to", "cvat", "--keyframes")
    (video,), (copy,), (exact,) = map(
        read_labels, (labels, tmp_path / "cvat", tmp_path / "data" / "Exact" / "Test")
    )
    assert (
        next((tmp_path / "cvat").rglob("*.xml")).read_text().count('outside="0"') < len(video) / 2
    )
    given, back = (rows.quad[np.lexsort((rows.track, rows.frame))] for rows in (video, copy))
    assert np.abs(given - back).max() <= 1.01 and evaluate(video, copy).overall["TID_F1"] == 1
    assert (video.quad == video.quad.round()).all() and 0 < np.abs(
        video.quad - exact.quad
    ).max() < 4


def test_interpolate_keeps_the_format(cli, tmp_path):
    save_json(
        tmp_path / "in" / "a.json",
        {str(f): [[*map(str, rect(f)), "hi", "scene", "3"]] for f in (1, 8)},
    )
    cli("interpolate", tmp_path / "in", tmp_path / "out")
    assert json.loads((tmp_path / "out" / "a.json").read_text())["4"] == [
        [*map(str, rect(4)), "hi", "scene", "3"]
    ]
    assert "one of the inputs" in cli("interpolate", tmp_path / "in", tmp_path / "in", fails=True)


def test_mot(tmp_path):
    boxes = [
        {"points": rect(5), "ID": 2, "transcription": "###"},
        {"points": rect(), "ID": 3, "score": 0.5},
    ]
    converted = convert(save_json(tmp_path / "a.json", {"4": boxes}), tmp_path, "mot")
    assert converted.files[0].read_text() == "4,2,5,0,100,20,0,1,1\n4,3,0,0,100,20,0.5,1,1\n"
    assert "text" in converted.lost


def test_a_name_inside_a_file_cannot_leave_the_folder(tmp_path):
    source = save_json(tmp_path / "all.json", {"../../x": {"1": {"labels": None}}})
    with pytest.raises(InputError, match="cannot be given a file"):
        convert(source, tmp_path / "out", "bovtext")


def test_interpolate_reads_each_file_once_and_keeps_each_format(tmp_path, monkeypatch):
    save_json(tmp_path / "in" / "a.json", {str(f): [[*rect(f), 3]] for f in (1, 3)})
    (tmp_path / "in" / "b.xml").write_text(CVAT)
    reads, read = [], Source.read
    monkeypatch.setattr(Source, "read", lambda self: reads.append(self.path) or read(self))
    first, second = interpolate(tmp_path / "in", tmp_path / "out", workers=1).files
    assert [path.name for path in reads if path.parent.name == "in"] == ["a.json", "b.xml"]
    assert json.loads(first.read_text())["2"] == [[*map(str, rect(2)), "3"]]
    assert "<annotations>" in second.read_text()


def test_line_images_neither_replace_frames_nor_pass_for_them(dataset, tmp_path):
    root = shutil.copytree(dataset / "Test", tmp_path / "data")
    for _ in range(2):
        (listing,) = convert(root / "Annotation", root, "mmocr-rec").files
    line = root / json.loads(listing.read_text())["data_list"][0]["img_path"]
    assert all(
        MediaFinder(root).find(file).is_file() for file in find_label_files(root / "Annotation")
    )
    video = next(root.rglob(line.parent.name.replace("_lines", ".mp4")))
    line.unlink()
    line.symlink_to(video)
    with pytest.raises(InputError, match="one of the inputs"):
        convert(root / "Annotation", root, "mmocr-rec")


def test_formats_are_recognised_in_a_named_encoding(tmp_path):
    (tmp_path / "all.json").write_text(json.dumps(coco(1)), encoding="utf-16")
    assert read_labels(tmp_path, "utf-16")[0].name == "701"


def test_a_standing_caption_has_a_keyframe_only_where_something_changes(tmp_path):
    standing = [(frame, 1, rect(), "八点" if frame < 30 else "九点") for frame in range(50)]
    moving = [(frame, 2, rect(abs(frame - 17) * 3, 50), "Exit") for frame in range(50)]
    write_result(table(*moving, *standing), tmp_path / "in" / "a.json")
    converted = convert(tmp_path / "in", tmp_path / "out", "cvat", keyframes=True)
    (copy,) = read_labels(tmp_path / "out")
    assert copy.frame[copy.keyframe & (copy.track == 1)].tolist() == [0, 30, 49]
    assert copy.frame[copy.keyframe & (copy.track == 2)].tolist() == [0, 17, 49]
    assert converted.lost == [] and evaluate(copy, tmp_path / "in").overall["TID_F1"] == 1

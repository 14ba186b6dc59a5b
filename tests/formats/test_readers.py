import json
import zipfile

import numpy as np
import pytest
from support import one_box, random_scene, rect, save_json

from mmvtext_plugins import InputError, evaluate, read_labels, write_result
from mmvtext_plugins.formats import frames_json, icdar, mmvtext
from mmvtext_plugins.formats.lexicon import read_dictionary

POINTS = '<Point x="0" y="0"/><Point x="0" y="20"/><Point x="100" y="0"/><Point x="100" y="20"/>'


def xml(objects, head=""):
    return f'{head}<Frames>\n<frame ID="2">\n{objects}</frame></Frames>'


def read_one(path, content, **settings):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labels(path, **settings)[0]


def test_bovtext_truth(tmp_path):
    box = {
        "points": list(map(str, rect(12.5))),
        "ID": "7",
        "transcription": "出",
        "ID_transcription": "出口",
        "category": "scene",
        "language": "Chinese",
    }
    path = tmp_path / "Cls3_Sports" / "Cls3_Sports_video9.json"
    save_json(path, {"1": [], "2": [box, {**box, "ID": "#"}]})
    (video,) = read_labels(tmp_path)
    assert (video.name, video.scenario) == ("Cls3_Sports_video9", "Cls3_Sports")
    assert video.labelled_frames.tolist() == [0, 1]
    assert (video.frame.tolist(), video.track.tolist()) == ([1, 1], [7, -1])
    assert (video.text[0], video.track_text[0], video.quad[0, 0, 0]) == ("出", "出口", 12.5)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + json.dumps(one_box("12", 3), indent=1).replace("\n", "\r\n"),
        json.dumps({"frame_1": [{"points": rect(), "tracking ID": "3", "transcription": "12"}]}),
        json.dumps(
            {"1": [{"Points": rect(), "id": 3.0, "Transcription": 12, "mask": [[1]]}], "2": None}
        ),
        json.dumps({"1": [{"points": np.reshape(rect(), (4, 2)).tolist(), "ID": 3, "text": "12"}]}),
        json.dumps({"1": [[*map(str, rect()), "12", "前景文字", "3"]]}),
        json.dumps({"1": [[*rect(), "12", 3]]}),
    ],
)
def test_other_spellings_read_alike(tmp_path, content):
    video = read_one(tmp_path / "a.JSON", content)
    assert (video.quad.ravel().tolist(), video.track[0], video.text[0]) == (rect(), 3, "12")


def test_named_ids_stay_apart_from_numbered_ones(tmp_path):
    boxes = [{"points": rect(), "ID": track} for track in ("a", 1, "b", "a", 2, "1")]
    track = read_one(tmp_path / "a.json", json.dumps({"1": boxes})).track
    assert track.tolist() == [3, 1, 4, 3, 2, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("[1]", "object of frames"),
        ('{"1": [],\n"2": [{"points": [1, 2', "line 2, frame 2: not valid JSON"),
        ('{"3": [{"points": [NaN, 0, 1, 0, 1, 1, 0, 1]}]}', "frame 3: NaN"),
        ('{"3": [{"points": ["inf", 0, 1, 0, 1, 1, 0, 1]}]}', "frame 3: the coordinate inf"),
        ('{"3": [{"points": [1e999, 0, 1, 0, 1, 1, 0, 1]}]}', "frame 3"),
        ('{"3": [{"points": [1, 2]}]}', "frame 3: box 1: .*points"),
        ('{"3": [[0, 0, 1, "x", 1, 1, 0, 1, 5]]}', "frame 3: the coordinate 'x'"),
        ('{"3": [[0, 0]]}', "frame 3: box 1"),
        (json.dumps(one_box(score="inf")), "frame 1: the score inf"),
        ('{"0": []}', "count from 1"),
        ('{"1": [], "01": []}', "frame 1: is listed twice"),
        ('{"title": []}', "'title' is not a frame number"),
        pytest.param('{"1": ' + "[" * 100_000, "nested", id="deep"),
        pytest.param(json.dumps({"1": [[0] * 9] * 5001}), "5,000 boxes", id="crowded"),
        pytest.param(json.dumps(one_box("x" * 20_000)), "frame 1: a text is longer", id="long"),
        (json.dumps(one_box("中文"), ensure_ascii=False).encode("gbk"), "--encoding"),
    ],
)
def test_a_broken_json_file_is_named_with_the_place(tmp_path, content, message):
    with pytest.raises(InputError, match=f"broken.json: .*{message}"):
        read_one(tmp_path / "broken.json", content)


def test_icdar_with_its_track_texts(tmp_path):
    (tmp_path / "Video_1_2_3_GT.txt").write_bytes(b'\xef\xbb\xbf"5","say "hi", you"\r\n\r\n')
    objects = f'<object ID="5" Transcription="a&amp;b" Quality="LOW">{POINTS}</object>'
    video = read_one(tmp_path / "Video_1_2_3_GT.xml", xml(objects))
    assert (video.name, video.frame[0], video.track[0]) == ("Video_1_2_3", 1, 5)
    assert (video.text[0], video.track_text[0], video.quality[0]) == ("a&b", 'say "hi", you', "LOW")


@pytest.mark.parametrize(
    "listed",
    ['"5","a "b"",""\n"",""', 'ID;Text\n5;"a ""b""";\n;;'],
)
def test_track_texts_from_a_spreadsheet(tmp_path, listed):
    (tmp_path / "a.txt").write_text(listed)
    content = xml(f'<object ID="5">{POINTS}</object>')
    assert read_one(tmp_path / "a.xml", content).track_text[0] == 'a "b"'
    (tmp_path / "a.txt").write_text(listed.replace("5", "5.0E+00"))
    with pytest.raises(InputError, match=r"a\.txt: line \d: the id '5.0E\+00'"):
        read_labels(tmp_path / "a.xml")


def test_dictionaries(tmp_path):
    path = tmp_path / "characters.txt"
    path.write_bytes("\ufeffa \r\n \r\n\r\n出\r\n".encode())
    assert read_dictionary(path) == ["a", " ", "出"]
    path.write_text("a\nbc\n")
    with pytest.raises(InputError, match="line 2: expected one character"):
        read_dictionary(path)


def test_truth_and_results_in_different_encodings(tmp_path):
    truth = tmp_path / "a.xml"
    truth.write_bytes(xml(f'<object ID="5" Transcription="中文">{POINTS}</object>').encode("gbk"))
    result = save_json(tmp_path / "a.json", {"2": one_box("中文")["1"]})
    assert evaluate(truth, result, encoding="gbk,utf-8").overall["TID_F1"] == 1


def test_xml_encodings(tmp_path):
    objects, path = f'<object ID="5" Transcription="中文">{POINTS}</object>', tmp_path / "a.xml"
    declared = xml(objects, '<?xml version="1.0" encoding="GBK"?>')
    assert read_one(path, declared.encode("gbk")).text[0] == "中文"
    assert read_one(path, xml(objects).encode("gbk"), encoding="gbk").text[0] == "中文"
    with pytest.raises(InputError, match=r"line 3.*--encoding"):
        read_labels(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (xml("", '<!DOCTYPE a [<!ENTITY x SYSTEM "secret.txt">]>'), "entities"),
        (xml("<a>" * 50), "nested"),
        (xml('<object ID="1"><Point x="1" y="2"/></object>'), "line 3, frame 2: .*four"),
        (xml('<object ID="1"><Point x="a" y="2"/></object>'), "numbers"),
        (xml("<object"), "not valid XML"),
        ("<html/>", "root element"),
        pytest.param("<??>" * 400, "not valid XML", id="endless prologue"),
        (xml("", '<?xml version="1.0" encoding="idna"?>'), "not a known text encoding"),
    ],
)
def test_a_broken_xml_file(tmp_path, content, message):
    with pytest.raises(InputError, match=f"broken.xml: .*{message}"):
        read_one(tmp_path / "broken.xml", content)


@pytest.mark.parametrize("seed", range(5))
def test_round_trips(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(frames_json, "_BOXES_IN_BATCH", 7)
    truth = random_scene(seed)[0]
    truth = truth.replace(text=truth.text.map(lambda text: f'<{text}> & "\n\t]]>'))
    write_result(truth, tmp_path / "exact.json")
    copies = [
        read_labels(tmp_path / "exact.json")[0],
        read_one(tmp_path / "rows.json", mmvtext.write_result(truth)),
        read_one(tmp_path / "tree.xml", icdar.write(truth)),
    ]
    for copy, quad in zip(copies, [truth.quad] * 3):
        assert (copy.frame == truth.frame).all() and (copy.track == truth.track).all()
        assert (copy.quad == quad).all() and list(copy.text) == list(truth.text)
    assert (copies[0].labelled_frames == truth.labelled_frames).all()


def test_a_zip_with_a_subfolder_and_stray_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("results/a.json", json.dumps(one_box()))
        for stray in ("__MACOSX/results/._a.json", "results/Thumbs.db", "results/.DS_Store"):
            archive.writestr(stray, b"\0\1")
    assert [(video.name, len(video)) for video in read_labels(tmp_path / "all.zip")] == [("a", 1)]
    (tmp_path / "README.txt").write_text("My results are in the zip.")
    assert len(read_labels(tmp_path)) == 1


def test_one_name_in_two_scenarios(tmp_path):
    for folder in ("Cls1_TY", "Cls26_KJ_GtTxtsR4Frames"):
        save_json(tmp_path / folder / "1.json", {})
    assert [video.name for video in read_labels(tmp_path)] == ["Cls1_TY_1", "Cls26_KJ_1"]


def test_mmocr_inferencer_files(tmp_path):
    found = {
        "rec_texts": ["hi"],
        "rec_scores": [0.5],
        "det_polygons": [rect()],
        "det_scores": [0.8],
    }
    save_json(tmp_path / "clip" / "preds" / "2.json", found)
    save_json(
        tmp_path / "clip" / "preds" / "10.json",
        {**found, "rec_texts": [""], "rec_scores": [np.nan]},
    )
    save_json(tmp_path / "clip" / "preds" / "1.json", {"polygons": [], "scores": []})
    (video,) = read_labels(tmp_path / "clip")
    assert (video.name, video.labelled_frames.tolist()) == ("clip", [0, 1, 9])
    assert (list(video.text), video.score.tolist()) == (["hi", ""], [0.4, 0])

"""The report's charts and the strip of frames, as PDF and SVG."""

import re
import shutil
import sys
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from footage import encode
from support import random_scene, rect, run, table

from mmvtext_plugins import InputError, save_strip, write_report, write_result
from mmvtext_plugins.report import charts

MARKUP = r"$\frac$ <b>--> 八点"
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")


def words_in(svg):
    """matplotlib draws text as outlines, and puts each text in a comment before them."""
    ElementTree.parse(svg)
    return re.findall("<!-- (.*?) -->", svg.read_text(encoding="utf-8"))


def corner(frame):
    return 20 + 20 * frame, 60


def boxes(text="出口"):
    shown = table(*((frame, 3, rect(*corner(frame), 60, 40), text) for frame in range(2, 10)))
    return shown.replace(quad=shown.quad / (2, 1))


@pytest.fixture
def video(tmp_path):
    """A white box that moves right, with pixels that are twice as wide as high."""
    images = np.zeros((12, 160, 320, 3), np.uint8)
    for frame, (x, y) in enumerate(map(corner, range(12))):
        images[frame, y : y + 40, x : x + 60] = 255
    return encode(tmp_path / "clip.mp4", images, pixel_shape=2)


def test_the_charts_show_the_pages_numbers(cli, tmp_path):
    for truth, result in map(random_scene, range(10)):
        write_result(
            truth, tmp_path / "gt" / f"Cls{3 * int(truth.name[-1])}_新闻" / f"{truth.name}.json"
        )
        write_result(result, tmp_path / "pred" / f"{truth.name}.json")
    sides, folder = (tmp_path / "gt", tmp_path / "pred"), tmp_path / "charts"
    options = "--charts", folder, "--chart-format", "svg", "--timeline", "video4"
    printed = cli("report", *sides, "--out", tmp_path / "r.html", *options)
    words = {path.stem: words_in(path) for path in folder.glob("*.svg")}
    assert set(words) == {"causes", "scenario", "language", "videos", "timeline"}
    assert str(folder / "causes.svg") in printed and "Frame of video4" in words["timeline"]
    scores = write_report(*sides, tmp_path / "r.html").scores
    lost = [f"{100 * value:.1f}" for key, value in scores.overall.items() if "LOST" in key]
    assert words["causes"][-5:] == lost
    assert words["scenario"][:10] == [f"Cls{3 * number}_新闻" for number in range(10)]
    assert f"{100 * scores.breakdown['language']['CH']['TID_F1']:.1f}" in words["language"]
    ranked = sorted(scores.videos, key=lambda name: scores.videos[name]["TID_F1"])
    shown = [word for word in words["videos"] if word in ranked]
    assert shown == [
        name for name in ranked if scores.videos[name]["GT"] + scores.videos[name]["FP"]
    ]


def test_charts_of_nothing_and_mistakes(tmp_path, monkeypatch):
    out, folder = tmp_path / "r.html", tmp_path / "charts"
    assert len(write_report(table(), table(), out, charts=folder).charts) == 4
    (folder / "videos.pdf").write_text("mine")
    for options, cause in [
        ({"charts": folder}, "videos.pdf: differs"),
        ({"charts": tmp_path / "a.pdf"}, "need a folder"),
        ({"charts": folder, "chart_format": "png"}, "pdf or svg"),
        ({"charts": folder, "timeline": "gone"}, "'gone' is not the name of a video"),
        ({"timeline": "a"}, "give --charts too"),
    ]:
        with pytest.raises(InputError, match=cause):
            write_report(table(), table(), out, **options)
    monkeypatch.delitem(sys.modules, charts.__name__)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(InputError, match=r"\[figures\]"):
        write_report(table(), table(), out, charts=folder)


@needs_poppler
def test_a_strip_has_its_boxes_in_place_and_its_text_in_a_sound_font(video, tmp_path):
    out = tmp_path / "strip.pdf"
    strip = save_strip(video, boxes(MARKUP), out, count=2)
    assert (strip.frames, strip.notes) == ([5, 9], [])
    text = run("pdftotext", out, "-").stdout
    assert text.count(f"#3 {MARKUP}") == 2 and "Frame 9" in text
    fonts = run("pdffonts", out).stdout
    assert "CID TrueType" in fonts and "Type 3" not in fonts and "Mismatch" not in fonts

    run("pdftoppm", "-r", 300, "-png", "-singlefile", out, tmp_path / "strip")
    image = cv2.imread(str(tmp_path / "strip.png")).astype(int)
    zoom = (6.9 - 2 / 72) * 150 / 320  # from the shown picture to the first panel
    x, y = corner(4)
    left, right, middle = (round(zoom * side) for side in (x, x + 60, y + 20))
    is_pink = image[middle, :, 0] - image[middle, :, 1] > 60
    assert is_pink[left - 2 : left + 2].any() and is_pink[right - 2 : right + 2].any()
    assert image[middle, left + 8 : right - 8].min() > 200 and image[middle, : left - 8].max() < 50
    first = out.read_bytes()
    assert save_strip(video, boxes(MARKUP), out, count=2).path.read_bytes() == first


def test_the_strip_command(cli, video, tmp_path):
    out, paths = tmp_path / "strip.svg", [tmp_path / "gt.json", tmp_path / "ours.json"]
    write_result(boxes(), paths[0])
    write_result(table((2, 3, rect(), "안녕"), (2, 4, rect(0, 100), "other")), paths[1])
    printed = cli("strip", video, *paths, "--out", out, "--frames", "3,12", "--tracks", 3)
    assert {"gt", "ours", "#3 出口", "Frame 12"} < set(words_in(out)) and "frames 3, 12" in printed
    assert "#4 other" not in words_in(out) and "the font lacks 녕안" in printed
    assert out.read_text(encoding="utf-8").count("<image") == 4
    for options, cause in [
        (["--frames", "13"], "has the frames 1 to 12, and no frame 13"),
        (["--frames", "0"], "no frame 0"),
        (["--tracks", "3,9"], "a track with the id 9"),
        (["--count", "99"], "from 1 to 48 frames"),
        (["--width", "nan"], "the width is from"),
        (["--out", tmp_path / "a.png"], "must end in .pdf or .svg"),
    ]:
        assert cause in cli("strip", video, *paths, "--out", out, *options, fails=True)


def test_labels_without_room_shrink_to_their_ids(video, tmp_path):
    rows = [(0, track, rect(30, 20 * track, 100, 20), "a long line") for track in range(8)]
    save_strip(video, table(*rows), tmp_path / "a.svg", frames=[1, 2, 3, 4])
    labels = [word for word in words_in(tmp_path / "a.svg") if word.startswith("#")]
    assert labels == [f"#{track}" for track in range(8)]

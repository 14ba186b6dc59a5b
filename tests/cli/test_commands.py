import json
import sys

import pytest
from support import ROOT, one_box, rect, run, save_json

from mmvtext_plugins import read_labels

KEYS = "MOTA MOTP IDF1 IDP IDR GT MT PT ML FP FN IDSW TID_F1 TID_P TID_R MOTA_T MOTP_T MT_T ML_T"


@pytest.fixture
def detections(tmp_path):
    readings = {str(f): [{"points": rect(f), "transcription": "exlt"}] for f in (3, 1, 2, 4)}
    return save_json(tmp_path / "in" / "clip.json", readings).parent


def test_track_then_eval_on_a_dataset(cli, dataset, tmp_path):
    cli("track", dataset / "Test" / "Annotation", "--out", tmp_path / "tracks")
    outputs = [
        "--json",
        tmp_path / "s.json",
        "--table",
        tmp_path / "s.md",
        "--table",
        tmp_path / "s.csv",
    ]
    printed = cli("eval", dataset, tmp_path / "tracks", "--all", *outputs)
    scores = json.loads((tmp_path / "s.json").read_text())
    assert "Spotting (protocol: paper)" in printed and "|--:" in (tmp_path / "s.md").read_text()
    assert scores["protocol"] == "paper" and len(scores["videos"]) == 2
    assert {*KEYS.split(), "HOTA", "DetA", "AssA"} <= scores["overall"].keys()
    assert scores["overall"]["IDF1"] > 0.9
    assert "B - A" in cli("compare", dataset, tmp_path / "tracks", dataset / "Test")
    assert "2 files" in cli(
        "submit", tmp_path / "tracks", "--to", "bovtext", "--out", tmp_path / "s.zip"
    )


@pytest.mark.parametrize(
    "tracker", ["default", "paper", f"{ROOT}/tests/own_tracker.py:Nearest", "own_tracker:Nearest"]
)
def test_trackers_with_a_lexicon(cli, detections, tmp_path, tracker):
    (tmp_path / "words.txt").write_text("Open\r\n\r\nExit\r\n", encoding="utf-8-sig")
    cli(
        "track",
        detections,
        "--out",
        tmp_path / "out",
        "--tracker",
        tracker,
        "--lexicon",
        tmp_path / "words.txt",
    )
    (found,) = read_labels(tmp_path / "out" / "clip.json")
    assert (set(found.track), list(found.text)) == ({501 if ":" in tracker else 1}, ["Exit"] * 4)


def test_inputs_are_never_overwritten(cli, detections, tmp_path):
    file, truth = detections / "clip.json", save_json(tmp_path / "gt" / "clip.json", one_box())
    before = file.read_bytes()
    assert "one of the inputs" in cli("track", detections, "--out", detections, fails=True)
    assert "one of the inputs" in cli("eval", truth.parent, detections, "--json", file, fails=True)
    assert file.read_bytes() == before
    for _ in range(2):
        cli("eval", truth.parent, detections, "--json", detections / "scores.json")


def test_mistakes_get_one_line(cli, detections, tmp_path):
    for arguments, cause in [
        (["eval", tmp_path / "nowhere", detections], "nowhere: no such file"),
        (["eval", detections, detections, "--table", "a.docx"], ".csv"),
        (["eval", detections, detections, "--encoding", "klingon"], "klingon"),
        (["track", detections, "--out", detections / "clip.json"], "clip.json"),
        (["track", detections, "--out", tmp_path, "--tracker", "no.such:Thing"], "no.such"),
        (["track", detections, "--out", tmp_path, "--lexicon", detections], "clip.txt"),
        (["synth", "--out", tmp_path / "new", "--size", "33x33"], "even"),
    ]:
        message = cli(*arguments, fails=True)
        assert cause in message and message.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "numpy"),
        (["eval", ".", "."], "torch cv2 av scipy"),
        (["track", ".", "--out", "../o"], "torch cv2 av"),
    ],
)
def test_commands_import_only_what_they_need(detections, arguments, unwanted):
    printed = run(
        sys.executable, "-X", "importtime", "-m", "mmvtext_plugins", *arguments, cwd=detections
    ).stdout
    imported = {line.rpartition("|")[2].strip() for line in printed.splitlines()}
    assert "argparse" in imported and not imported & set(unwanted.split())

import csv
import io

import pytest
from support import random_scene, rect, table

from mmvtext_plugins import evaluate


def picked(scores, expected):
    return pytest.approx({key: scores[key] for key in expected})


def test_hota_of_a_track_broken_in_two_and_half_misread():
    truth = table(*((frame, 1, rect(), "a") for frame in range(4)))
    result = table(*((frame, frame // 2, rect(), "ab"[frame // 2]) for frame in range(4)))
    expected = {"DetA": 1, "AssA": 0.5, "HOTA": 0.5**0.5, "DetA_T": 2 / 6, "AssA_T": 0.5}
    assert picked(evaluate(truth, result, hota=True).overall, expected) == expected


def test_frame_level():
    texts = ["八点见", "Exit", "Open", "Lost", "###"]
    truth = table(*((0, row, rect(0, 50 * row), text) for row, text in enumerate(texts)))
    readings = {0: "九点见", 1: "EXIT", 2: "Opex", 4: "x", 5: "false", 6: "faint"}
    result = table(
        *((0, row, rect(0, 50 * row), text) for row, text in readings.items()),
        score=[1, 1, 1, 1, 1, 0.1],
    )
    expected = {
        "DET_P": 3 / 4,
        "DET_R": 3 / 4,
        "REC_ACC_CH": 0,
        "REC_1-NED_CH": 2 / 3,
        "REC_ACC_AN": 1 / 2,
        "REC_1-NED_AN": 7 / 8,
        "REC_ACC_ALL": 1 / 3,
    }
    scores = evaluate(truth, result, frame_level=True, min_score=0.5)
    assert picked(scores.overall, expected) == expected


def test_a_match_outside_a_slice_is_not_false_in_it():
    rows = (0, 1, rect(), "字幕"), (0, 2, rect(0, 50), "Sign")
    truth = table(*rows, category=["title", "背景文字"], scenario="Cls1_News")
    result = table(rows[0], (0, 2, rect(0, 50), "Sigh"), category=["caption", "caption"])
    scores = evaluate(truth, result, breakdown=True, frame_level=True)
    by = scores.breakdown
    assert by["category"]["caption"]["TID_F1"] == by["language"]["CH"]["TID_F1"] == 1
    assert (by["category"]["scene"]["TID_F1"], by["category"]["scene"]["FP_T"]) == (0, 1)
    assert by["category"]["scene"]["IDF1"] == by["category"]["scene"]["DET_F"] == 1
    assert by["scenario"]["Cls1_News"]["TID_F1"] == scores.overall["CATEGORY_ACC"] == 0.5


def test_each_mistake_gets_its_own_cause():
    truth = table(
        *((frame, 1, rect(), "a") for frame in range(3)),
        *((0, row, rect(0, 50 * row), "a") for row in (2, 3, 4)),
    )
    result = table(
        *((frame, frame // 2, rect(), "a") for frame in range(3)),
        (0, 2, rect(0, 100, 30), "a"),
        (0, 3, rect(0, 150), "b"),
        (0, 5, rect(0, 900), "a"),
    )
    twelfths = {
        "missed_text": 1,
        "false_text": 1,
        "loose_boxes": 2,
        "broken_tracks": 2,
        "wrong_readings": 2,
    }
    expected = {f"LOST_{cause}": count / 12 for cause, count in twelfths.items()}
    assert picked(evaluate(truth, result, explain=True).overall, expected) == expected


@pytest.mark.parametrize("protocol", ["paper", "mmvtext", "bovtext", "rrc"])
def test_losses_add_up(protocol):
    truths, results = zip(*map(random_scene, range(8)), (table(name="none"), table(name="none")))
    scores = evaluate(
        truths, results, protocol, explain=True, hota=True, breakdown=True, frame_level=True
    )
    for row in (scores.overall, *scores.videos.values()):
        losses = [value for key, value in row.items() if key.startswith("LOST_")]
        assert min(losses) >= 0 and sum(losses) == pytest.approx(1 - row["TID_F1"])


def test_a_name_stays_text_in_every_table():
    video = table((0, 1, rect(), "a"), name="=1+1|<b>_50%\x1b")
    scores = evaluate(video, video, "bovtext")
    header, row, _ = csv.reader(io.StringIO(scores.table("csv")))
    assert row[0].startswith("'=1+1") and row[header.index("TID_F1")] == "1.0"
    assert r"=1+1\|\<b\>" in scores.table("markdown")
    assert r"\_50\%" in scores.table("latex")
    assert "\x1b" not in scores.table()
    assert all("bovtext" in scores.table(style) for style in ("text", "csv", "markdown", "latex"))

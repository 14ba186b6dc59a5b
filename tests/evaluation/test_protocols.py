"""A tiny scene for each rule. Expected values are in the order of PROTOCOLS."""

import pytest
from support import rect, table

from mmvtext_plugins import evaluate

PROTOCOLS = "paper", "mmvtext", "bovtext", "rrc"
ELSEWHERE = rect(500, 500)


def under_each(key, truth, result):
    return pytest.approx([evaluate(truth, result, name).overall[key] for name in PROTOCOLS])


def boxes(*rows, **columns):
    """Boxes of frame 0, each (points, text), with ids from 1."""
    return table(*((0, track, *row) for track, row in enumerate(rows, 1)), **columns)


def test_coordinates():
    # As given 49.9 / 100.9; truncated, 50 / 100 or just over.
    truth, result = boxes((rect(0, 0, 100.9),)), boxes((rect(0.9, 0, 50.2),))
    assert under_each("IDF1", truth, result) == [0, 1, 1, 1]
    assert under_each("IDF1", boxes((rect(-200, 0, 300),)), boxes((rect(),))) == [0, 0, 0, 1]


def test_an_iou_of_exactly_one_half():
    assert under_each("IDF1", boxes((rect(),)), boxes((rect(width=50),))) == [1, 1, 1, 0]


def test_place_with_text():
    truth, result = boxes((rect(), "A")), boxes((ELSEWHERE, "A"))
    assert under_each("TID_F1", truth, result) == [0, 1, 0, 0]


def test_cost_and_motp():
    # Candidates with IoU 0.9 and 0.6: bovtext takes the worse one.
    result = boxes((rect(width=90),), (rect(width=60),))
    assert under_each("MOTP", boxes((rect(),)), result) == [0.1, 0.1, 0.6, 0.9]


def test_motp_without_a_match():
    assert under_each("MOTP_T", boxes((rect(), "abc")), boxes((rect(), "xyz"))) == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("text", "missed"),
    [
        ("###", [0, 1, 0, 0]),
        ("#1", [0, 1, 0, 0]),
        ("#nuII", [0, 1, 1, 0]),
        ("#Don't care#", [0, 1, 1, 0]),
        ("*", [0, 1, 1, 1]),
        ("???", [0, 1, 1, 1]),
        ("C#", [1, 1, 1, 0]),
    ],
)
def test_ignored_text(text, missed):
    assert under_each("FN", boxes((rect(), text)), table()) == missed


def test_ignored_tags():
    assert under_each("FN", boxes((rect(), "A"), quality=["low"]), table()) == [0, 1, 1, 1]
    assert under_each("FN", boxes((rect(), "A"), category=["Illegible"]), table()) == [0, 1, 1, 1]


def test_ignoring_with_text_follows_the_track():
    truth = boxes((rect(), "A"), track_text=["###"])
    assert under_each("FN_T", truth, table()) == [1, 1, 0, 1]
    truth = boxes((rect(), "A"), (ELSEWHERE, "B"), track_text=["A", None])
    assert under_each("FN_T", truth, table()) == [2, 2, 2, 1]


def test_a_prediction_inside_an_ignored_box():
    region = (rect(0, 0, 400, 100), "###")
    assert under_each("FP", boxes(region), boxes((rect(), "A"))) == [0, 1, 1, 0]
    assert under_each("FP", boxes(region), boxes((rect(350), "A"))) == [1, 1, 1, 1]
    assert under_each("IDR", boxes(region, (rect(), "A")), boxes((rect(), "A"))) == [1, 0.5, 1, 0]


def test_a_prediction_missing_from_its_list_of_texts():
    result = boxes((rect(), "A"), (ELSEWHERE, "B"), track_text=["A", None])
    assert under_each("FP_T", boxes((rect(), "A")), result) == [1, 1, 1, 0]


def test_which_true_text_is_compared():
    truth = boxes((rect(), "EX"), track_text=["EXIT"])
    assert under_each("TID_F1", truth, boxes((rect(), "EXIT"))) == [1, 0, 1, 1]


def test_bovtext_reads_a_missing_text_as_error():
    truth, result = boxes((rect(), "error"), (ELSEWHERE, "A")), boxes((rect(),), (ELSEWHERE, "A"))
    assert under_each("TID_F1", truth, result) == [0.5, 0.5, 1, 2 / 3]


@pytest.mark.parametrize(
    ("true", "predicted", "expected"),
    [
        ("Exit", "EXIT", [1, 0, 1, 1]),
        ("No. 1", "NO1", [1, 0, 1, 1]),
        ("NO1", "No. 1", [1, 0, 1, 0]),
        ("中", "文", [0, 0, 1, 0]),
        ("ＥＸＩＴ", "exit", [1, 0, 0, 0]),
        ("да", "нет", [0, 0, 1, 0]),
        ("!", "?", [0, 0, 1, 0]),
        ("a" * 20, "a" * 18 + "bb", [0, 0, 1, 0]),
        ("a" * 19, "a" * 17 + "bb", [0, 0, 0, 0]),
    ],
)
def test_text_rule(true, predicted, expected):
    assert under_each("TID_F1", boxes((rect(), true)), boxes((rect(), predicted))) == expected


def test_videos_pooled_skipped_or_averaged():
    long = table(*((frame, 1, rect()) for frame in range(3)), name="long")
    assert under_each("IDR", [long, boxes((rect(),), name="short")], [long]) == [0.75, 1, 0.75, 0.5]


def test_frames_that_the_truth_lacks():
    assert under_each("FP", boxes((rect(),)), table((5, 1, rect()))) == [1, 0, 0, 1]


def test_a_repeated_id_keeps_one_box():
    twice = table((0, 1, rect()), (0, 1, ELSEWHERE))
    assert under_each("IDF1", twice, boxes((rect(),))) == [1, 1, 1, 0]
    scores = evaluate(boxes((rect(),)), table((0, 1, rect()), (0, 1, rect())))
    assert scores.overall["IDF1"] == 1
    assert scores.notes == ["1 predictions repeat an id within their frame and were dropped"]


def test_a_partner_is_remembered_across_a_gap():
    truth = table(*((frame, 1, rect()) for frame in range(5)))
    result = table((0, 7, rect()), (2, 8, rect()), (2, 7, rect(width=60)), (3, 8, rect()))
    scores = evaluate(truth, result, "rrc").overall
    expected = {"IDSW": 1, "FP": 1, "FN": 2, "Frag": 1, "PT": 1, "MOTA": 1 / 5, "IDF1": 4 / 9}
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert scores["MOTAN"] == pytest.approx(0.5 * 2 / 4 + 0.5 * 2 / 5)

"""Small scenes whose every score is derived by hand, from each protocol's published rules."""

import pytest
from support import rect, table

from mmvtext_plugins import evaluate


def track(number, frames, points, text=None):
    return [(frame, number, points, text) for frame in frames]


TRUTH = [
    table(
        *track(1, range(5), rect(), "Exit"),
        *track(2, range(5), rect(0, 100), "Open"),
        *track(3, range(2), rect(0, 200, 400), "###"),
        name="street",
    ),
    table(*track(1, range(2), rect(), "八点"), name="news"),
]
RESULT = [
    table(
        *track(1, [0, 1, 2], rect(width=80), "EXIT"),  # IoU 0.8, in another case
        *track(2, [3, 4], rect(), "Exit"),  # IoU 1, after an id switch
        *track(3, [0, 1, 3], rect(0, 100, 60), "Opex"),  # IoU 0.6, one letter off, with a gap
        *track(4, [0], rect(0, 200), "zz"),  # inside the unreadable box, at IoU 0.25
        *track(5, [4], rect(500, 500), "Open"),  # the right text in the wrong place
        name="street",
    ),
    TRUTH[1],
]
# Without text, every protocol matches 8 + 2 boxes, whose IoUs sum to 6.2 + 2, with one switch.
# The best pairing of whole tracks credits 6 + 2 boxes.
EXPECTED = {
    # 12 true boxes and 11 predictions, since track 4 is excused. With text, "Opex" fails: 7 boxes
    # match, with IoUs of 6.4, and 5 are credited.
    "paper": {
        **{"FP": 1, "FN": 2, "IDSW": 1, "Frag": 1, "GT": 3, "MT": 2, "PT": 1, "ML": 0},
        **{"MOTA": 8 / 12, "MOTP": 1 - 8.2 / 10, "IDF1": 16 / 23, "IDP": 8 / 11, "IDR": 8 / 12},
        **{"TID_F1": 10 / 23, "TID_P": 5 / 11, "TID_R": 5 / 12},
        **{"MOTA_T": 2 / 12, "MOTP_T": 1 - 6.4 / 7, "MT_T": 2, "ML_T": 1},
    },
    # "###" is ordinary text, so there are 14 and 12 boxes. With text, "EXIT" fails too, but track
    # 5 matches at IoU 0: 5 boxes match, with IoUs of 4 and no switch.
    "mmvtext": {
        **{"FP": 2, "FN": 4, "IDSW": 1, "Frag": 1, "GT": 4, "MT": 2, "PT": 1, "ML": 1},
        **{"MOTA": 7 / 14, "MOTP": 1 - 8.2 / 10, "IDF1": 16 / 26, "IDP": 8 / 12, "IDR": 8 / 14},
        **{"TID_F1": 10 / 26, "TID_P": 5 / 12, "TID_R": 5 / 14},
        **{"MOTA_T": -2 / 14, "MOTP_T": 1 - 4 / 5, "MT_T": 1, "ML_T": 1},
    },
    # An excuse needs an IoU over 0.5, so there are 12 and 12 boxes. One edit is forgiven, so the
    # text changes nothing.
    "bovtext": {
        **{"FP": 2, "FN": 2, "IDSW": 1, "Frag": 1, "GT": 3, "MT": 2, "PT": 1, "ML": 0},
        **{"MOTA": 7 / 12, "MOTP": 8.2 / 10, "IDF1": 16 / 24, "IDP": 8 / 12, "IDR": 8 / 12},
        **{"TID_F1": 16 / 24, "TID_P": 8 / 12, "TID_R": 8 / 12},
        **{"MOTA_T": 7 / 12, "MOTP_T": 8.2 / 10, "MT_T": 2, "ML_T": 0},
    },
    # The matches are those of paper, but a ratio is the mean of the street's, with its 10 and 9
    # boxes, and the perfect score of the news.
    "rrc": {
        **{"FP": 1, "FN": 2, "IDSW": 1, "Frag": 1, "GT": 3, "MT": 2, "PT": 1, "ML": 0},
        **{"MOTA": (6 / 10 + 1) / 2, "MOTP": (6.2 / 8 + 1) / 2, "MOTAN": (2 / 9 + 2 / 10) / 4},
        **{"IDF1": (12 / 19 + 1) / 2, "IDP": (6 / 9 + 1) / 2, "IDR": (6 / 10 + 1) / 2},
        **{"TID_F1": (6 / 19 + 1) / 2, "TID_P": (3 / 9 + 1) / 2, "TID_R": (3 / 10 + 1) / 2},
        **{"MOTA_T": (0 + 1) / 2, "MOTP_T": (4.4 / 5 + 1) / 2, "MT_T": 2, "ML_T": 1},
    },
}


def assert_scores(scores, **expected):
    assert {key: scores.overall[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("protocol", EXPECTED)
def test_every_score_of_two_videos(protocol):
    assert_scores(evaluate(TRUTH, RESULT, protocol), **EXPECTED[protocol])


@pytest.mark.parametrize("protocol", EXPECTED)
def test_whole_tracks_are_paired_for_the_best_total(protocol):
    # The longest pair has 3 boxes, but it would rule out two pairs of 2.
    truth = table(*track(1, range(5), rect()), *track(2, [5, 6], rect()))
    result = table(*track(1, [0, 1, 2, 5, 6], rect()), *track(2, [3, 4], rect()))
    assert_scores(evaluate(truth, result, protocol), IDF1=4 / 7, IDSW=1)


@pytest.mark.parametrize("protocol", EXPECTED)
def test_the_limits_of_mostly_tracked_and_mostly_lost(protocol):
    truth, result = [], []
    for number, (found, length) in enumerate([(4, 5), (3, 4), (1, 5), (1, 6)]):
        truth += track(number, range(length), rect(0, 50 * number))
        result += track(number, range(found), rect(0, 50 * number))
    assert_scores(evaluate(table(*truth), table(*result), protocol), MT=1, PT=2, ML=1, Frag=0)


def test_hota_is_the_mean_over_19_thresholds():
    # Both boxes pass 6 thresholds. One passes 6 more, where DetA and AssA are both 1 / 3.
    result = table((0, 1, rect(width=62)), (1, 1, rect(width=32)))
    scores = evaluate(table(*track(1, range(2), rect())), result, "bovtext", hota=True)
    assert_scores(scores, HOTA=8 / 19, DetA=8 / 19, AssA=8 / 19)


def test_hota_prefers_the_better_aligned_track_to_the_better_box():
    # On the last frame, track 1 weighs 0.67 * 0.62 and track 2 only 0.18 * 0.92. So up to the
    # threshold 0.6 there are three matches and one false box, and above it no match.
    result = table(*track(1, range(3), rect(width=62)), (2, 2, rect(width=92)))
    scores = evaluate(table(*track(1, range(3), rect())), result, "bovtext", hota=True)
    assert_scores(scores, DetA=12 / 19 * 3 / 4, AssA=12 / 19, HOTA=12 / 19 * (3 / 4) ** 0.5)

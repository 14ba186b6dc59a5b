"""Roles and cues, from tracks that are written out by hand."""

import pytest

from mmvtext_plugins.spotting.subtitles.cues import make_cues
from mmvtext_plugins.spotting.subtitles.roles import assign_roles
from mmvtext_plugins.spotting.tracks import Track
from mmvtext_plugins.spotting.writers import in_one_language
from mmvtext_plugins.tracking.tagging import Evidence

WHITE, YELLOW = (250, 250, 250), (0, 220, 250)


def line(start, end, text, x=0.5, y=0.9, size=0.05, color=WHITE, left=None, **signs):
    width = len(text) * size * (0.3 if text.isascii() else 0.55)
    left = x - width / 2 if left is None else left
    signs = {"still": True, "sudden": True, "at_edge": abs(y - 0.5) > 0.35, **signs}
    return Track(
        *(round(25 * start), round(25 * end) - 1, start, end, text, 0.99),
        (left, y - size / 2, left + width, y + size / 2),
        color=color,
        evidence=Evidence(level=True, from_pixels=True, **signs),
    )


def spoken():
    return [line(1, 3, "Is it far?"), line(3.4, 5, "Not very."), line(8, 9.6, "Let us walk.")]


def cues(lines, duration=10):
    return [
        (cue.start, cue.end, cue.text) for cue in make_cues(assign_roles(lines, duration, 16 / 9))
    ]


def timer(text, y):
    return [line(second, second + 1, text % (10 + second), y=y) for second in range(10)]


OTHER_TEXT = {
    "logo": ([line(0, 10, "RIVER TV", 0.9, 0.08, sudden=False)], "watermark"),
    "address under them": ([line(0, 10, "example.org", y=0.97, sudden=False)], "watermark"),
    "heading": ([line(0, 10, "A walk to town", y=0.1, size=0.08, sudden=False)], "title"),
    "timestamp": (timer("2020-03-14 09:26:%d", 0.08), "clock"),
    "score": (timer("HOME 2-1 AWAY 67:%d", 0.7), "clock"),
    "speaker": ([line(5.5, 7.5, "Harbour Office", 0.15, 0.8)], "title"),
    "headline": ([line(5.5, 7.5, "FOG CLOSES THE PORT", 0.4, 0.85, 0.08, YELLOW)], "title"),
    "sign": ([line(0, 7, "BAKERY", 0.5, 0.4, sudden=False)], "scene"),
    "ticker": ([line(0, 6, "Ferries are late", y=0.97, still=False, scrolls=True)], "ticker"),
    "slides": (
        [
            line(5 * p, 5 * p + 5, f"Point {p}{r}", y=0.1 + r / 6, left=0.1)
            for p in (0, 1)
            for r in range(3)
        ],
        "title",
    ),
}


@pytest.mark.parametrize("kind", OTHER_TEXT)
def test_other_text_stays_out_of_the_run(kind):
    others, role = OTHER_TEXT[kind]
    assert cues(spoken() + others) == [(one.start, one.end, one.text) for one in spoken()]
    assert {(one.role, one.category) for one in others} == {
        (role, "scene" if role == "scene" else "caption")
    }


@pytest.mark.parametrize("kind", ["logo", "timestamp", "score", "ticker", "slides"])
def test_other_text_alone_makes_no_cue(kind):
    assert cues(OTHER_TEXT[kind][0]) == []


def test_a_time_that_is_spoken_is_no_clock():
    lines = [
        line(at, at + 1, f"It leaves at 10:{minute}.") for at, minute in enumerate((15, 45, 50))
    ]
    assert len(cues(lines)) == 3


def test_a_cue_at_the_top_while_the_bottom_is_free():
    assert (5.5, 7.5, "Look out!") in cues([*spoken(), line(5.5, 7.5, "Look out!", y=0.1)])


def test_subtitles_with_no_fixed_place_and_two_voices_at_once():
    places = (
        (0, 2, 0.2, 0.5),
        (1.6, 4, 0.8, 0.6),
        (4, 6, 0.3, 0.3),
        (6, 8, 0.7, 0.45),
        (8, 9, 0.2, 0.7),
    )
    lines = [
        line(start, end, f"第{n}句话", x, y) for n, (start, end, x, y) in zip("一二三四五", places)
    ]
    assert cues(lines) == [(one.start, one.end, one.text) for one in lines]


def test_headings_on_a_screen_of_text_are_not_scattered_subtitles():
    page = [
        line(0, 30, f"row {row} of code", y=0.03 * row + 0.05, size=0.012, left=0.7, sudden=False)
        for row in range(20)
    ]
    headings = [
        line(12 + 5 * n, 16 + 5 * n, text, 0.2, 0.2 + 0.2 * n)
        for n, text in enumerate(["What is a tide", "Search the web", "Results so far"])
    ]
    assert cues(spoken() + page + headings, 30) == cues(spoken())


def test_furigana_stay_out():
    lines = [line(1, 3, "明日は船で行く", size=0.08), line(1, 3, "あした", 0.4, 0.835, 0.035)]
    assert cues(lines) == [(1, 3, "明日は船で行く")]


def test_a_line_that_is_typed_is_one_cue():
    texts = "Br", "Bring a v", "Bring a warm", "Bring a warm coat."
    stages = [
        line(1 + n / 5, 1.2 + n / 5 + 2 * (n == 3), text, left=0.36) for n, text in enumerate(texts)
    ]
    assert cues(stages) == [(1, pytest.approx(3.8), texts[-1])]


def test_a_growing_line_whose_first_box_was_loose_is_one_cue():
    stages = [line(1, 2, "Open your", left=0.34), line(2, 3, "Open your books", left=0.355)]
    assert cues(stages) == [(1, 3, "Open your books")]


def test_a_centred_line_with_one_more_character_is_another_cue():
    assert len(cues([line(1, 2, "他要两张票"), line(2, 3, "他要两张票吗")])) == 2


def test_rows_that_fade_a_little_apart_are_one_cue_and_split_by_language():
    lines = [line(1, 3, "远不远？", y=0.84), line(1.12, 2.92, "Is it far?"), line(4, 5, "Hey!")]
    made = make_cues(assign_roles(lines, 10, 16 / 9))
    assert [(cue.start, cue.end, cue.text) for cue in made[:1]] == [(1, 3, "远不远？\nIs it far?")]
    assert [cue.text for cue in in_one_language(made, chinese=True)] == ["远不远？"]
    assert [cue.text for cue in in_one_language(made, chinese=False)] == ["Is it far?", "Hey!"]

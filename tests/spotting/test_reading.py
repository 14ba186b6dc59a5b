"""What the real recogniser needs help with: marks, spaces, look-alikes and lines on their side."""

import numpy as np
import pytest
from footage import pictures

from mmvtext_plugins import spot
from mmvtext_plugins.ocr.models import Reading
from mmvtext_plugins.ocr.ppocr_recognition import in_logical_order
from mmvtext_plugins.spotting.finish.ink import Mark
from mmvtext_plugins.spotting.finish.marks import characters_of, corrected, text_of
from mmvtext_plugins.spotting.finish.spelling import fix_spelling
from mmvtext_plugins.spotting.finish.unreadable import lacks_letters
from mmvtext_plugins.spotting.propagate.strokes import is_light
from mmvtext_plugins.synth.lettering import draw_line, paste

INKS = (255, 255, 255), (255, 96, 0)


def test_marks_and_spaces_are_kept(models):
    texts = (
        "好 我知道了 走吧",
        "——你先走吧",
        "一",
        "我还以为……",
        "- Not very.",
        "-No way.",
        "Okay.",
        "♪ Sing along ♪",
    )
    lines = [(2 + 8 * n, 7 + 8 * n, text) for n, text in enumerate(texts)]
    found = spot(pictures(8 * len(texts) + 2, lines), models)
    assert [(cue.first, cue.last, cue.text) for cue in found.cues] == lines


def test_a_raised_tick_is_an_apostrophe_and_a_dot_on_a_stem_is_not():
    def mark(left, top, right, bottom):
        return Mark(left, top, right, bottom, np.ones((bottom - top, right - left), bool))

    read = characters_of("itis", [12, 25, 38, 52], [0.9] * 4)
    ink = [(10, 24, 14, 28), (10, 32, 14, 52), (19, 27, 32, 52), (36, 24, 40, 34), (44, 32, 60, 52)]
    assert text_of(corrected(read, [mark(*box) for box in ink], sharp=True)) == "it's"


def test_a_thin_letter_that_was_skipped_is_read_again(models):
    class Skipping:
        """Drops the r from what it reads in a frame, but not from a fused strip, which is grey."""

        identity, detect = "skipping", models.detect

        def read(self, image, quads):
            readings = models.read(image, quads)
            return readings if np.ptp(image, axis=2).max() == 0 else list(map(without_r, readings))

    def without_r(reading):
        if reading.text != "Try it now":
            return reading
        return Reading.of("Ty it now", [1.0] * 7, np.delete(reading.centres, 1).tolist())

    found = spot(pictures(14, [(2, 11, "Try it now")]), Skipping())
    assert [cue.text for cue in found.cues] == ["Try it now"]


def test_one_mark_tells_two_cues_apart(models):
    lines = [(2, 11, "It leaves at 10:45."), (12, 21, "It leaves at 10:45?")]
    assert [(c.first, c.last, c.text) for c in spot(pictures(24, lines), models).cues] == lines


@pytest.mark.parametrize("subtitles", [False, True])
def test_a_line_that_is_coloured_as_it_is_sung_is_one_cue(models, subtitles):
    text, images = "反正一直也没有人弹", list(pictures(60, []))
    white, blue = (draw_line(text, 28, ink, outline=(0, 0, 0)).pixels for ink in INKS)
    for number, image in enumerate(images[5:55]):
        sung = white.shape[1] * number // 45
        paste(image, np.hstack([blue[:, :sung], white[:, sung:]]), 190, 300)
    (cue,) = spot(images, models, subtitles=subtitles).cues
    assert (cue.text, cue.first, cue.last) == (text, 5, 54)


def test_a_lone_i_between_other_words(models):
    lines = [(2 + 8 * n, 9 + 8 * n, text) for n, text in enumerate(["WHAT", "I", "FOUND"])]
    found = spot(pictures(28, lines, (1280, 720)), models)
    assert [(cue.first, cue.last, cue.text) for cue in found.cues] == lines


@pytest.mark.parametrize(("ink", "outline", "light"), [(255, 0, True), (0, None, False)])
@pytest.mark.parametrize("text", ["I...", "The ferry"])
def test_ink_is_told_from_its_outline(text, ink, outline, light):
    pixels = draw_line(
        text, 28, (ink,) * 3, outline=outline if outline is None else (0,) * 3
    ).pixels
    image = np.full((*pixels.shape[:2], 3), 150, np.uint8)
    paste(image, pixels, 0, 0)
    assert is_light(np.pad(image[..., 0], 2, constant_values=150)) == light


def test_a_line_that_fades_is_one_cue(models):
    plain, lettered = (list(pictures(50, lines)) for lines in ([], [(0, 49, "渡船中午就要开了")]))
    opacity = np.interp(np.arange(50), [5, 15, 33, 43], [0, 1, 1, 0])
    images = [
        np.uint8(a * (1 - share) + b * share) for a, b, share in zip(plain, lettered, opacity)
    ]
    (cue,) = spot(images, models).cues
    assert (cue.text, cue.start, cue.end) == (
        "渡船中午就要开了",
        *(pytest.approx(t, abs=0.25) for t in (0.2, 1.72)),
    )


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_sign_is_read_whichever_way_up(models, turns):
    image = np.full((400, 400, 3), 200, np.uint8)
    paste(image, draw_line("Harbour Office", 36, (20, 20, 20)).pixels, 50, 170)
    assert [track.text for track in spot([np.rot90(image, turns)], models).tracks] == [
        "Harbour Office"
    ]


def test_words_are_placed_by_the_recogniser(models):
    image, lefts = np.full((200, 640, 3), 200, np.uint8), {}
    left = 40
    for word in ("WWW", "lilt", "MAMMOTH"):
        lettering = draw_line(word, 36, (20, 20, 20))
        paste(image, lettering.pixels, left, 70)
        lefts[word] = left + lettering.quad[0, 0]
        left += round(np.ptp(lettering.quad[:, 0])) + 6
    table = spot([image], models, words=True).table()
    assert dict(zip(table.text, table.quad[:, 0, 0])) == pytest.approx(lefts, abs=8)


@pytest.mark.parametrize(
    ("read", "meant"),
    [
        ("lts time", "Its time"),
        ("lt's late, l think", "It's late, I think"),
        ("l'm here and l'll stay", "I'm here and I'll stay"),
        ("Youl be fine, it'l pass", "You'll be fine, it'll pass"),
        ("lsn't lreland green?", "Isn't Ireland green?"),
        ("THE FlRST DAY", "THE FIRST DAY"),
        ("We wiII see", "We will see"),
        ("Room 1l0", "Room 110"),
        ("ll y a un an", "Il y a un an"),
        ("It's all Al, I'd say.", "It's all AI, I'd say."),
        ("用Al画画", "用AI画画"),
        ("真的吗?", "真的吗？"),
        ("lf...", "If..."),
    ],
)
def test_look_alikes_are_settled_by_the_word(read, meant):
    assert fix_spelling(read, [0.98] * len(read.replace(" ", ""))) == meant


@pytest.mark.parametrize(
    "text",
    [
        "I met Al Gore",
        "Al said hello",
        "l'homme et l'eau",
        "llama lbs ltd",
        "add 2 l of water",
        "ls -l /tmp",
        "open ls.txt",
        "あと一つ",
        "Henry VIII and World War II",
        "LinkedIn and OpenAI",
        "lately, like this?",
        "the 1st of May, 1s later",
        "HCl and NaCl",
        "a lyric",
    ],
)
def test_what_is_plainly_written_stays(text):
    assert fix_spelling(text, [0.98] * len(text.replace(" ", ""))) == text


def test_a_name_that_is_surely_read_stays():
    assert fix_spelling("go ask Al now", [1.0] * 10) == "go ask Al now"


def test_right_to_left_text_is_in_logical_order():
    typed = "الباب 25 (OK) مفتوح"
    shown = "حوتفم (OK) 25 بابلا"
    count = len(shown.replace(" ", ""))
    reading = in_logical_order(Reading.of(shown, [1.0] * count, range(count)))
    assert reading.text == typed and reading.centres[:2] == (count - 1, count - 2)


def test_skipped_letters_leave_holes():
    text = "Chuyến phà sẽ rời bến lúc trưa"
    places = [(one, at) for at, one in enumerate(text) if one != " "]

    def reading(lacking):
        kept = [at for one, at in places if one not in lacking]
        return Reading.of("".join(one for one in text if one not in lacking), [1] * len(kept), kept)

    assert lacks_letters(reading("ếẽờ")) and not lacks_letters(reading(""))

"""The player's list, keys and subtitle editor."""

import json
from fractions import Fraction

import cv2
import numpy as np
import pytest
from footage import encode, pictures
from support import rect, save_json, table

from mmvtext_plugins import TextTable, read_labels, spot_files, view
from mmvtext_plugins.formats import bovtext, spot_details
from mmvtext_plugins.formats.spot_details import CueLine, SpotDetails, StoredCue
from mmvtext_plugins.formats.subtitles import Cue, to_srt

ENTER, SHIFT, RIGHT, TAB = "\ue007", "\ue008", "\ue014", "\ue004"
MARKUP = "<i>a</i> --> {\\an8} {八:} &é; 1 < 2 $&"
# Each track's id, first and last frame, text, role and top edge.
TRACKS = [
    (1, 0, 59, "LOGO", "watermark", 5),
    (2, 5, 19, "入点见", "subtitle", 90),
    (3, 5, 19, "See you", "title", 60),
    (4, 20, 29, MARKUP, "subtitle", 90),
    (5, 30, 39, "EXIT", "scene", 30),
    (6, 40, 59, "Bye", "subtitle", 90),
]
CUES = [
    Cue(5, 19, 0.5, 2, "入点见", True),
    Cue(20, 29, 2, 3, MARKUP),
    Cue(40, 59, 4, 6, "Bye", True),
]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Six seconds, in which each track's box is of its own grey."""
    images = np.zeros((60, 120, 160, 3), np.uint8)
    for track, first, last, _, _, top in TRACKS:
        images[first : last + 1, top : top + 20, 20:120] = 40 * track
    return encode(tmp_path_factory.mktemp("video") / "clip.mp4", images, rate=10)


def tracks():
    rows = [
        (frame, track, rect(20, top), text, role)
        for track, first, last, text, role, top in TRACKS
        for frame in range(first, last + 1)
    ]
    return table(*rows, role=[row[4] for row in rows], name="clip")


def save_result(path, size=(160, 120)):
    cues = [
        StoredCue(
            cue.first + 1, cue.last + 1, *cue[2:4], cue.doubtful, [CueLine(cue.text, (track,))]
        )
        for cue, track in zip(CUES, (2, 4, 6))
    ]
    path.write_bytes(b"".join(bovtext.write_parts([tracks()], SpotDetails(size, cues))))
    return path


def opened(page, video, result, folder):
    page.open(view(video, result, folder / "page.html").path)
    page.wait("frame.textContent && video.readyState > 1")
    return page


def wait_for_frame(page, number):
    page.wait(f"frame.textContent.startsWith('frame {number} ') && !video.seeking")


def row(number):
    return f".hit:nth-child({number})"


def test_roles_are_shown_and_filter_rows_and_boxes(page, video, tmp_path):
    opened(page, video, tracks(), tmp_path)
    assert page.texts("#roles label") == ["subtitle 3", "title 1", "watermark 1", "scene 1"]
    assert page.texts(".hit .role") == [track[4] for track in TRACKS]
    is_drawn = "return overlay.getContext('2d').getImageData(0, 0, 999, 999).data.some(Boolean)"
    assert page.run(is_drawn)
    page.find("#roles [data-role=watermark]").click()
    assert "LOGO" not in page.texts(".hit .text") and not page.run(is_drawn)
    page.leave_and_go_back()
    page.wait("frame.textContent")
    is_ticked = page.find("#roles [data-role=watermark] input").is_selected()
    assert is_ticked == ("LOGO" in page.texts(".hit .text"))

    truth = table((0, 1, rect(), "a"), (0, 2, rect(), "b"), category=["title", "背景文字"])
    assert opened(page, video, truth, tmp_path).texts(".hit .role") == ["caption", "scene"]


def test_a_row_jumps_to_either_end_and_the_keys_keep_working(page, video, tmp_path):
    opened(page, video, tracks(), tmp_path)
    assert page.texts(f"{row(2)} button") == ["00:00.5", "00:02.0"]
    for end, number in (("end", 20), ("start", 6)):
        page.find(f"{row(2)} .{end}").click()
        wait_for_frame(page, number)
    page.find("#search").click()
    page.press("ex it", ENTER, RIGHT)
    wait_for_frame(page, 32)
    for control in (None, "#show-labels", f"{row(1)} input"):
        if control:
            page.find(control).click()
        ticks = page.run("return document.querySelectorAll(':checked').length")
        page.press(" ")
        page.wait("!video.paused")
        page.press(" ")
        page.wait("video.paused")
        assert page.run("return document.querySelectorAll(':checked').length") == ticks
    assert page.find("#search").get_property("value") == "ex it"

    page.find("#show-boxes").click()
    page.press(TAB, " ")
    assert page.find("#show-labels").is_selected() and page.run("return video.paused")
    page.leave_and_go_back()
    page.wait("frame.textContent")
    typed = page.find("#search").get_property("value")
    assert len(page.texts(".hit")) == {"ex it": 1, "": 6}[typed]


def test_enter_visits_every_hit_and_the_list_follows_the_video(page, video, tmp_path):
    frame = np.arange(600) // 10
    texts = [f"w{number}" for number in range(600)]
    many = TextTable.of([rect()] * 600, frame, track=range(600), text=texts)
    opened(page, video, many, tmp_path)
    page.run("position.value = 5; position.oninput({target: position})")
    wait_for_frame(page, 51)
    assert page.texts(".showing .text")[-1] == "w509"
    assert page.is_in_view(".showing:not(:has(+ .showing))")
    page.find("#earlier").click()
    assert "w300" in page.texts(".hit .text")

    page.find(row(1)).click()
    page.find("#search").send_keys("w1")
    visited = []
    for _ in range(13):
        page.press(ENTER)
        visited += page.texts(".chosen .text")
    assert visited == [f"w{number}" for number in (1, *range(10, 20), 100, 101)]
    page.find("#search").send_keys(SHIFT, ENTER)
    assert page.texts(".chosen .text, #found") == ["12 of 111 hits", "w100"]


def test_correcting_and_saving_the_subtitles(page, video, tmp_path):
    def crop_grey():
        png = page.find(".crop").screenshot_as_png  # a file's pixels are closed to scripts
        return np.median(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE))

    opened(page, video, save_result(tmp_path / "clip.json"), tmp_path)
    assert page.download("#save") == ("clip.srt", to_srt(CUES).encode())
    assert page.texts("#progress") == ["3 cues · 2 of 2 doubtful left"]

    page.find("#next-cue").click()
    wait_for_frame(page, 13)
    assert crop_grey() == pytest.approx(80, abs=12)
    page.type(".reading", "\b\b\b八点见\n")
    wait_for_frame(page, 50)
    assert crop_grey() == pytest.approx(240, abs=12)
    page.press(ENTER)
    assert page.run("return document.activeElement.id") == "save"
    for number in (3, 4, 5):
        page.find(f"{row(number)} input").click()
    edited = [CUES[0]._replace(text="See you\n八点见"), Cue(30, 39, 3, 4, "EXIT"), CUES[2]]
    assert page.download("#save")[1] == to_srt(edited).encode()

    page.driver.refresh()
    page.wait("frame.textContent")
    assert page.texts("#progress") == ["3 cues · 0 of 2 doubtful left · 4 lines changed"]
    page.find("#search").send_keys("八点")
    assert page.texts(".hit .text") == ["八点见"]
    page.run("window.confirm = () => true")
    page.find("#undo").click()
    assert page.download("#save")[1] == to_srt(CUES).encode()


def test_a_result_without_cues_gets_them_from_its_roles(page, video, tmp_path):
    opened(page, video, tracks(), tmp_path)
    assert page.download("#save")[1] == to_srt(CUES).encode()
    page.find("#previous-cue").click()
    wait_for_frame(page, 50)


@pytest.mark.parametrize("words", [False, True])
def test_the_unedited_srt_is_spots_own(page, model_folder, tmp_path, words):
    lines = [(3, 14, "八点见", 0.5, 0.76), (3, 14, "See you at eight"), (18, 29, "Good night")]
    video = encode(
        tmp_path / "talk.mp4", pictures(30, lines, (480, 270)), rate=Fraction(10000, 1001)
    )
    (outcome,) = spot_files([video], tmp_path, models=model_folder, words=words)
    result, srt = outcome.files
    opened(page, video, result, tmp_path)
    assert page.download("#save") == (srt.name, srt.read_bytes()) and not page.texts(".note")
    page.find("#next-cue").click()
    page.find(".line:last-child .included").click()
    assert page.download("#save")[1] == srt.read_bytes().replace(b"See you at eight\n", b"")
    assert len(page.texts(".hit input:not(:checked)")) == (4 if words else 1)


def test_a_result_that_does_not_fit_gets_a_warning(cli, page, video, tmp_path):
    def notes(result):
        return " ".join(view(video, result, tmp_path / "page.html").notes)

    whole = tracks()
    assert not notes(whole) and not notes(whole[whole.frame == 5].only_frames(np.array([5])))
    assert "covers frames 1 to 30" in notes(whole.only_frames(np.arange(30)))
    assert "covers frames 1 to 90" in notes(whole.only_frames(np.arange(90)))
    assert "lie outside the picture" in notes(whole.replace(quad=whole.quad * 2))
    assert "normalised" in notes(whole.replace(quad=whole.quad / 160))
    smaller = save_result(tmp_path / "clip.json", (80, 60))
    warning = "clip.mp4 is 160 x 120 pixels, but the result was made on 80 x 60"
    assert warning in cli("view", video, smaller, "--out", tmp_path / "page.html")
    assert warning in page.open(tmp_path / "page.html").texts(".note")[0]


def test_the_details_change_no_box_and_foreign_keys_of_their_names_are_passed_over(tmp_path):
    path = save_result(tmp_path / "clip.json")
    assert bovtext.write(read_labels(path)[0]) == bovtext.write(tracks())
    content = json.loads(path.read_bytes())
    assert all(key.isdigit() for key in content)
    cue = content["6"][0]["cues"][0]
    retyped = {**content, "6": [{**content["6"][0], "cues": [{**cue, "first_frame": "6"}]}]}
    assert spot_details.read(json.dumps(retyped)) == spot_details.read(json.dumps(content))
    for foreign in ({"frame_size": {"w": 1}}, {"cues": "none"}, {"cues": [{**cue, "end": -1}]}):
        save_json(path, {**content, "6": [{**content["6"][0], **foreign}]})
        assert len(read_labels(path)[0]) and not spot_details.read(path.read_text("utf-8"))

"""``view`` and ``render``, on a white square that is somewhere else in every frame."""

import shutil
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from footage import encode
from support import one_box, rect, save_json, table

from mmvtext_plugins import TextTable, render, view, write_result
from mmvtext_plugins.video.stream import VideoStream

FRAMES, SIDE = 24, 30
UNEVEN = np.cumsum([0, *np.random.default_rng(0).integers(1, 9, FRAMES - 1)]).tolist()
MARKUP = '</script><script>window.ran=1</script><!-- --> =1+1 &amp; {{ 7*7 }} "八点"'
VIDEOS = {
    "plain.mp4": ({}, "itself"),
    "uneven.mp4": ({"ticks": UNEVEN}, "copy"),
    "jittery.mp4": ({"rate": 1000, "ticks": [40 * n + n % 3 * 3 for n in range(FRAMES)]}, "itself"),
    "turned.mp4": ({"rotation": 90}, "itself"),
    "wide pixels #1%.mp4": ({"pixel_shape": 2}, "itself"),
    "turned wide.mov": ({"rotation": -90, "pixel_shape": 2}, "itself"),
    "vp9.webm": ({"codec": "libvpx-vp9", "ticks": UNEVEN}, "itself"),
    "h264.mkv": ({}, "copy"),
    "late.ts": ({"ticks": range(500, 600)}, "copy"),
    "late.mp4": ({"ticks": range(50, 100)}, "copy"),
    "reordered.avi": ({}, "copy"),
    "mpeg4.mp4": ({"codec": "mpeg4", "rotation": 90, "pixel_shape": 2, "ticks": UNEVEN}, "copy"),
    "deep.mp4": ({"pix_fmt": "yuv444p10le"}, "copy"),
}


def corner(frame):
    return 20 + 40 * (frame % 7), 30 + 40 * (frame % 4)


def squares(size=(320, 200)):
    for frame in range(FRAMES):
        image, (x, y) = np.zeros((size[1], size[0], 3), np.uint8), corner(frame)
        image[y : y + SIDE, x : x + SIDE] = 255
        yield image


def boxes(squeeze=(1, 1)):
    """Green, and a little clear of the square."""
    around = [rect(x - 5, y - 5, SIDE + 10, SIDE + 10) for x, y in map(corner, range(FRAMES))]
    quads = np.reshape(around, (-1, 4, 2)) / squeeze
    return TextTable.of(quads, range(FRAMES), track=0, text=[f"w{n:02}" for n in range(FRAMES)])


def clip(folder, name):
    options = VIDEOS[name][0]
    squeeze = (options.get("pixel_shape", 1), 1)[:: -1 if options.get("rotation") else 1]
    return encode(folder / name, squares(), **options), boxes(squeeze)


def is_boxed(image):
    """Whether green lies close by on all four sides of the white square."""
    blue, green, red = image.astype(int).transpose(2, 0, 1)
    white = cv2.erode((np.minimum(blue, red) > 225).astype(np.uint8), np.ones((5, 5)))
    left, top, width, height = cv2.boundingRect(white)
    ink, x, y, near = green - red > 40, left + width // 2, top + height // 2, width // 2
    assert 0.85 < width / height < 1.15
    return all(
        strip.any()
        for strip in (
            ink[y, left - near : left],
            ink[y, left + width :][:near],
            ink[top - near : top, x],
            ink[top + height :, x][:near],
        )
    )


def opened(page, path):
    page.open(path).wait("document.getElementById('frame').textContent")
    page.wait("document.getElementById('video').readyState > 1")
    return page


def wait_for_frame(page, number):
    page.wait(f"document.getElementById('frame').textContent.startsWith('frame {number} ')")


def screenshot(page):
    page.wait_for_paint()
    png = page.find("#stage").screenshot_as_png
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)


@pytest.mark.parametrize("name", VIDEOS)
def test_a_hit_shows_its_own_frame_with_the_box_in_place(page, tmp_path, name):
    video, result = clip(tmp_path, name)
    player = view(video, result, tmp_path / "pages" / "page.html")
    assert (player.frames, player.notes) == (FRAMES, [])
    assert (player.video == video) == (VIDEOS[name][1] == "itself")
    opened(page, player.path).type("#search", "W 17\n")
    wait_for_frame(page, 18)
    assert page.texts(".hit .text") == ["w17"] and is_boxed(screenshot(page))


def test_playing_and_stepping_keep_the_boxes_in_step(page, tmp_path):
    opened(page, view(*clip(tmp_path, "uneven.mp4"), tmp_path / "page.html").path)
    page.find("#play").click()
    page.wait("document.getElementById('video').currentTime > 0.5")
    page.find("#play").click()
    assert is_boxed(screenshot(page))
    page.find(".hit:last-child").click()
    page.find("body").send_keys("\ue012" * 3)  # the left arrow
    wait_for_frame(page, FRAMES - 3)
    page.wait("!document.getElementById('video').seeking")
    assert page.texts(".hit.showing .text") == ["w20"] and is_boxed(screenshot(page))
    page.find("#show-boxes").click()
    assert not is_boxed(screenshot(page))


def test_markup_stays_text_and_each_appearance_is_a_hit(page, tmp_path):
    name = "<img src=x onerror=ran=1> --> =1+1 ?.mp4"
    video = encode(tmp_path / name, squares(), rate=5)
    rows = [(frame, -1, rect(), MARKUP) for frame in (1, 2, 3, 20)]
    opened(page, view(video, table(*rows, (2, 7, rect())), tmp_path / "page.html").path)
    assert page.texts("h1") == [name] and page.run("return window.ran") is None
    hits = [f"00:00.200:00.8{MARKUP}", "00:00.400:00.6no text#7", f"00:04.000:04.2{MARKUP}"]
    assert page.texts(".hit") == hits
    for number in (2, 21, 2):
        page.type("#search", "\n" if page.texts("mark") else "八点\n")
        wait_for_frame(page, number)


def test_a_moved_video_can_be_chosen_again(page, tmp_path):
    video, result = clip(tmp_path, "plain.mp4")
    path = view(video, result, tmp_path / "page.html").path
    moved = video.rename(tmp_path / "moved.mp4")
    page.open(path).wait("!document.getElementById('lost').hidden")
    page.take_errors()
    page.find("#picker").send_keys(str(moved))
    page.wait("document.getElementById('video').readyState > 1")
    assert not page.texts("#lost, #misfit") and is_boxed(screenshot(page))
    longer = encode(tmp_path / "longer.mp4", squares(), rate=5)
    page.run("document.getElementById('lost').hidden = false")
    page.find("#picker").send_keys(str(longer))
    page.wait("!document.getElementById('misfit').hidden")


def test_a_copy_is_made_once_and_h264_is_not_coded_again(tmp_path):
    video, result = clip(tmp_path, "h264.mkv")
    copy = view(video, result, tmp_path / "page.html").video
    made = copy.stat().st_mtime_ns
    assert view(video, result, tmp_path / "page.html").video.stat().st_mtime_ns == made
    for ours, theirs in zip(VideoStream(copy), VideoStream(video)):
        assert (ours.gray == theirs.gray).all()


@pytest.mark.parametrize("name", ["uneven.mp4", "turned wide.mov", "late.ts", "reordered.avi"])
def test_a_render_has_the_timing_of_its_source(tmp_path, name):
    video, result = clip(tmp_path, name)
    rendered = render(video, result, tmp_path / "out.mp4")
    source, made = VideoStream(video), VideoStream(rendered.path)
    pictures, times = list(made), [picture.time for picture in source]
    assert [is_boxed(picture.color) for picture in pictures] == [True] * FRAMES
    assert len(times) == rendered.frames and rendered.notes == []
    assert [picture.time for picture in pictures] == pytest.approx(times, abs=1e-4)
    assert made.end == pytest.approx(source.end, abs=1e-4)


def test_a_folder_of_odd_sized_frames_with_the_first_missing(tmp_path):
    (tmp_path / "frames").mkdir()
    for number, image in list(enumerate(squares((321, 201)), 1))[3:]:
        cv2.imwrite(str(tmp_path / "frames" / f"{number}.png"), image)
    made = VideoStream(render(tmp_path / "frames", boxes(), tmp_path / "out.mp4").path)
    assert [is_boxed(picture.color) for picture in made] == [False] * 3 + [True] * (FRAMES - 3)
    assert view(tmp_path / "frames", boxes(), tmp_path / "page.html").frames == FRAMES


def with_beep(path, codec):
    """Two seconds, with a tone from the half second on."""
    with av.open(str(path), "w") as container:
        video, sound = container.add_stream("libx264", 12), container.add_stream(codec, 44_100)
        video.codec_context.width, video.codec_context.height = 320, 200
        for image in squares():
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        samples = np.arange(88_200)
        tone = (np.sin(samples / 9) * (samples > 22_050) / 2).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(tone[None], "flt", "mono")
        frame.rate, frame.pts, frame.time_base = 44_100, 0, Fraction(1, 44_100)
        container.mux([*video.encode(), *sound.encode(frame), *sound.encode()])
    return path


def beep_after_first_picture(path):
    with av.open(str(path)) as container:
        frames = list(container.decode())
    sound = [frame for frame in frames if isinstance(frame, av.AudioFrame)]
    start = min(frame.time for frame in frames if isinstance(frame, av.VideoFrame))
    loud = [frame.time - start for frame in sound if np.abs(frame.to_ndarray()).max() > 0.1]
    return loud[0], loud[-1]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.ts", "aac"), ("a.mkv", "ac3"), ("a.mov", "pcm_s16le")]
)
def test_the_sound_comes_along_in_step(tmp_path, name, codec):
    video = with_beep(tmp_path / name, codec)
    for made in (
        render(video, boxes(), tmp_path / "out.mp4").path,
        view(video, boxes(), tmp_path / "page.html").video,
    ):
        assert beep_after_first_picture(made) == pytest.approx((0.5, 2), abs=0.05)


@pytest.mark.parametrize(("command", "suffix"), [("view", ".html"), ("render", ".mp4")])
def test_the_commands_and_their_mistakes(cli, tmp_path, monkeypatch, command, suffix):
    video, result = clip(tmp_path, "plain.mp4")
    results, out = tmp_path / "results", tmp_path / f"out{suffix}"
    write_result(result, results / "plain.json")
    save_json(results / "other.json", {"99": one_box()["1"]})
    assert cli(command, video, results, "--out", out).startswith(str(out))
    assert "run to frame 99" in cli(command, video, results / "other.json", "--out", out)

    before, link = out.read_bytes(), tmp_path / f"link{suffix}"
    link.symlink_to(video)
    (tmp_path / "text.mp4").write_text("no video")
    for arguments, cause in [
        ([video, results, "--out", link], "is one of the inputs"),
        ([video, results, "--out", results / "plain.json"], f"must end in {suffix}"),
        ([tmp_path / "gone.mp4", results, "--out", out], "gone.mp4: no such file"),
        ([tmp_path / "text.mp4", results / "plain.json", "--out", out], "text.mp4: is not a video"),
        ([shutil.copy(video, tmp_path / "b.mp4"), results, "--out", out], "no result is named"),
        ([video, video, "--out", out], "plain.mp4: expected a .json"),
    ]:
        message = cli(command, *arguments, fails=True)
        assert cause in message and message.count("\n") == 1
    assert out.read_bytes() == before and not list(tmp_path.glob(".*.partial"))

    for module in ("drawing", "playback"):
        monkeypatch.delitem(sys.modules, f"mmvtext_plugins.report.{module}", raising=False)
    monkeypatch.delitem(sys.modules, "mmvtext_plugins.video.reader")
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert "[video]" in cli(command, video, results, "--out", out, fails=True)


def test_a_video_cut_short_is_shown_as_far_as_it_goes(tmp_path):
    video = encode(tmp_path / "cut.mp4", squares(), container_options={"movflags": "faststart"})
    video.write_bytes(video.read_bytes()[:-600])
    rendered = render(video, boxes(), tmp_path / "out.mp4")
    assert 0 < rendered.frames < FRAMES and "cut.mp4: is cut short" in rendered.notes[0]
    assert "are not shown" in view(video, boxes(), tmp_path / "page.html").notes[0]

import csv
import io
import json
import re
import shutil
import sys
from collections import Counter

import cv2
import numpy as np
import pytest
from footage import encode
from support import one_box, random_scene, rect, run, save_json, table

from mmvtext_plugins import TextTable, evaluate, read_labels, write_report, write_result
from mmvtext_plugins.evaluation import tally
from mmvtext_plugins.evaluation.error_analysis import ErrorCounts
from mmvtext_plugins.formats.subtitles import Cue, to_srt, to_vtt
from mmvtext_plugins.report import summary
from mmvtext_plugins.report.misreadings import Misreading

MARKUP = '</script><script>window.ran=1</script><!-- --> =1+1 &amp; {{ 7*7 }} "'


def timelines(path):
    found = re.findall(r'id="timeline-\d+">(.*?)</script>', path.read_text(encoding="utf-8"))
    return list(map(json.loads, found))


def scenes():
    """In ``bad``, track 1 is read right, then under a new id, then misread, then missed."""
    truth = [(frame, 1, rect(), "八点 Exit") for frame in range(10)]
    result = [(frame, 5, rect(), "八点 exit") for frame in range(4)]
    result += [(4, 6, rect(), "八点 exit"), (9, 8, rect(0, 300), "ghost")]
    result += [(frame, 6, rect(), "入点 exit" if frame < 7 else "x") for frame in (5, 6, 7)]
    good = table(*truth, name="good", scenario="News", category=["caption"] * 10)
    return [good, table(*truth, name="bad", scenario="Vlog")], [good, table(*result, name="bad")]


def test_the_page_shows_the_scores_and_answers_to_clicks(page, tmp_path):
    report = write_report(*scenes(), tmp_path / "r.html")
    page.open(report.path)
    assert page.texts("#TID_F1, #IDSW") == [f"{100 * 28 / 39:.1f}", "1"]
    assert page.texts("#breakdowns tbody th") == ["News", "Vlog", "CH", "caption"]
    assert page.texts(".causes b") == [f"{100 * n / 39:.1f}" for n in (28, 2, 1, 0, 2, 6)]

    assert page.texts("#videos tbody th") == ["bad", "good"]
    assert page.texts("#lanes span") == ["#1 八点 Exit", "#8 ghost"]
    marks = page.run("return [...document.querySelectorAll('#lanes i')].map((i) => i.className)")
    expected = "credited broken_tracks wrong_readings wrong_readings missed_text switch false_text"
    assert marks == expected.split()
    page.point_at("#lanes .wrong_readings")
    assert page.texts("#tip > *") == [
        "Frames 6 to 7: Wrong readings",
        "True: #1 八点 Exit",
        "Predicted: #6 入点 exit",
    ]
    page.find("#videos th[aria-sort] button").click()
    assert page.texts("#videos tbody th") == ["good", "bad"]
    page.find("#videos .link").click()
    assert page.texts("#timeline-name, #lanes span") == ["good", "#1 八点 Exit"]

    assert page.texts("#misreadings mark") == ["八", "入"]
    page.find("[data-filters=misreadings]").send_keys("入点EXIT")
    assert page.texts("#misreadings .text") == ["八点 Exit", "入点 exit"]
    page.find("#misreadings .link").click()
    assert page.texts("#timeline-name") == ["bad"]
    page.find("[data-filters=misreadings]").send_keys("s")
    assert page.texts("#misreadings .text, #misreadings-count") == ["0 of 1 true track"]


def test_markup_stays_text(page, tmp_path):
    name = "<img src=x onerror=ran=1> --> =1+1"
    truth = save_json(tmp_path / name / f"{name}.json", one_box(MARKUP))
    result = save_json(tmp_path / "<b>" / f"{name}.json", one_box(MARKUP + "s"))
    save_json(result.with_name("<i>\udcff.json"), {})
    report = write_report(truth.parent, result.parent, tmp_path / "r.html")
    page.open(report.path)
    assert page.run("return window.ran ?? document.images.length") == 0
    assert page.texts("#misreadings .text, #timeline-name") == [name, MARKUP, MARKUP + "s"]
    assert page.texts("#lanes span")[0].startswith("#1 </script><script>")
    assert "<i>" in page.texts(".note")[0] and page.texts("h1")[0].endswith("<b>")


def test_markup_stays_text_in_subtitles_and_csv():
    cue = Cue(0, 1, 0, 1, "<script>a</script> --> =1+1")
    assert to_vtt([cue]).endswith("\n&lt;script&gt;a&lt;/script&gt; --&gt; =1+1\n\n")
    srt = to_srt([cue])
    assert "<script" not in srt and srt.count("-->") == 1 and cue.text in srt.replace("\u2060", "")
    video = table((0, 1, rect(), "a"), name=f"=1+1,{MARKUP}")
    _, row, _ = csv.reader(io.StringIO(evaluate(video, video).table("csv")))
    assert row[0] == f"'{video.name}"


@pytest.mark.parametrize(
    ("result", "headline"),
    [(table((0, 1, rect())), "IDF1"), (table((0, -1, rect(), "")), "TID_F1"), (table(), "TID_F1")],
)
def test_results_with_no_text_or_id_or_box(page, tmp_path, result, headline):
    page.open(write_report(table((0, 1, rect(), "a")), result, tmp_path / "r.html").path)
    assert page.texts("#losses h2") == [f"Where {headline} was lost"]
    assert len(page.texts("#lanes .lane")) == 1


def test_a_video_with_nothing_in_it(page, tmp_path):
    page.open(write_report(table(), table(), tmp_path / "r.html").path)
    assert page.texts("#timeline-count")[0].startswith("0 true tracks")


@pytest.mark.parametrize("protocol", ["paper", "mmvtext", "bovtext", "rrc"])
def test_timelines_add_up_to_the_scores(tmp_path, protocol):
    truths, results = map(list, zip(*map(random_scene, range(6))))
    report = write_report(truths, results[1:], tmp_path / "r.html", protocol)
    extras = {"frame_level": True, "breakdown": True, "explain": True}
    assert report.scores == evaluate(truths, results[1:], protocol, **extras)
    for (name, scores), timeline in zip(report.scores.videos.items(), timelines(report.path)):
        boxes = Counter()
        for lane in timeline["lanes"]:
            for first, last, cause, _ in lane["stretches"]:
                boxes[ErrorCounts._fields[cause]] += last + 1 - first
        misread = sum(one.misread for one in report.misreadings if one.video == name)
        assert misread == boxes["wrong_readings"]
        # Every other cause has a true and a predicted box.
        both = {key: n * (1 if key.endswith("_text") else 2) for key, n in boxes.items()}
        for cause, count in both.items():
            key = "TID_F1" if cause == "credited" else f"LOST_{cause}"
            assert scores[key] == pytest.approx(count / sum(both.values()))
        assert sum(len(lane["switches"]) for lane in timeline["lanes"]) == scores["IDSW"]


def test_the_size_is_bounded_and_the_worst_tracks_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(summary, "_MOST_STRETCHES", 200)
    frame, track = np.divmod(np.arange(60_000), 20)
    quads = np.array(rect()) + track[:, None] * 200
    truth = TextTable.of(quads, frame, track=track, text=["a"] * len(frame))
    flickers = (track >= 15) & (np.random.default_rng(0).random(len(frame)) < 0.5)
    result = truth.with_text(np.where(flickers, "b", "a").tolist())
    report = write_report(
        truth, result.replace(track=track + 20 * frame * (track == 19)), tmp_path / "r.html"
    )
    (timeline,) = timelines(report.path)
    assert timeline["true_tracks"] == 20 and timeline["lanes"][0]["label"] == "#19 a"
    assert report.path.stat().st_size < 50_000


def test_crops_come_from_the_right_frame_and_place(cli, page, tmp_path):
    images = [np.zeros((120, 160, 3), np.uint8) for _ in range(9)]
    images[5][30:70, 20:140] = (0, 0, 255)
    (tmp_path / "Video").mkdir()
    video = encode(tmp_path / "Video" / "clip.mp4", images)
    truth, result = tmp_path / "Annotation" / "clip.json", tmp_path / "pred" / "clip.json"
    write_result(table((5, 1, rect(30, 40), "Exit")), truth)
    write_result(table((5, 1, rect(30, 40), "Exlt")), result)
    out = tmp_path / "r.html"
    (found,) = write_report(truth.parent, result.parent, out).misreadings
    crop = cv2.imdecode(np.frombuffer(found.crop, np.uint8), cv2.IMREAD_COLOR)
    assert (found.true, found.predicted, found.frame) == ("Exit", "Exlt", 5)
    assert crop.shape[:2] == (26, 106) and crop[..., 2].min() > 200 > 50 > crop[..., :2].max()
    assert write_report(read_labels(truth), result, out, videos=video.parent).misreadings[0].crop

    alone = shutil.copy(truth, tmp_path / "pred" / "truth.json")
    cli("report", alone, result, "--out", out, "--videos", video)
    page.open(out).wait("document.querySelector('#misreadings img').naturalWidth === 106")
    video.write_text("no video")
    assert "clip.mp4: is not a video" in cli("report", truth, result, "--out", out)
    assert "Exlt" in out.read_text(encoding="utf-8")


def test_the_base_install_is_enough(dataset, tmp_path):
    for truth in read_labels(dataset / "Test"):
        misread = truth.with_text(["wrong"] * len(truth))
        write_result(misread, tmp_path / "pred" / f"{truth.name}.json")
    code = (
        "import sys; sys.modules.update(cv2=None, PIL=None, torch=None);"
        "from mmvtext_plugins.cli.main import main; sys.exit(main())"
    )
    out = tmp_path / "r.html"
    printed = run(sys.executable, "-c", code, "report", dataset, tmp_path / "pred", "--out", out)
    assert printed.stdout.count("crops are left out: this needs the package 'cv2'") == 1
    assert '"wrong"' in out.read_text(encoding="utf-8")


def test_mistakes_get_one_line(cli, tmp_path):
    good, out = save_json(tmp_path / "gt" / "a.json", one_box()), tmp_path / "r.html"
    bad = save_json(tmp_path / "pred" / "a.json", {"3": [{"points": [1]}]})
    (tmp_path / "link.html").symlink_to(good)
    for arguments, cause in [
        ([good, bad, "--out", out], f"{bad}: frame 3: box 1"),
        ([good, good, "--out", good], "must end in .html"),
        ([good, good, "--out", tmp_path], "is a folder"),
        ([good.parent, bad, "--out", tmp_path / "link.html"], "is one of the inputs"),
        ([good, good, "--out", out, "--videos", tmp_path / "gone"], "gone: no such"),
        ([good, good, "--out", out, "--videos", tmp_path], "such as a.mp4"),
    ]:
        message = cli("report", *arguments, fails=True)
        assert cause in message and message.count("\n") == 1
    assert not out.exists()


def test_real_results_fit_a_phone(page, icdar, tmp_path):
    report = write_report(icdar / "bovtext" / "gt", icdar / "bovtext" / "pred", tmp_path / "r.html")
    if page.driver.name != "chrome":
        pytest.skip("only Chromium's window can be made so narrow")
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = page.open(report.path).run("return document.documentElement.scrollWidth")
    page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 360 and page.texts("#TID_F1") == ["61.4"]


def misread_video(name, tracks, frames):
    """A truth and a result in which each of ``tracks`` is misread on ``frames`` frames."""
    frame, track = np.divmod(np.arange(tracks * frames), tracks)
    quads = np.array(rect()) + track[:, None] * 200
    texts = [f"w{number}" for number in track]
    truth = TextTable.of(quads, frame, track=track, text=texts, name=name)
    return truth, truth.with_text(["wrong"] * len(frame))


def test_a_video_with_nothing_to_score_is_not_ranked_worst(page, tmp_path):
    truths, results = scenes()
    blank, ghost = (table(frames=[0], name=name, scenario=name) for name in ("blank", "ghost"))
    results += [blank, table((0, 1, rect(), "a"), name="ghost")]
    page.open(write_report([blank, ghost, *truths], results, tmp_path / "r.html").path)
    assert page.texts("#videos tbody th") == ["ghost", "bad", "good", "blank"]
    assert page.texts("#videos tbody tr:first-child td")[1:4] == ["0.0", "0.0", "-"]
    last = page.texts("#videos tbody tr:last-child td")
    assert last[1:] == ["-", "-", "-", "0", "0", "0", "0", "nothing to score"]
    assert "blank0---" in ["".join(row.split()) for row in page.texts("#breakdowns tbody tr")]
    page.find("#videos th[aria-sort] button").click()
    assert page.texts("#videos tbody th") == ["good", "bad", "ghost", "blank"]
    assert "FP is false positives" in page.texts("#videos-count + p")[0]


def test_every_misreading_can_be_found_and_leads_to_its_track(page, tmp_path, monkeypatch):
    pairs = [misread_video("many", 550, 2), misread_video("few", 12, 1)]
    page.open(write_report(*zip(*pairs), tmp_path / "r.html").path)
    assert page.texts("#misreadings-count, #left-out") == ["562 true tracks", ""]
    page.find("#more").click()
    assert page.texts("#more") == ["Show more (400 of 562 are listed)"]
    search = "[data-filters=misreadings]"
    page.type(search, "few")
    assert len(page.texts("#misreadings .true")) == 12 and not page.texts("#more")
    page.type(search, "\b\b\bw333")
    page.find("#misreadings .link").click()
    assert page.texts(".lane.chosen > span") == ["#333 w333"] and page.is_in_view(".lane.chosen")
    assert page.texts("#timeline-count")[0].startswith("550 true tracks, and in italics 0 pred")
    page.type(search, "\b\b\b549")
    page.find("#misreadings .link").click()
    assert "The track that you chose is not among them" in page.texts("#timeline-count")[0]

    monkeypatch.setattr(summary, "_MOST_MISREADINGS", 100)
    page.open(write_report(*zip(*pairs), tmp_path / "r.html").path)
    assert "leaves out 500 more tracks" in page.texts("#left-out")[0]
    page.find("[data-filters=misreadings]").send_keys("few")
    assert len(page.texts("#misreadings .true")) == 12


@pytest.mark.parametrize(
    ("protocol", "true", "predicted", "marked"),
    [
        ("mmvtext", "Exit", "exit", (["E"], ["e"])),
        ("paper", "No. 1, Exit!", "no1 EXLT", (["i"], ["L"])),
        ("paper", "Ｓtraße 八点", "STRASSE 入点", (["八"], ["入"])),
        ("paper", "cafe\u0301 a", "caf\u00e9 b", (["a"], ["b"])),
        ("paper", "!?", "!!", (["?"], ["!"])),
        ("bovtext", "да open", "OVER", (["p", "n"], ["V", "R"])),
        ("rrc", "No. 1", "no.1", ([], ["."])),
        ("paper", "ab", "", (["ab"], [])),
    ],
)
def test_only_differences_that_the_protocol_counts_are_marked(protocol, true, predicted, marked):
    ranges = Misreading("v", 1, true, predicted, 1, 1, 0, None, 0).differences(protocol)
    found = [[text[a:b] for a, b in side] for text, side in zip((true, predicted), ranges)]
    assert tuple(found) == marked


def test_long_names_tooltips_and_going_back(page, tmp_path):
    pairs = [misread_video("a very long name " * 14 + str(number), 40, 1) for number in (1, 2)]
    page.open(write_report(*zip(*pairs), tmp_path / "r.html").path)
    boxes = "[...document.querySelectorAll('.scroll')]"
    assert page.run(f"return {boxes}.every((one) => one.scrollWidth <= one.clientWidth)")
    page.point_at("#lanes i")
    assert page.texts("#tip")
    page.run("document.getElementById('lanes').parentElement.scrollTop = 300")
    page.wait("document.getElementById('tip').hidden")

    page.find("[data-filters=videos]").send_keys("2")
    page.find("#lane-order [value=time]").click()
    page.leave_and_go_back()
    page.wait("document.getElementById('videos-count').textContent")
    typed = page.find("[data-filters=videos]").get_property("value")
    assert len(page.texts("#videos tbody th")) == {"2": 1, "": 2}[typed]
    assert page.find("#lane-order").get_property("value") == ("time" if typed else "loss")


def test_each_video_is_read_and_matched_once(tmp_path, monkeypatch):
    made, scene = [], tally.Scene
    monkeypatch.setattr(tally, "Scene", lambda *sides: made.append(sides[0].name) or scene(*sides))
    write_report(*scenes(), tmp_path / "r.html")
    assert made == ["good", "bad"]

import pytest
from support import save_json

from mmvtext_plugins import InputError
from mmvtext_plugins.formats.layout import find_split

NAMES = {"train": ["Cls1_A_video1", "Cls1_A_video2", "Cls1_A_video3"], "test": ["Cls1_A_video4"]}


@pytest.mark.parametrize(
    ("labels", "pixels", "listed"),
    [
        ("{Split}/Annotation/Cls1_A/{name}.json", "{Split}/Video/Cls1_A/{name}.mp4", False),
        ("{split}/annotation/Cls1_A/{name}.json", "{split}/video/{name}.MP4", False),
        ("{Split}/Annotation/Cls1_A/{name}.json", "{Split}/Frames/Cls1_A/{name}/1.jpg", False),
        ("{split}_annotation/Cls1_A/{name}.json", "Frames/Cls1_A/{name}/1.jpg", False),
        ("Annotation/Cls1_A/{name}.json", "Frames/Cls1_A/{name}/1.jpg", True),
        (
            "annotation/Cls1_A_GtTxtsR4Frames/{name}.json",
            "Cls1_A_Frames/{name}/{name}_000001.jpg",
            True,
        ),
    ],
)
def test_each_layout(tmp_path, labels, pixels, listed):
    for split, names in NAMES.items():
        for name in names:
            for pattern in (labels, pixels):
                save_json(
                    tmp_path / pattern.format(split=split, Split=split.title(), name=name), {}
                )
        if listed:
            lines = "".join(f"Cls1_A\\{name}.json\r\n\r\n" for name in names)
            (tmp_path / f"{split}_list.txt").write_text(lines, encoding="utf-8-sig")
    found = {split: find_split(tmp_path, split) for split in ("train", "val", "test")}
    names = {split: [video.labels.name for video in videos] for split, videos in found.items()}
    assert names == {"train": NAMES["train"][:2], "val": NAMES["train"][2:], "test": NAMES["test"]}
    assert all(v.pixels.stem == v.labels.name for videos in found.values() for v in videos)
    assert found["test"][0].labels.scenario == "Cls1_A"


def test_no_dataset(tmp_path):
    with pytest.raises(InputError, match=f"(?s){tmp_path}.*BOVText.*mmvtext synth"):
        find_split(tmp_path, "train")


def test_a_missing_video(tmp_path):
    save_json(tmp_path / "Test" / "Annotation" / "Cls1_A" / "lost.json", {})
    with pytest.raises(InputError, match=r"lost\.json: found neither its video"):
        find_split(tmp_path, "test")


@pytest.mark.parametrize(
    ("labels", "content", "pixels"),
    [
        ("ch3_test/video_1_2_3_GT.xml", "", "ch3_test/Video_1_2_3.mp4"),
        ("Test/Game/Video_1_2_3_GT.xml", "", "Test/Game/Video_1_2_3.mp4"),
        ("test/annotations/clip.xml", "", "test/images/clip/1.jpg"),
        ("annotations/test/clip.txt", '0 1 1 9 9 0 0 0 0 "a"', "frames/test/clip/clipf0000.jpg"),
        ("test/all.json", '{"701": {"1": {"labels": null}}}', "test/Videos/701_to_800/701.mp4"),
    ],
)
def test_other_benchmarks(tmp_path, labels, content, pixels):
    for name in (labels, pixels):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    (video,) = find_split(tmp_path, "test")
    assert (
        video.pixels in (tmp_path / pixels, (tmp_path / pixels).parent)
        and video.pixels.name != "test"
    )


def test_an_empty_list_is_not_taken_for_every_video(tmp_path):
    save_json(tmp_path / "Annotation" / "Cls1_A" / "a.json", {})
    (tmp_path / "test_list.txt").write_text("\n")
    with pytest.raises(InputError, match=r"test_list\.txt: lists no annotations"):
        find_split(tmp_path, "test")

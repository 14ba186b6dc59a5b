import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import rect, save_json

from mmvtext_plugins import InputError, check, convert, evaluate, extract, read_labels, stats
from mmvtext_plugins.dataset import index
from mmvtext_plugins.formats.layout import find_split


@pytest.fixture
def copy(dataset, tmp_path):
    return shutil.copytree(dataset, tmp_path / "data")


def test_stats(cli, dataset):
    counted, videos = stats(dataset), read_labels(dataset)
    assert (counted.overall["videos"], counted.overall["frames"]) == (10, 120)
    assert counted.overall["boxes"] == sum(map(len, videos))
    assert counted.overall["tracks"] == sum(len(set(video.track)) for video in videos)
    for kind in ("split", "scenario", "category"):
        assert sum(part["boxes"] for part in counted.by[kind].values()) == counted.overall["boxes"]
    assert "By language" in cli("stats", dataset)


def test_check_finds_every_fault_in_one_pass(cli, dataset, copy):
    assert "0 faults" in cli("check", dataset)
    videos, labels = (
        sorted((copy / "Train").rglob(pattern), key=lambda p: p.name)
        for pattern in ("*.mp4", "*.json")
    )
    videos[0].unlink()
    videos[1].write_bytes(b"broken")
    labels[2].write_text("{")
    shutil.copy(next((copy / "Test").rglob("*.mp4")), videos[3])
    boxes = [
        {"points": points, "ID": 1, "transcription": "ok☃"}
        for points in (rect(), [5] * 8, rect(900))
    ]
    save_json(labels[4], {"3": boxes})
    found = {(os.path.basename(fault.file), fault.kind, fault.frames) for fault in check(copy)}
    assert found == {
        (labels[0].name, "missing video", ()),
        (videos[1].name, "undecodable video", ()),
        (labels[2].name, "unreadable labels", ()),
        (labels[3].name, "in both splits", ()),
        (labels[4].name, "frame count", ()),
        *(
            (labels[4].name, kind, (3,))
            for kind in ("repeated id", "bad quad", "unknown character")
        ),
    }


def test_boxes_without_ids_are_no_tracks(tmp_path):
    boxes = [{"points": rect(), "ID": track, "transcription": "###"} for track in (4, "#", "#")]
    assert stats(save_json(tmp_path / "a.json", {"1": boxes})).overall["tracks"] == 1


def test_a_zipped_or_nested_download_keeps_its_splits(dataset, copy):
    archive = shutil.make_archive(copy.parent / "download", "zip", copy)
    expected = evaluate(dataset, dataset / "Test")
    for root in (archive, copy.parent):
        assert stats(root) == stats(dataset) and evaluate(root, dataset / "Test") == expected


def test_an_undecodable_video_costs_only_its_own_part(copy, tmp_path):
    broken = next((copy / "Test").rglob("*.mp4"))
    broken.write_bytes(b"broken")
    for to in ("coco-video", "mmocr-rec"):
        lost = "; ".join(convert(copy, tmp_path / to, to).lost)
        assert f"{broken}: is not a video" in lost and "which split" in lost
    assert len(read_labels(tmp_path / "coco-video")) == 10
    assert len(list((tmp_path / "mmocr-rec" / "lines").glob("*_lines"))) == 9


def test_extracting_again_saves_what_is_missing(copy):
    labels, out = copy / "Test" / "Annotation", copy / "Test" / "Frames"
    extract(labels, out, keyframes=True)
    next(out.rglob("1.jpg")).unlink()
    assert list(extract(labels).values()) == [12, 12] and check(labels) == []
    video = next((copy / "Test").rglob("*.mp4"))
    video.write_bytes(b"broken")
    assert [fault.file for fault in check(labels)] == [str(video)]


def test_two_splits_never_share_a_folder_of_frames(copy):
    shutil.copytree(copy / "Test", copy / "Train", dirs_exist_ok=True)
    with pytest.raises(InputError, match="in both splits"):
        extract(copy)


def test_extract(copy, tmp_path):
    broken = next((copy / "Test").rglob("*.mp4"))
    broken.write_bytes(b"broken")
    outcomes = extract(copy)
    assert "not a video" in outcomes.pop(broken.stem) and set(outcomes.values()) == {12}
    assert all(video.pixels.parent.parent == copy / "Frames" for video in find_split(copy, "train"))
    assert broken in [video.pixels for video in find_split(copy, "test")]


@pytest.fixture
def indexing(monkeypatch, tmp_path):
    """Counts the videos that are read from their files."""
    monkeypatch.setenv("MMVTEXT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(index, "_MIN_BYTES_TO_CACHE", 0)
    reads = []
    monkeypatch.setattr(
        index, "map_videos", lambda work, jobs, label: reads.extend(jobs) or map(work, jobs)
    )
    return reads


def summary(root):
    return [
        (t.name, t.quad.tobytes(), list(t.text), t.keyframe.tolist(), t.labelled_frames.tolist())
        for t, _ in index.read_split(find_split(root, "test"))
    ]


def test_the_index_is_used_until_a_file_changes(copy, tmp_path, indexing):
    before = sorted(copy.rglob("*"))
    assert (
        summary(copy) == summary(copy) and len(indexing) == 2 and sorted(copy.rglob("*")) == before
    )
    file = next((copy / "Test").rglob("*.json"))
    file.write_text(json.dumps({"1": [{"points": rect(), "transcription": "new"}]}))
    assert ["new"] in [video[2] for video in summary(copy)]


def test_a_damaged_or_unwritable_index_costs_only_time(copy, tmp_path, indexing, monkeypatch):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(summary, [copy] * 3)
    (file,) = (tmp_path / "cache" / "index").iterdir()
    file.write_bytes(file.read_bytes()[:-500])
    others.append(summary(copy))
    monkeypatch.setenv("MMVTEXT_CACHE", str(file / "under a file"))
    assert [*others, summary(copy)] == [first] * 4


def pixels_of(root):
    return [video.pixels for video in find_split(root, "test")]


def swap_in_another_video(root):
    video = min((root / "Test").rglob("*.mp4"))
    shutil.copy(min((root / "Train").rglob("*.mp4")), video)
    return video, root / "Test/Frames" / video.parent.name / video.stem


@pytest.mark.parametrize("flat", [False, True])
def test_the_frames_of_a_replaced_video_are_not_used(copy, flat):
    labels = copy / "Test/Annotation"
    extract(labels)
    video, frames = swap_in_another_video(copy)
    if flat:
        video = video.rename(copy / "Test/Video" / video.name)
    old = (frames / "1.jpg").read_bytes()
    assert video in pixels_of(copy) and sum(path.is_dir() for path in pixels_of(copy)) == 1
    assert [(fault.file, fault.kind) for fault in check(labels)] == [(str(frames), "stale frames")]
    assert list(extract(labels).values()) == [12, 12] and (frames / "1.jpg").read_bytes() != old
    assert frames in pixels_of(copy) and check(labels) == []


def test_a_retouched_frame_outlives_its_video_until_forced(copy):
    labels = copy / "Test/Annotation"
    extract(labels)
    _, frames = swap_in_another_video(copy)
    (frames / "7.jpg").write_bytes(b"retouched")
    with pytest.raises(InputError, match=r"7\.jpg.*--force"):
        extract(labels)
    assert len(list(frames.iterdir())) == 12
    extract(labels, force=True)
    assert check(labels) == []


def test_frames_with_no_record_are_compared_with_their_video(copy):
    labels = copy / "Test/Annotation"
    extract(labels)
    for records in list(copy.glob("Test/Frames/*/.mmvtext")):
        shutil.rmtree(records)
    assert check(labels) == [] and all(path.is_dir() for path in pixels_of(copy))
    _, frames = swap_in_another_video(copy)
    assert [fault.file for fault in check(labels)] == [str(frames)]
    with pytest.raises(InputError, match="--force"):
        extract(labels)
    extract(labels, force=True)
    assert check(labels) == []


def test_a_copied_dataset_keeps_its_frames(copy, tmp_path):
    extract(copy / "Test/Annotation")
    again = shutil.copytree(copy, tmp_path / "again", copy_function=shutil.copy)
    assert all(path.is_dir() for path in pixels_of(again))


def test_keyframes_and_previews_hide_neither_video_nor_frames(copy):
    videos = pixels_of(copy)
    extract(copy / "Test/Annotation", copy / "Test/Few", keyframes=True)
    videos[0].with_suffix(".gif").touch()
    assert pixels_of(copy) == videos and check(copy / "Test/Annotation") == []
    extract(copy / "Test/Annotation")
    assert {path.parents[1].name for path in pixels_of(copy)} == {"Frames"}

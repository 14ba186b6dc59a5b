"""Mutated files give a result or a clear error, and nothing else."""

import json
import os
import random
import time
from contextlib import suppress

import pytest
from support import random_scene, rect

from mmvtext_plugins import InputError, TextTracker, convert, evaluate, read_labels, write_result
from mmvtext_plugins.tracking.run import track_video

pytestmark = pytest.mark.slow

SECONDS = float(os.environ.get("MMVTEXT_FUZZ_SECONDS", 120))
PIECES = [
    *'[]{}<>/",:;&#.-e \n',
    *'null true -1 0 1e999 NaN nan \\ud800 中 \0 "" [] {}'.split(),
    "9" * 30,
]
BOX = {"box2d": {"x1": 0, "x2": 9, "y1": 0, "y2": 9}, "id": 1, "ocr": "a"}
WRITTEN = {
    "roadtext": ("a.json", json.dumps({"7": {"1": {"labels": [BOX]}, "2": {"labels": None}}})),
    "scalabel": ("a.json", json.dumps([{"videoName": "7", "index": 0, "labels": [BOX]}])),
    "yvt": ("a.txt", '0 1 1 9 9 0 0 0 0 "a"\n0 1 1 9 9 3 0 0 1 "a"\n'),
    "mmocr": (
        "1.json",
        json.dumps({"rec_texts": ["a"], "rec_scores": [1], "det_polygons": [[*rect(), 0, 5]]}),
    ),
}


@pytest.mark.parametrize("kind", ["bovtext", "mmvtext", "icdar", "cvat", "coco-video", *WRITTEN])
def test_mutations(tmp_path, kind):
    truth = random_scene(1, frames=3, tracks=3)[0]
    if kind in WRITTEN:
        file, original = tmp_path / WRITTEN[kind][0], WRITTEN[kind][1]
    else:
        write_result(truth.replace(quad=truth.quad.round()), tmp_path / "a.json")
        (file,) = convert(tmp_path / "a.json", tmp_path / "out", kind).files
        original = file.read_text()
    rng, stop, read = random.Random(0), time.monotonic() + SECONDS, 0
    while time.monotonic() < stop:
        text = original
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = (
                text[:at]
                + rng.choice([*PIECES, "", text[at // 2 : at]])
                + text[at + rng.choice([0, 1, 1, 2, 9]) :]
            )
        file.write_text(text)
        with suppress(InputError):
            for video in read_labels(file):
                read += 1
                assert (
                    0
                    <= evaluate(truth, video, rng.choice(["paper", "rrc"]), hota=True).overall[
                        "IDF1"
                    ]
                    <= 1
                )
                track_video(TextTracker(), video.only_frames(video.labelled_frames[:20]))
    assert read

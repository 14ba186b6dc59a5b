"""PP-OCR on real text: its settings, `finetune`, training under `mim`, and what tuning forgets.

DATA holds photos/ic15, photos/mtwi, filmed and clips. MMVTEXT_MODELS chooses the
pretrained pair.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import random
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from measure import MMVTEXT, measure, print_row

from mmvtext_plugins import TextTable, evaluate, load_models, read_labels, spot, synthesize
from mmvtext_plugins.ocr import ppocr_detection
from mmvtext_plugins.ocr.maps import DBDecoder
from mmvtext_plugins.ocr.models import Models
from mmvtext_plugins.ocr.runtimes import import_onnxruntime
from mmvtext_plugins.video.reader import read_image

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
MIM = Path(sys.executable).with_name("mim")
HELD_OUT = {"ic15": 80, "mtwi": 36}


def divide(data: Path, work: Path) -> None:
    """Copy the photographs into ``train`` and ``held_out``, which gets all that were filmed."""
    for name, count in HELD_OUT.items():
        videos = (data / "filmed" / "Video" / f"Cls1_{name}").iterdir()
        filmed = {video.stem.rpartition("video")[2] for video in videos}
        numbers = sorted(photo.stem[len("img_") :] for photo in data.glob(f"photos/{name}/*.jpg"))
        others = [number for number in numbers if number not in filmed]
        random.Random(0).shuffle(others)
        held = filmed | set(others[: count - len(filmed)])
        for number in numbers:
            folder = work / ("held_out" if number in held else "train") / name
            folder.mkdir(parents=True, exist_ok=True)
            for file in data.glob(f"photos/{name}/img_{number}.*"):
                shutil.copyfile(file, folder / file.name)


def photo_scores(folder: Path, results: list[TextTable]) -> list[str]:
    scores = evaluate(folder, results, frame_level=True).overall
    return [f"{scores[key]:.3f}" for key in ("DET_F", "TID_F1")]


def spotted(folder: Path, models: Models, words: bool = False) -> list[TextTable]:
    return [spot(photo, models, words=words).table() for photo in sorted(folder.glob("*.jpg"))]


def as_a_frame(photo: Path, models: Models) -> TextTable:
    """A photograph's text, from a look as close as that at a video's frame."""
    image = read_image(photo)
    quads = models.detect(image, None).quads
    readings = models.read(image, quads)
    table = TextTable.of(quads, text=[one.text for one in readings], name=photo.stem)
    return table[np.array([one.confidence for one in readings]) >= 0.6]


def settings(data: Path, work: Path) -> None:
    """Each normalisation with each set of thresholds, on photographs and on subtitles."""
    normalisations = {
        "0.5 (ours)": {"MEAN": ppocr_detection.MEAN, "STD": ppocr_detection.STD},
        "ImageNet's (the makers')": {
            "MEAN": (123.675, 116.28, 103.53),
            "STD": (58.395, 57.12, 57.375),
        },
    }
    decoders = {
        "ours": ppocr_detection.DEFAULT_DECODER,
        "the makers'": DBDecoder(0.2, 0.45, 2, 1.4),
    }
    print_row("Normalisation", "Thresholds", *HELD_OUT, "clips' cues")
    for (normalisation, constants), (thresholds, decoder) in itertools.product(
        normalisations.items(), decoders.items()
    ):
        with mock.patch.multiple(ppocr_detection, DEFAULT_DECODER=decoder, **constants):
            models, cells = load_models(), []
            for folder in (work / "held_out" / name for name in HELD_OUT):
                results = [as_a_frame(photo, models) for photo in sorted(folder.glob("*.jpg"))]
                cells.append(photo_scores(folder, results)[1])
            cells.append(sum(len(spot(clip, models).cues) for clip in data.glob("clips/*.mp4")))
        print_row(normalisation, thresholds, *cells)


def rapidocr_results(folder: Path) -> list[TextTable]:
    import_onnxruntime()  # with its telemetry off
    from rapidocr import RapidOCR

    engine, tables = RapidOCR(params={"Global.log_level": "critical"}), []
    for photo in sorted(folder.glob("*.jpg")):
        found = engine(str(photo))
        rows = {"quad": found.boxes, "text": found.txts} if getattr(found, "txts", None) else {}
        tables.append(TextTable.of(name=photo.stem, labelled_frames=[0], **rows))
    return tables


def finetune(data: Path, work: Path) -> None:
    """Twelve minutes on the English training photographs, then the held-out ones."""
    tuned, folders = work / "tuned", [work / "held_out" / name for name in HELD_OUT]
    done = measure(MMVTEXT, "finetune", work / "train" / "ic15", "--out", tuned, "--minutes", 12)
    print(f"{done.output}It took {done.seconds:.0f} s and {done.peak_megabytes:.0f} MB.\n")
    print_row("", *(f"{name} {key}" for name in HELD_OUT for key in ("F", "text")))
    for name, read in (
        ("RapidOCR", rapidocr_results),
        ("pretrained", lambda folder: spotted(folder, load_models())),
        ("pretrained, --words", lambda folder: spotted(folder, load_models(), True)),
        ("tuned", lambda folder: spotted(folder, load_models(tuned))),
        ("tuned, --words", lambda folder: spotted(folder, load_models(tuned), True)),
    ):
        print_row(name, *(cell for f in folders for cell in photo_scores(f, read(f))))


def mim(command: str, config: str, dataset: Path, folder: Path, *options: object) -> float:
    os.environ["MMVTEXT_DATA"] = str(dataset)
    return measure(MIM, command, "mmocr", CONFIGS / config, "--work-dir", folder, *options).seconds


def training(data: Path, work: Path) -> None:
    """The detector trained on filmed and still photographs together, tested on `filmed`."""
    for name in HELD_OUT:  # as many of each language
        for photo in sorted((work / "train" / name).glob("*.jpg"))[:50]:
            (work / "to_film" / name).mkdir(parents=True, exist_ok=True)
            for file in (photo, photo.with_suffix(".txt")):
                shutil.copyfile(file, work / "to_film" / name / file.name)
    videos = synthesize(work / "videos", 100, 12, photos=work / "to_film")
    mix = f"train_dataloader.dataset.photos.data_root={work / 'train'}"
    trained = work / "detector"
    seconds = mim("train", "ppocr_det_mmvtext.py", videos, trained, "--cfg-options", mix)
    print(f"Training took {seconds:.0f} s.\n")
    keys = "DET_F", "IDF1", "TID_F1"
    print_row("", "Seconds", *(f"{name} {key}" for name in HELD_OUT for key in keys))
    for name, checkpoint in (("trained", trained), ("pretrained", "pretrained")):
        folder = work / f"test_{name}"
        seconds = mim("test", "ppocr_mmvtext.py", data / "filmed", folder, "-C", checkpoint)
        saved = json.loads(max(folder.glob("*/scores.json")).read_text())["breakdown"]["scenario"]
        cells = (f"{saved[f'Cls1_{part}'][key]:.3f}" for part in HELD_OUT for key in keys)
        print_row(name, f"{seconds:.0f}", *cells)


def engine(data: Path, work: Path) -> None:
    """The `mim` spotter with and without the engine, on every second video of `filmed`."""
    stages = "overall", "loading", "detection", "recognition", "tracking"
    keys = "DET_F", "IDF1", "TID_F1"
    print_row("Videos", "model.engine", *keys, "CPU seconds", *(f"FPS {stage}" for stage in stages))
    for name, setting in itertools.product(HELD_OUT, (None, "every_frame", "scheduled")):
        subset, folder = work / f"filmed_{name}", work / f"engine_{name}_{setting}"
        for kind in ("Annotation", "Video"):
            (subset / kind).mkdir(parents=True, exist_ok=True)
            for file in sorted((data / "filmed" / kind / f"Cls1_{name}").iterdir())[::2]:
                shutil.copyfile(file, subset / kind / file.name)
        options = "--cfg-options", f"model.engine={setting}", f"model.words={name == 'ic15'}"
        before = sum(os.times()[2:4])
        mim("test", "ppocr_mmvtext.py", subset, folder, "-C", "pretrained", *options)
        scores = json.loads(max(folder.glob("*/[0-9]*.json")).read_text())
        cells = [f"{scores[f'paper/{key}']:.3f}" for key in keys]
        cells.append(f"{sum(os.times()[2:4]) - before:.0f}")
        print_row(name, setting, *cells, *(f"{scores[f'FPS/{stage}']:.1f}" for stage in stages))


def forgetting(data: Path, work: Path) -> None:
    """The recogniser trained on a few English lines for long, with and without rehearsal."""
    few = work / "few"
    few.mkdir(exist_ok=True)
    tables = [
        t for t in read_labels(work / "train" / "ic15") if sum(w != "###" for w in t.text) == 4
    ]
    for table in tables[:4]:
        for file in (work / "train" / "ic15").glob(f"{table.name}.*"):
            shutil.copyfile(file, few / file.name)
    long = "--cfg-options", "train_cfg.max_epochs=200", "train_cfg.val_interval=200"
    long += "default_hooks.checkpoint.interval=200", "train_dataloader.num_workers=0"
    runs = {"pretrained": "pretrained", "rehearsing": work / "rehearsing", "not": work / "not"}
    mim("train", "ppocr_rec_mmvtext.py", few, runs["rehearsing"], *long)
    mim("train", "ppocr_rec_mmvtext.py", few, runs["not"], *long, "model.rehearsed_lines=0")
    print_row("Line accuracy", "Chinese", "English and digits")
    for name, checkpoint in runs.items():
        folder = work / f"lines_{name}"
        mim("test", "ppocr_rec_mmvtext.py", work / "held_out", folder, "-C", checkpoint)
        scores = json.loads(max(folder.glob("*/*.json")).read_text())
        print_row(name, *(f"{scores[f'paper/REC_ACC_{part}']:.3f}" for part in ("CH", "AN")))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (settings, finetune, training, engine, forgetting)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("DATA", type=Path)
    parser.add_argument("WORK", type=Path, help="a folder for copies, models and logs")
    parser.add_argument("PART", nargs="+", choices=list(parts))
    arguments = parser.parse_args()
    divide(arguments.DATA, arguments.WORK)
    for part in arguments.PART:
        parts[part](arguments.DATA.absolute(), arguments.WORK.absolute())

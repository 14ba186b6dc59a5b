"""`mmvtext spot` on real footage, beside RapidOCR with the same models. Whole processes are timed.

DATA holds filmed, subtitled and cases. The part `tuned` needs WORK/tuned, which
`pretrained.py DATA WORK finetune` writes. $VIDEOS, such as `zh_*`, narrows the part `speed`.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import av
from measure import MMVTEXT, Run, measure, print_row
from other_lettering import synthesize_otherwise

from mmvtext_plugins import evaluate, read_labels, synthesize
from mmvtext_plugins.formats.subtitle_reader import read_subtitles

MODELS = Path(find_spec("rapidocr").origin).with_name("models")  # type: ignore[union-attr, arg-type]
PEER = sys.executable, Path(__file__).with_name("rapidocr_peer.py")
# Each part of `filmed`, with the options that match its labels.
FILMED = {"ic15": ["--words"], "mtwi": []}
OTHER_SCRIPTS = "arabic", "korean", "russian", "vietnamese"
ANIMATED = "fade", "karaoke", "slide_in", "pop_in", "typewriter", "words_added", "word_highlight"
SHORTEST_TIMED = 15


def spot(out: Path, *arguments: object, models: Path = MODELS) -> Run:
    """Run the command afresh, since it would skip videos that it has finished."""
    shutil.rmtree(out, ignore_errors=True)
    return measure(MMVTEXT, "spot", *arguments, "--out", out, "--models", models)


def duration(video: Path) -> float:
    with av.open(str(video)) as container:
        return container.duration / av.time_base


def repeated(video: Path, times: int, target: Path) -> Path:
    with av.open(str(target), "w") as output:
        for turn in range(times):
            with av.open(str(video)) as source:
                stream = source.streams.video[0]
                copy = output.streams[0] if turn else output.add_stream_from_template(stream)
                for packet in source.demux(stream):
                    if packet.size:
                        packet.pts, packet.dts = (
                            stamp + turn * stream.duration for stamp in (packet.pts, packet.dts)
                        )
                        packet.stream = copy
                        output.mux(packet)
    return target


def score_filmed(data: Path, name: str, out: Path, seconds: float, label: str) -> None:
    scores = evaluate(data / "filmed" / "Annotation" / f"Cls1_{name}", out, explain=True).overall
    shown = (f"{key} {value:.3f}" for key, value in scores.items() if key[:4] in ("TID_", "LOST"))
    print_row(name, label, f"{seconds:.0f} s", *shown)


def filmed(data: Path, work: Path, *options: str, models: Path = MODELS) -> None:
    """TID_F1 on the filmed photographs, and what the rest is lost to."""
    for name, own in FILMED.items():
        videos, out = data / "filmed" / "Video" / f"Cls1_{name}", work / "filmed" / name
        run = spot(out, videos, *own, *options, models=models)
        score_filmed(data, name, out, run.seconds, " ".join([models.name, *own, *options]))


def tuned(data: Path, work: Path) -> None:
    filmed(data, work, models=work / "tuned")


def every_frame(data: Path, work: Path) -> None:
    filmed(data, work, "--every-frame")


def filmed_peer(data: Path, work: Path) -> None:
    """The peer on every frame of the Chinese videos, whose labels are lines as its boxes are."""
    out, seconds = work / "filmed_peer", 0.0
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    for video in sorted((data / "filmed" / "Video" / "Cls1_mtwi").iterdir()):
        result = out / f"{video.stem}.json"
        seconds += measure(*PEER, video, result, "--rate", "inf", "--openvino").seconds
    score_filmed(data, "mtwi", out, seconds, "RapidOCR on every frame")


def drawn(data: Path, work: Path) -> None:
    """TID_F1 on synthetic video, in the synthesiser's own lettering and in other lettering."""
    scenarios = ["drama", "street", "news", "vlog", "handheld"]
    for name, make in (("own", synthesize), ("other", synthesize_otherwise)):
        root, out = work / f"drawn_{name}", work / f"drawn_{name}_text"
        if not root.exists():
            make(root, 10, 125, 2027, size=(960, 540), scenarios=scenarios)
        spot(out, *sorted(root.rglob("*.mp4")), "--workers", 2)
        truth = [read_labels(file)[0] for file in sorted(root.glob("*/Annotation/*/*.json"))]
        print_row(f"{name} lettering", f"{evaluate(truth, out).overall['TID_F1']:.3f}")


def pooled(truths: list[Path], results: Path, key: str) -> str:
    """A score over several files of subtitles."""
    folder = results / "truth"
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("true", "found"):
        (folder / part).mkdir(parents=True)
    for truth in truths:
        shutil.copyfile(truth, folder / "true" / truth.name)
        shutil.copy(results / f"{truth.stem}.srt", folder / "found")
    return f"{evaluate(folder / 'true', folder / 'found').overall[key]:.3f}"


def decoding_time(video: Path) -> float:
    start = time.perf_counter()
    with av.open(str(video)) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass
    return time.perf_counter() - start


def subtitled(data: Path, work: Path) -> None:
    """Accuracy on real subtitles."""
    timed, chinese = (sorted(data.glob(f"subtitled/{name}")) for name in ("*.srt", "zh_*.txt"))
    print_row("", "Cue F1", "Start error", "End error", "Character F1 on Chinese")
    for options in ([], ["--subtitles"]):
        out = work / "subtitled"
        spot(out, data / "subtitled", "--workers", 2, *options)
        on_timed = (pooled(timed, out, key) for key in ("CUE_F1", "START_ERROR", "END_ERROR"))
        print_row(" ".join(["spot", *options]), *on_timed, pooled(chinese, out, "CHAR_F1"))


@mock.patch.dict(os.environ, ONEDNN_MAX_CPU_ISA="AVX512_CORE_VNNI")
def speed(data: Path, work: Path) -> None:
    """Seconds on real subtitles, without bf16. The peer reads two frames a second."""
    videos = sorted(data.glob(f"subtitled/{os.environ.get('VIDEOS', '*')}.mp4"))
    spot(work / "first", data / "subtitled" / "boxed.mp4")  # it makes the 8-bit detector, once
    peers = "RapidOCR", "RapidOCR on OpenVINO"
    print_row("Video", "Length", "Decoding", "spot", "--subtitles", *peers, "MB of spot")
    for video in (video for video in videos if duration(video) > SHORTEST_TIMED):
        runs = [spot(work / "speed", video), spot(work / "speed", video, "--subtitles")]
        if video.stem != "screen_recording":  # on which the peer takes many minutes
            result = work / f"peer_{video.stem}.json"
            runs += [measure(*PEER, video, result), measure(*PEER, video, result, "--openvino")]
        seconds = duration(video), decoding_time(video), *(run.seconds for run in runs)
        cells = (f"{value:.1f}" for value in seconds)
        print_row(video.stem, *cells, f"{runs[0].peak_megabytes:.0f}")


def is_exact(video: Path, result: Path) -> bool:
    """Whether every cue has its text, marks and spaces, and its times to a frame."""
    with av.open(str(video)) as container:
        frame = 1 / float(container.streams.video[0].guessed_rate or 25)
    tolerance = 0.251 if video.stem.startswith(ANIMATED) else 1.01 * frame
    true, found = read_subtitles(video.with_suffix(".srt")), read_subtitles(result)
    return len(true) == len(found) and all(
        any(
            one.text.replace("\u3000", " ") == other.text.replace("\u3000", " ")
            and max(abs(one.start - other.start), abs(one.end - other.end)) <= tolerance
            for other in found
        )
        for one in true
    )


def cases(data: Path, work: Path) -> None:
    """How many clips of hard subtitles are exact, in scripts that the default model has."""
    videos = [one for one in sorted(data.glob("cases/*.mp4")) if one.stem not in OTHER_SCRIPTS]
    for options in ([], ["--subtitles"]):
        out = work / "cases"
        shutil.rmtree(out, ignore_errors=True)
        command = MMVTEXT, "spot", *videos, "--out", out, "--models", MODELS, "--workers", "2"
        subprocess.run([*command, *options], stdout=subprocess.DEVNULL, check=False)
        wrong = [one.stem for one in videos if not is_exact(one, out / f"{one.stem}.srt")]
        print_row(*options, f"{len(videos) - len(wrong)} of {len(videos)}", ", ".join(wrong))


def long(data: Path, work: Path) -> None:
    """Time and memory on a real video, and on ten times its length."""
    for times in (1, 10):
        video = repeated(data / "subtitled" / "zh_clip.mp4", times, work / "long.mp4")
        run = spot(work / "long", video)
        print_row(
            f"{duration(video):.0f} s", f"{run.seconds:.1f} s", f"{run.peak_megabytes:.0f} MB"
        )


if __name__ == "__main__":
    steps = filmed, tuned, every_frame, filmed_peer, drawn, subtitled, cases, speed, long
    parts = {part.__name__: part for part in steps}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("DATA", type=Path)
    parser.add_argument("WORK", type=Path, help="a folder for the results")
    parser.add_argument("PART", nargs="+", choices=list(parts))
    arguments = parser.parse_args()
    arguments.WORK.mkdir(parents=True, exist_ok=True)
    for part in arguments.PART:
        parts[part](arguments.DATA.absolute(), arguments.WORK.absolute())

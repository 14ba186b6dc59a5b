"""`mmvtext spot` beside RapidOCR on every frame, whole process.

Usage: spotting.py [--seconds 10 60] [--seed N] [--long MINUTES] [REAL_VIDEO...]
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import av
from measure import MMVTEXT, measure, print_row

from mmvtext_plugins import evaluate, read_labels, synthesize

MODELS = Path(find_spec("rapidocr").origin).with_name("models")  # type: ignore[union-attr, arg-type]


def side_by_side(name: str, video: Path, truth: Path | None, out: Path) -> None:
    ours = measure(MMVTEXT, "spot", video, "--out", out, "--models", MODELS)
    peer = measure(
        sys.executable, Path(__file__).with_name("rapidocr_peer.py"), video, out / "peer.json"
    )
    results = out / f"{video.stem}.json", out / "peer.json"
    frames = len(read_labels(results[0])[0].labelled_frames)
    scores = [
        f"{evaluate(truth, result).overall['TID_F1']:.3f}" if truth else "-" for result in results
    ]
    print_row(
        name,
        frames,
        f"{frames / ours.seconds:.0f}",
        f"{frames / peer.seconds:.1f}",
        f"{peer.seconds / ours.seconds:.1f}",
        *scores,
    )


def repeated(video: Path, times: int, target: Path) -> Path:
    with av.open(str(target), "w") as output:
        for turn in range(times):
            with av.open(str(video)) as source:
                stream = source.streams.video[0]
                copy = output.streams[0] if turn else output.add_stream_from_template(stream)
                for packet in source.demux(stream):
                    if packet.size:
                        packet.pts, packet.dts = (
                            time + turn * stream.duration for time in (packet.pts, packet.dts)
                        )
                        packet.stream = copy
                        output.mux(packet)
    return target


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("real", nargs="*", type=Path)
    parser.add_argument("--seconds", nargs="*", type=int, default=[10, 60])
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument(
        "--long", nargs="*", type=int, default=[], help="minutes, to compare memory"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def made(
            scenario: str, seconds: int, size: tuple[int, int] = (1280, 720)
        ) -> tuple[Path, Path]:
            root = synthesize(
                folder / f"{scenario}{seconds}_{size[1]}",
                1,
                25 * seconds,
                arguments.seed + seconds,
                size=size,
                scenarios=[scenario],
            )
            return next(root.rglob("*.mp4")), next(root.rglob("*.json"))

        # The first run on a machine times the runtimes and compiles the models, once.
        measure(MMVTEXT, "spot", made("drama", 1)[0], "--out", folder / "first", "--models", MODELS)
        print_row(
            "video", "frames", "ours, frames a second", "peer", "ratio", "our TID_F1", "peer's"
        )
        for seconds in arguments.seconds:
            for scenario in ("drama", "street"):
                side_by_side(
                    scenario, *made(scenario, seconds), folder / f"out_{scenario}{seconds}"
                )
        for video in arguments.real:
            side_by_side(video.name, video, None, folder / f"out_{video.stem}")
        for minutes in arguments.long:
            video = repeated(
                made("drama", 60, (320, 180))[0], minutes, folder / f"long{minutes}.mp4"
            )
            run = measure(MMVTEXT, "spot", video, "--out", folder / "long", "--models", MODELS)
            last_cue = (
                (folder / "long" / f"{video.stem}.srt")
                .read_text()
                .split("\n\n")[-2]
                .splitlines()[1]
            )
            print_row(
                f"{minutes} minutes",
                f"{run.seconds:.0f} s",
                f"{run.peak_megabytes:.0f} MB",
                f"last cue {last_cue}",
            )


if __name__ == "__main__":
    main()

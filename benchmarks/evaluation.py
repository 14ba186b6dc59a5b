"""`mmvtext eval` beside TrackEval, whole process. Usage: evaluation.py GT PRED [VIDEOS]

GT and PRED are a few real videos, which are tiled to the size of BOVText's test split.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from pathlib import Path

from inputs import crowd
from measure import MMVTEXT, measure, print_row

from mmvtext_plugins import TextTable, write_result
from mmvtext_plugins.evaluation.evaluate import load, pair_videos


def lay_out(folder: Path, pairs: list[tuple[TextTable, TextTable]], videos: int) -> int:
    for number in range(videos):
        for side, table in zip(("gt", "pred"), pairs[number % len(pairs)]):
            target = folder / side / f"video{number}.json"
            if number < len(pairs):
                write_result(table, target)
            else:
                os.link(target.with_name(f"video{number % len(pairs)}.json"), target)
    return sum(len(pairs[number % len(pairs)][0]) for number in range(videos))


def main(truth: str, result: str, videos: str = "525") -> None:
    real = [(load(true), load(found)) for true, found in pair_videos(truth, result).videos]
    cases = [
        ("real", real, len(real), True),
        ("tiled", real, int(videos), True),
        ("crowded", [crowd(seed, 300) for seed in range(2)], 24, True),
        ("tiled, ten times", real, 10 * int(videos), False),
    ]
    print_row(
        "input",
        "videos",
        "true boxes",
        "ours, s",
        "one process, s",
        "--all, s",
        "MB",
        "peer, s",
        "ratio",
    )
    for name, pairs, count, in_full in cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            boxes = lay_out(folder, pairs, count)
            command = (
                MMVTEXT,
                "eval",
                folder / "gt",
                folder / "pred",
                "--json",
                folder / "scores.json",
            )
            ours = measure(*command)
            if name == "tiled":
                page = folder / "report.html"
                seconds = measure(MMVTEXT, "report", *command[2:4], "--out", page).seconds
                print_row("its report", f"{seconds:.1f} s", f"{page.stat().st_size / 1e6:.1f} MB")
            others = ["-"] * 4
            if in_full:
                peer = measure(
                    sys.executable, Path(__file__).with_name("trackeval_peer.py"), *command[2:4]
                )
                scores = json.loads((folder / "scores.json").read_text())["overall"]
                for key, value in zip(("IDF1", "TID_F1"), peer.output.split()[-2:]):
                    if abs(scores[key] - float(value)) > 1e-4:
                        sys.exit(f"{name}: the peer's {key} is {value}, and ours {scores[key]}")
                times = [measure(*command, *more).seconds for more in (["--workers", 1], ["--all"])]
                others = [
                    f"{value:.1f}" for value in (*times, peer.seconds, peer.seconds / ours.seconds)
                ]
            print_row(
                name,
                count,
                f"{boxes:,}",
                f"{ours.seconds:.2f}",
                *others[:2],
                round(ours.peak_megabytes),
                *others[2:],
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The ``mmvtext spot`` command: its options and what it prints."""

from __future__ import annotations

import argparse
import gc
import os
import re
import signal
import sys
from typing import TYPE_CHECKING

from mmvtext_plugins.cli.options import Commands, add_command, add_ray, positive

if TYPE_CHECKING:
    from mmvtext_plugins.spotting.batch import Outcome
    from mmvtext_plugins.spotting.tracks import Track

_FORMATS = {
    "vtt": "WebVTT",
    "ass": "ASS, with every laid-over line in its place",
    "csv": "one row per track",
    "jsonl": "one line of JSON per track",
}
_CLOCK = re.compile(r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{1,9}(?:[.,]\d*)?|\.\d+)s?", re.ASCII)


def add_commands(commands: Commands) -> None:
    """Add the ``spot`` command to the subcommands in ``commands``."""
    parser = add_command(commands, "spot", _spot, "Find, follow and read all the text in videos.")
    add = parser.add_argument
    add(
        "VIDEO",
        nargs="+",
        help="a video or photograph, a folder of those or of frames, a URL, or - for a pipe",
    )
    add("--out", metavar="DIR", help="gets <stem>.json and <stem>.srt; a stream may do without")
    add(
        "--models",
        metavar="SOURCE",
        help="an ONNX folder or a spotter's config (default: $MMVTEXT_MODELS, else PP-OCR)",
    )
    add("--lang", metavar="CODE", help="read another script, such as ko, ru, ar or vi")
    for kind, meaning in _FORMATS.items():
        add(
            f"--{kind}",
            action="append_const",
            const=kind,
            dest="formats",
            help=f"also write {meaning}",
        )
    add("--split-languages", action="store_true", help="also write <stem>.zh.srt and <stem>.en.srt")
    add("--words", action="store_true", help="a track for each word, in place of each line")
    add("--subtitles", action="store_true", help="look for subtitles alone, which is quicker")
    add("--every-frame", action="store_true", help="detect and read on every frame")
    add(
        "--region",
        type=_region,
        metavar="X0,Y0,X1,Y1",
        help="look only here, in fractions of the picture, such as 0,0.7,1,1",
    )
    add("--from", dest="start", type=_seconds, metavar="T", help="start here: seconds or H:MM:SS")
    add("--to", dest="stop", type=_seconds, metavar="T", help="stop here")
    add(
        "--workers",
        type=positive,
        metavar="N",
        help="videos at a time (default: 1, or all that a cluster has room for)",
    )
    add_ray(parser)


def _seconds(text: str) -> float:
    clock = _CLOCK.fullmatch(text.strip())
    if not clock:
        raise argparse.ArgumentTypeError(f"expected seconds or H:MM:SS, not {text!r}")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _region(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, re.split(r"[\s,，;]+", text.strip("()[] "))))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected four fractions, not {text!r}") from None


def _spot(arguments: argparse.Namespace) -> int:
    # The networks and the decoder use every core. More threads for tiny arrays would only spin.
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")
    from mmvtext_plugins.api import LANGUAGE_KINDS, Options, iter_spot_files
    from mmvtext_plugins.spotting.inputs import find_videos
    from mmvtext_plugins.video.sources import is_live

    gc.freeze()  # or each collection, and the exit, would walk through all the imported modules
    files = [video for video in arguments.VIDEO if not is_live(video)]
    has_streams = len(files) < len(arguments.VIDEO)
    if has_streams:  # a service manager stops the process with SIGTERM; treat that as Ctrl-C
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if others := find_videos(files).passed_over:
        print(
            f"mmvtext: passing over {len(others):,} files that are not named as videos, such as "
            f"{others[0]}. To read one, name it",
            file=sys.stderr,
        )
    names = "every_frame", "words", "subtitles", "region", "start", "stop"
    failed = False
    for outcome in iter_spot_files(
        arguments.VIDEO,
        arguments.out,
        arguments.models,
        arguments.lang,
        [*(arguments.formats or ()), *LANGUAGE_KINDS * arguments.split_languages],
        Options(**{name: getattr(arguments, name) for name in names}),
        arguments.workers,
        arguments.ray,
        _print_track,
    ):
        # With a stream, standard output is for its JSON lines alone.
        print(_summary(outcome), end="", file=sys.stderr if has_streams else sys.stdout, flush=True)
        if outcome.note:
            print(f"mmvtext: {outcome.note}", file=sys.stderr)
        if outcome.error:
            failed = True
            print(f"mmvtext: error: {outcome.error}", file=sys.stderr)
    return int(failed)


def _print_track(track: Track) -> None:
    from mmvtext_plugins.spotting.writers import json_line

    sys.stdout.buffer.write(json_line(track).encode())  # UTF-8, whatever the terminal's encoding
    sys.stdout.buffer.flush()


def _summary(outcome: Outcome) -> str:
    from mmvtext_plugins.formats.subtitles import clock

    if not outcome.files:
        return ""
    found = "done before" if outcome.skipped else f"{outcome.tracks} tracks, {outcome.cues} cues"
    found += " until it was interrupted" * outcome.interrupted
    lines = [f"{outcome.video}: {found} -> {', '.join(map(str, outcome.files))}"]
    for cue in outcome.doubtful:
        text = "".join(filter(str.isprintable, cue.text.replace("\n", " / ")))
        lines.append(f"  check {clock(cue.start)}  {text}")
    return "\n".join(lines) + "\n"

"""Commands that make and change datasets."""

from __future__ import annotations

import argparse
import re
import sys
from typing import Any

from mmvtext_plugins.cli.options import Commands, add_command, add_encoding, add_workers, positive
from mmvtext_plugins.synth.scenarios import DEFAULT_SCENARIOS, SCENARIOS


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands, "synth", _synthesize, "Make a labelled dataset of synthetic video."
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--videos", type=positive, default=20, metavar="N", help="a fifth are for testing"
    )
    parser.add_argument("--frames", type=positive, default=100, metavar="N", help="in each video")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--size", type=_size, default=(640, 360), metavar="WxH")
    parser.add_argument(
        "--scenarios", nargs="+", choices=list(SCENARIOS), default=DEFAULT_SCENARIOS
    )
    parser.add_argument(
        "--labels",
        choices=["exact", "paper"],
        default="exact",
        help="paper: interpolated from every seventh frame, with the exact truth in Exact/",
    )
    add_workers(parser)

    convert = add_command(
        commands, "convert", _convert, "Write labels or results in another format."
    )
    interpolate = add_command(
        commands, "interpolate", _interpolate, "Label every frame from keyframes."
    )
    for parser in (convert, interpolate):
        parser.add_argument("SRC", help="a file, folder or zip")
        parser.add_argument("DST", help="a folder")
    formats = "mmvtext bovtext icdar dstext cvat coco-video mot mmocr-det mmocr-rec".split()
    convert.add_argument("--to", required=True, type=str.lower, choices=formats)
    convert.add_argument("--keyframes", action="store_true", help="for cvat: only the keyframes")

    stats = add_command(commands, "stats", _stats, "Count a dataset's videos, frames and text.")
    check = add_command(commands, "check", _check, "List every fault of a dataset.")
    extract = add_command(commands, "extract", _extract, "Save a dataset's frames as JPEG files.")
    for parser in (stats, check, extract):
        parser.add_argument("DATASET", help="its root folder")
    check.add_argument(
        "--dictionary", default="chinese_english", help="a file of one character a line"
    )
    extract.add_argument("--out", metavar="DIR", help="default: the dataset's Frames")
    extract.add_argument("--keyframes", action="store_true", help="only the keyframes")
    for parser in (convert, interpolate, stats, check, extract):
        add_encoding(parser)
        add_workers(parser)


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[xX×](\d+)", text)
    if match is None:
        raise argparse.ArgumentTypeError(f"expected a size such as 1280x720, not {text!r}")
    return int(match[1]), int(match[2])


def _synthesize(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.synth.dataset import synthesize

    root = synthesize(
        arguments.out,
        arguments.videos,
        arguments.frames,
        arguments.seed,
        size=arguments.size,
        scenarios=arguments.scenarios,
        labels=arguments.labels,
        workers=arguments.workers,
    )
    print(f"{root}: {arguments.videos} videos of {arguments.frames} frames")


def _report(converted: Any) -> None:
    print(f"wrote {len(converted.files):,} files, such as {converted.files[0]}")
    if converted.lost:
        print(f"these files do not hold: {'; '.join(converted.lost)}")


def _convert(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.dataset.convert import convert

    _report(
        convert(
            arguments.SRC,
            arguments.DST,
            arguments.to,
            keyframes=arguments.keyframes,
            **_shared(arguments),
        )
    )


def _interpolate(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.dataset.convert import interpolate

    _report(interpolate(arguments.SRC, arguments.DST, **_shared(arguments)))


def _stats(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.dataset.stats import stats

    print(stats(arguments.DATASET, **_shared(arguments)))


def _check(arguments: argparse.Namespace) -> int:
    from mmvtext_plugins.dataset.check import check

    faults = check(arguments.DATASET, dictionary=arguments.dictionary, **_shared(arguments))
    print(*faults, f"{len(faults)} faults", sep="\n")
    return int(bool(faults))


def _extract(arguments: argparse.Namespace) -> int:
    from mmvtext_plugins.dataset.pixels import extract

    outcomes = extract(
        arguments.DATASET, arguments.out, keyframes=arguments.keyframes, **_shared(arguments)
    ).values()
    counts = [outcome for outcome in outcomes if isinstance(outcome, int)]
    print(f"{sum(counts):,} frames of {len(counts):,} videos")
    for outcome in outcomes:
        if isinstance(outcome, str):
            print(f"mmvtext: error: {outcome}", file=sys.stderr)
    return int(len(counts) < len(outcomes))


def _shared(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"encoding": arguments.encoding, "workers": arguments.workers}

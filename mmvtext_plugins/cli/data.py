"""The ``convert``, ``interpolate``, ``stats``, ``check`` and ``extract`` commands."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from mmvtext_plugins.cli.options import Commands, add_command, add_encoding, add_force, add_workers


def add_commands(commands: Commands) -> None:
    """Add this module's subcommands to ``commands``."""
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
        "--dictionary", default="chinese_english", help="a file with one character per line"
    )
    extract.add_argument("--out", metavar="DIR", help="default: the dataset's Frames")
    extract.add_argument("--keyframes", action="store_true", help="only the keyframes")
    for parser in (convert, interpolate, stats, check, extract):
        add_encoding(parser)
        add_workers(parser)
    for parser in (convert, interpolate, extract):
        add_force(parser)


def _print_converted(converted: Any) -> None:
    print(f"wrote {len(converted.files):,} files, such as {converted.files[0]}")
    if converted.lost:
        print(f"these files do not hold: {'; '.join(converted.lost)}")


def _convert(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.dataset.convert import convert

    _print_converted(
        convert(
            arguments.SRC,
            arguments.DST,
            arguments.to,
            keyframes=arguments.keyframes,
            **_common_options(arguments),
        )
    )


def _interpolate(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.dataset.convert import interpolate

    _print_converted(interpolate(arguments.SRC, arguments.DST, **_common_options(arguments)))


def _stats(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.dataset.stats import stats

    print(stats(arguments.DATASET, **_common_options(arguments)))


def _check(arguments: argparse.Namespace) -> int:
    from mmvtext_plugins.dataset.check import check

    faults = check(arguments.DATASET, dictionary=arguments.dictionary, **_common_options(arguments))
    print(*faults, f"{len(faults)} faults", sep="\n")
    return int(bool(faults))


def _extract(arguments: argparse.Namespace) -> int:
    from mmvtext_plugins.dataset.pixels import extract

    outcomes = extract(
        arguments.DATASET,
        arguments.out,
        keyframes=arguments.keyframes,
        **_common_options(arguments),
    ).values()
    counts = [outcome for outcome in outcomes if isinstance(outcome, int)]
    print(f"{sum(counts):,} frames of {len(counts):,} videos")
    for outcome in outcomes:
        if isinstance(outcome, str):
            print(f"mmvtext: error: {outcome}", file=sys.stderr)
    return int(len(counts) < len(outcomes))


def _common_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        key: vars(arguments)[key] for key in ("encoding", "workers", "force") if key in arguments
    }

"""The ``synth`` command."""

from __future__ import annotations

import argparse
import re

from mmvtext_plugins.cli.options import Commands, add_command, add_encoding, add_workers, positive
from mmvtext_plugins.synth.scenarios import SCENARIOS


def add_commands(commands: Commands) -> None:
    """Add this module's subcommand to ``commands``."""
    parser = add_command(
        commands, "synth", _synthesize, "Make a labelled dataset of synthetic video."
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--videos",
        type=positive,
        default=20,
        metavar="N",
        help="how many videos; a fifth are for testing",
    )
    parser.add_argument(
        "--frames", type=positive, default=100, metavar="N", help="frames per video"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument(
        "--size", type=_size, metavar="WxH", help="default: 640x360; with real pictures, 960x544"
    )
    parser.add_argument("--scenarios", nargs="+", choices=list(SCENARIOS))
    parser.add_argument(
        "--labels",
        choices=["exact", "paper"],
        default="exact",
        help="paper: interpolated from every seventh frame, with the exact truth in Exact/",
    )
    parser.add_argument("--photos", metavar="DIR", help="film these labelled photographs")
    parser.add_argument("--footage", metavar="DIR", help="lay captions over these videos")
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
        photos=arguments.photos,
        footage=arguments.footage,
        encoding=arguments.encoding,
        workers=arguments.workers,
    )
    print(f"{root}: {arguments.videos} videos of {arguments.frames} frames")

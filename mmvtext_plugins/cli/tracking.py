"""The commands ``track`` and ``ablate``."""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

from mmvtext_plugins.cli.options import (
    Commands,
    add_command,
    add_encoding,
    add_force,
    add_score_files,
    add_table_format,
    add_truth_and_results,
    add_workers,
)
from mmvtext_plugins.core.errors import InputError

_TRACKERS = "default, paper, mmdet.ByteTracker, mmdet.OCSORTTracker, module:Class or file.py:Class"


def add_commands(commands: Commands) -> None:
    """Add the parsers of ``track`` and ``ablate`` to the command line's ``commands``."""
    summary = "Link per-frame boxes and readings into tracks, each with one text."
    parser = add_command(commands, "track", _track, summary)
    parser.add_argument("DETECTIONS", help="a file, folder or zip, or MMOCR's per-frame JSON files")
    parser.add_argument("--out", required=True, metavar="DIR", help="gets a <name>.json a video")
    parser.add_argument("--lexicon", metavar="PATH", help="a word list, or a folder of <name>.txt")
    parser.add_argument("--tracker", default="default", help=_TRACKERS)
    _add_settings(parser, "NAME=VALUE", "a setting of the tracker, such as text_weight=0")
    parser.add_argument("--words", action="store_true", help="split each box at its spaces first")
    add_encoding(parser)
    add_workers(parser)
    add_force(parser)

    summary = "Track saved detections under a grid of settings, and score each combination."
    parser = add_command(commands, "ablate", _ablate, summary)
    add_truth_and_results(parser)
    parser.add_argument("DETECTIONS", help="boxes and readings: a file, folder or zip")
    parser.add_argument("--tracker", action="append", help=f"{_TRACKERS}; may be given again")
    _add_settings(parser, "NAME=A,B,...", "the values to try, such as text_weight=0,0.7,1")
    add_table_format(parser)
    parser.add_argument("--hota", action="store_true", help="add HOTA and AssA")
    add_score_files(parser)
    add_encoding(parser)
    add_workers(parser)
    add_force(parser)


def _add_settings(parser: argparse.ArgumentParser, form: str, meaning: str) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar=form, help=f"{meaning}; may be given again"
    )


def _grid(assignments: list[str]) -> dict[str, list[Any]]:
    """Parse each ``NAME=A,B,...`` into a list of values, as JSON if possible and else as text."""
    grid = {}
    for assignment in assignments:
        name, _, values = map(str.strip, assignment.partition("="))
        if not name or not values:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
        if name in grid:
            raise InputError(f"--set gives {name} twice")
        listed = _value(f"[{values}]")
        grid[name] = listed if isinstance(listed, list) else list(map(_value, values.split(",")))
    return grid


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text.strip() in ("True", "False") else text)
    except ValueError:
        return text.strip()


def _track(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.tracking.files import track_each

    settings = {}
    for name, values in _grid(arguments.set).items():
        if len(values) > 1:
            raise InputError(f"--set gives {name} several values. `mmvtext ablate` tries each")
        settings[name] = values[0]
    videos = tracks = 0
    for table in track_each(
        arguments.DETECTIONS,
        arguments.out,
        arguments.lexicon,
        arguments.tracker,
        arguments.encoding,
        arguments.workers,
        arguments.force,
        arguments.words,
        settings,
    ):
        videos, tracks = videos + 1, tracks + int(table.track_index().max(initial=-1)) + 1
    print(f"{arguments.out}: {tracks:,} tracks in {videos:,} videos")


def _ablate(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.evaluation.score_files import ScoreFiles
    from mmvtext_plugins.report.ablation import ablate

    files = ScoreFiles("ablate", arguments.json, arguments.table, arguments.force)
    files.claim(arguments.GT, [arguments.DETECTIONS], arguments.protocol, arguments.encoding)
    ablation = ablate(
        arguments.GT,
        arguments.DETECTIONS,
        _grid(arguments.set),
        trackers=arguments.tracker or "default",
        protocol=arguments.protocol,
        hota=arguments.hota,
        encoding=arguments.encoding,
        workers=arguments.workers,
    )
    files.write(ablation)
    print(ablation.table(arguments.format), end="")
    notes_to = sys.stdout if arguments.format == "text" else sys.stderr
    notes_to.writelines(f"{note}\n" for note in ablation.notes)

"""The commands that make pages and pictures: ``report``, ``view``, ``render`` and ``strip``."""

from __future__ import annotations

import argparse

from mmvtext_plugins.cli.options import (
    Commands,
    add_command,
    add_encoding,
    add_force,
    add_truth_and_results,
    add_workers,
    positive,
    whole,
)


def add_commands(commands: Commands) -> None:
    """Add these commands to the program's parser."""
    parser = add_command(commands, "report", _report, "Show scores and mistakes in one HTML file.")
    add_truth_and_results(parser, "PRED")
    parser.add_argument("--out", required=True, metavar="FILE.html")
    parser.add_argument(
        "--videos", metavar="DIR", help="to crop misreadings from (default: those beside GT)"
    )
    parser.add_argument("--charts", metavar="DIR", help="also save each chart here, for a paper")
    parser.add_argument(
        "--chart-format", default="pdf", type=str.lower, choices=["pdf", "svg"], help="default: pdf"
    )
    parser.add_argument(
        "--timeline", metavar="VIDEO", help="whose timeline is a chart (default: the worst video)"
    )
    add_encoding(parser)
    add_force(parser)
    add_workers(parser)

    parser = add_command(
        commands, "view", _view, "Write a page that plays a video with its boxes, and searches it."
    )
    _add_video_and_result(parser)
    parser.add_argument("--out", metavar="FILE.html", help="(default: <stem>.html, here)")

    parser = add_command(commands, "render", _render, "Write a video with its boxes drawn in.")
    _add_video_and_result(parser)
    parser.add_argument("--out", required=True, metavar="FILE.mp4")

    parser = add_command(commands, "strip", _strip, "Save frames with their tracks as PDF or SVG.")
    _add_video_and_result(parser, several=True)
    add = parser.add_argument
    add("--out", required=True, metavar="FILE", help="ends in .pdf or .svg")
    add("--names", nargs="+", metavar="NAME", help="one for each result (default: from its path)")
    add("--frames", type=_numbers, metavar="N,N,...", help="the frames to show, counted from 1")
    add("--count", type=positive, default=4, metavar="N", help="without --frames (default: 4)")
    add("--tracks", type=_numbers, metavar="ID,ID,...", help="draw only these (default: all)")
    add("--columns", type=positive, metavar="N", help="frames in a row (default: up to 6)")
    add("--width", type=float, metavar="INCHES", help="of the figure (default: 6.9)")


def _numbers(text: str) -> list[int]:
    return [whole(part.strip()) for part in text.split(",")]


def _add_video_and_result(parser: argparse.ArgumentParser, several: bool = False) -> None:
    parser.add_argument("VIDEO", help="a video, or a folder of frames")
    parser.add_argument(
        "RESULT",
        nargs="+" if several else None,
        help="its result or truth, or a folder or zip that holds it" + "; a row for each" * several,
    )
    add_encoding(parser)
    add_force(parser)


def _report(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.report.summary import write_report

    report = write_report(
        arguments.GT,
        arguments.PRED,
        arguments.out,
        arguments.protocol,
        videos=arguments.videos,
        charts=arguments.charts,
        chart_format=arguments.chart_format,
        timeline=arguments.timeline,
        encoding=arguments.encoding,
        workers=arguments.workers,
        force=arguments.force,
    )
    print(report)


def _view(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins import view

    print(
        view(
            arguments.VIDEO,
            arguments.RESULT,
            arguments.out,
            encoding=arguments.encoding,
            force=arguments.force,
        )
    )


def _render(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins import render

    print(
        render(
            arguments.VIDEO,
            arguments.RESULT,
            arguments.out,
            encoding=arguments.encoding,
            force=arguments.force,
        )
    )


def _strip(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins import save_strip
    from mmvtext_plugins.evaluation.compare import name_results

    results = name_results(arguments.RESULT, arguments.names)
    options = "frames", "count", "tracks", "columns", "width", "encoding", "force"
    settings = {name: getattr(arguments, name) for name in options}
    print(save_strip(arguments.VIDEO, results, arguments.out, **settings))

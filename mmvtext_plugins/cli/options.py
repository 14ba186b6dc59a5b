"""The options and argument types that several commands share."""

from __future__ import annotations

import argparse
from typing import Any, Callable

Commands = Any  # argparse keeps the type of its subparsers private


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int | None], summary: str
) -> argparse.ArgumentParser:
    """Add a subcommand.

    Args:
        commands: The subparsers of the main parser.
        name: The subcommand's name.
        run: Does the work, and returns the exit status or None for success.
        summary: One sentence for ``--help``.

    Returns:
        The subcommand's parser, to which the caller adds its arguments.
    """
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def whole(text: str, least: int = 0) -> int:
    """Parse ``text`` as an integer that is at least ``least``."""
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number from {least}, not {text!r}")
    return int(text)


def positive(text: str) -> int:
    """Parse ``text`` as an integer that is at least 1."""
    return whole(text, 1)


def add_encoding(parser: argparse.ArgumentParser, example: str = "gbk") -> None:
    """Add ``--encoding`` to ``parser``. Its help shows ``example``."""
    parser.add_argument(
        "--encoding", help=f"the input files' encoding, if not UTF-8 (such as {example})"
    )


def add_force(parser: argparse.ArgumentParser) -> None:
    """Add ``--force`` to ``parser``."""
    parser.add_argument(
        "--force",
        action="store_true",
        help="also replace files that this command did not write, or that were changed since",
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    """Add ``--workers`` to ``parser``."""
    parser.add_argument(
        "--workers",
        type=positive,
        metavar="N",
        help="the number of processes (default: one per core, up to 8)",
    )


def add_ray(parser: argparse.ArgumentParser) -> None:
    """Add ``--ray`` to ``parser``."""
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="work on a running Ray cluster: HOST:PORT, or auto"
    )


def add_score_files(parser: argparse.ArgumentParser) -> None:
    """Add ``--json`` and ``--table``, which save a command's scores, to ``parser``."""
    parser.add_argument("--json", metavar="FILE", help="save every score")
    parser.add_argument(
        "--table",
        action="append",
        default=[],
        metavar="FILE",
        help="save the tables as .csv, .md, .tex or .txt; may be given again",
    )


def add_table_format(parser: argparse.ArgumentParser) -> None:
    """Add ``--format``, the style of the printed table, to ``parser``."""
    parser.add_argument(
        "--format",
        default="text",
        type=str.lower,
        choices=["text", "markdown", "latex", "csv"],
        help="of the printed table (default: text)",
    )


def add_truth_and_results(
    parser: argparse.ArgumentParser, *results: str, subtitles: bool = False
) -> None:
    """Add the arguments of a scoring command: ``GT``, the results and ``--protocol``.

    Args:
        parser: The command's parser.
        *results: The name of each positional argument for results, such as ``PRED``.
        subtitles: Also offer the ``subtitles`` protocol, and let the truth choose the default.
    """
    parser.add_argument(
        "GT", help="the truth: a file, folder or zip, or a dataset for its test split"
    )
    for name in results:
        parser.add_argument(name, help="results: a file, folder or zip")
    parser.add_argument(
        "--protocol",
        default=None if subtitles else "paper",
        type=str.lower,
        choices=["paper", "mmvtext", "bovtext", "rrc", *(["subtitles"] if subtitles else [])],
        help="default: paper" + (", or subtitles if the truth is subtitles" if subtitles else ""),
    )

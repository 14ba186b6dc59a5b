"""The entry point of the ``mmvtext`` command."""

from __future__ import annotations

import argparse
import io
import os
import sys
from typing import Sequence

from mmvtext_plugins import __version__
from mmvtext_plugins.cli import data, demo, models, pictures, scoring, spotting, synth, tracking
from mmvtext_plugins.core.errors import InputError


def build_parser() -> argparse.ArgumentParser:
    """Build the argument parser, with all the subcommands."""
    parser = argparse.ArgumentParser(
        prog="mmvtext", description="Find, follow, read and score text in video."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (spotting, tracking, scoring, pictures, synth, data, models, demo):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake is shown as one message, without a traceback.

    Args:
        argv: The arguments after the program's name. By default they come from ``sys.argv``.

    Returns:
        The exit status: 0 on success, 1 on an error, and 130 after Ctrl-C.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Chinese name must not crash an ASCII terminal
            stream.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        status: int | None = arguments.run(arguments)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except UnicodeEncodeError as error:  # an archive or a library that takes only UTF-8 names
        line = next(one for one in error.object.splitlines() if error.object[error.start] in one)
        message = f"a file's name is not UTF-8; rename it: {line!r:.200}"
    except MemoryError:
        message = "ran out of memory"
    print(f"mmvtext: error: {message}", file=sys.stderr)
    return 1

"""The commands that score and pack results: ``eval``, ``compare`` and ``submit``."""

from __future__ import annotations

import argparse
import sys

from mmvtext_plugins.cli.options import (
    Commands,
    add_command,
    add_encoding,
    add_force,
    add_ray,
    add_score_files,
    add_table_format,
    add_truth_and_results,
    add_workers,
    positive,
    whole,
)

_ENCODINGS = "gbk, or gbk,utf-8 for the truth and the results"
_EXTRAS = {
    "frame_level": "detection and recognition, frame by frame",
    "breakdown": "scores by scenario, language and category",
    "explain": "what each kind of mistake costs",
}


def add_commands(commands: Commands) -> None:
    """Add these commands to the program's parser."""
    parser = add_command(commands, "eval", _evaluate, "Score boxes or subtitles against the truth.")
    add_truth_and_results(parser, "PRED", subtitles=True)
    _add_shared(parser)
    add_ray(parser)
    for name, meaning in _EXTRAS.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", action="store_true", help=f"add {meaning}"
        )
    parser.add_argument("--all", action="store_true", help="add all of the above")
    parser.add_argument(
        "--min-score", type=float, default=0.0, metavar="S", help="of a box, for --frame-level"
    )

    summary = "Put any number of results in one table, with intervals and p-values."
    parser = add_command(commands, "compare", _compare, summary)
    add_truth_and_results(parser)
    add = parser.add_argument
    add("PRED", nargs="+", help="results: each a file, folder or zip")
    add("--names", nargs="+", metavar="NAME", help="one for each result (default: from its path)")
    add(
        "--baseline", metavar="NAME", help="what the others are tested against (default: the first)"
    )
    add("--metrics", nargs="+", metavar="KEY", help="the columns, such as TID_F1 IDF1 IDSW")
    add_table_format(parser)
    _add_shared(parser)
    add("--resamples", type=positive, default=10_000, metavar="N", help="(default: 10000)")
    add("--seed", type=whole, default=0, metavar="N", help="of the resamples")

    parser = add_command(
        commands, "submit", _submit, "Check results and pack them for a benchmark."
    )
    parser.add_argument("PRED", help="results: a file, folder or zip")
    parser.add_argument(
        "--to", required=True, type=str.lower, choices=["mmvtext", "bovtext", "icdar", "dstext"]
    )
    parser.add_argument("--out", required=True, metavar="FILE.zip")
    parser.add_argument(
        "--gt",
        help="annotations, to take names from, and to find missing videos and wrong frame numbers",
    )
    add_force(parser)
    add_encoding(parser, _ENCODINGS)


def _add_shared(parser: argparse.ArgumentParser) -> None:
    add_score_files(parser)
    add_encoding(parser, _ENCODINGS)
    add_force(parser)
    add_workers(parser)
    parser.add_argument("--hota", action="store_true", help="add HOTA, DetA and AssA")


def _evaluate(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.evaluation.evaluate import evaluate
    from mmvtext_plugins.evaluation.score_files import ScoreFiles

    files = ScoreFiles("eval", arguments.json, arguments.table, arguments.force)
    files.claim(arguments.GT, [arguments.PRED], arguments.protocol, arguments.encoding)
    scores = evaluate(
        arguments.GT,
        arguments.PRED,
        arguments.protocol,
        min_score=arguments.min_score,
        encoding=arguments.encoding,
        workers=arguments.workers,
        ray=arguments.ray,
        **{name: arguments.all or getattr(arguments, name) for name in ("hota", *_EXTRAS)},
    )
    files.write(scores)
    print(scores)


def _compare(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.evaluation.compare import compare, name_results
    from mmvtext_plugins.evaluation.score_files import ScoreFiles

    results = name_results(arguments.PRED, arguments.names)
    files = ScoreFiles("compare", arguments.json, arguments.table, arguments.force)
    files.claim(arguments.GT, arguments.PRED, arguments.protocol, arguments.encoding)
    comparison = compare(
        arguments.GT,
        results,
        protocol=arguments.protocol,
        baseline=arguments.baseline,
        metrics=arguments.metrics,
        hota=arguments.hota,
        resamples=arguments.resamples,
        seed=arguments.seed,
        encoding=arguments.encoding,
        workers=arguments.workers,
    )
    files.write(comparison)
    if arguments.format == "text":
        print(comparison)
    else:  # the table alone goes to a file that the output is sent to
        print(comparison.table(arguments.format), end="")
        sys.stderr.writelines(f"{note}\n" for note in comparison.notes)


def _submit(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.evaluation.submit import submit

    packed = submit(
        arguments.PRED,
        arguments.out,
        arguments.to,
        truth=arguments.gt,
        encoding=arguments.encoding,
        force=arguments.force,
    )
    print(*packed.notes, f"{packed.path}: {len(packed.files)} files for {arguments.to}", sep="\n")

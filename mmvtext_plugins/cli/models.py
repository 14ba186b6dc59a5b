"""The ``finetune``, ``export`` and ``configs`` commands."""

from __future__ import annotations

import argparse
import time

from mmvtext_plugins.cli.options import Commands, add_command, add_encoding, add_force


def add_commands(commands: Commands) -> None:
    """Add this module's subcommands to ``commands``."""
    summary = "Tune the pretrained models on your labelled videos or photographs."
    parser = add_command(commands, "finetune", _finetune, summary)
    parser.add_argument("DATA", help="a video dataset, or a folder of labelled photographs")
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="where to save the models, for `spot --models`"
    )
    parser.add_argument(
        "--minutes", type=float, default=20, metavar="N", help="the time limit (default: 20)"
    )
    parser.add_argument(
        "--models",
        metavar="SOURCE",
        help="the PP-OCR pair to start from (default: $MMVTEXT_MODELS, else the makers' small one)",
    )
    add_encoding(parser)
    add_force(parser)

    summary = "Write a trained detector and recogniser as ONNX models, for `spot --models`."
    parser = add_command(commands, "export", _export, summary)
    parser.add_argument("config", metavar="CONFIG", help="a spotter's config")
    parser.add_argument("--out", required=True, metavar="DIR")
    weights = "a checkpoint or work folder (default: as the config says)"
    parser.add_argument("--detector", metavar="WEIGHTS", help=weights)
    parser.add_argument("--recognizer", metavar="WEIGHTS", help=weights)
    parser.add_argument("--checkpoint", metavar="WEIGHTS", help="the checkpoint of a whole spotter")
    add_force(parser)

    summary = "Copy our configs into a folder of yours."
    parser = add_command(commands, "configs", _configs, summary)
    parser.add_argument("--out", required=True, metavar="DIR")
    add_force(parser)


def _finetune(arguments: argparse.Namespace) -> None:
    started = time.monotonic()  # importing torch counts towards the minutes
    from mmvtext_plugins.mm.finetuning.finetune import finetune

    settings = {key: vars(arguments)[key] for key in ("minutes", "models", "encoding", "force")}
    print(finetune(arguments.DATA, arguments.out, started=started, **settings))


def _export(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.mm.export import export

    keys = "checkpoint", "detector", "recognizer", "force"
    settings = {key: vars(arguments)[key] for key in keys}
    print(f"The models are in {export(arguments.config, arguments.out, **settings)}")


def _configs(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.runtime.config_files import copy_configs

    copies = copy_configs(arguments.out, force=arguments.force)
    print(f"{len(copies)} configs are in {arguments.out}")

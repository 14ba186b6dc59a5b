"""The ``demo`` command: make data, train and score, with the ``mim`` commands that users type."""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from mmvtext_plugins.cli.options import Commands, add_command, add_force
from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import write_atomically
from mmvtext_plugins.runtime.shipped import shipped

_PROGRESS = re.compile(r"Epoch\((train|test)\).*eta: \S+(?:.*? (loss: \S+))?")
_VALIDATION = re.compile(r"paper/(?:DET_F|REC_ACC_ALL): \S+")
_RUN_OUTPUTS = (
    "dbnet crnn spotter results scores.json report.html dbnet.log crnn.log test.log".split()
)
_UNSEEN_DATA = ("data_unseen", "quick_data_unseen")  # either marks a folder as the demo's


def add_commands(commands: Commands) -> None:
    """Add this module's subcommand to ``commands``."""
    summary = "Synthesise a dataset, train a small detector and recogniser, and score them."
    parser = add_command(commands, "demo", _demo, summary)
    parser.add_argument("--out", default="work_dirs/demo", metavar="DIR")
    parser.add_argument(
        "--quick", action="store_true", help="only prove that it runs: too short to learn anything"
    )
    add_force(parser)


def _demo(arguments: argparse.Namespace) -> None:
    from mmvtext_plugins.evaluation.scores import Scores
    from mmvtext_plugins.report.summary import write_report
    from mmvtext_plugins.runtime.parallel import usable_cores
    from mmvtext_plugins.synth.dataset import synthesize

    with needs_extra("mm"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of pkg_resources, which only mim can do without
        import mim  # noqa: F401  # makes mim's cache folder, which two first runs would race for

    out, configs = Path(arguments.out).absolute(), shipped("configs")
    earlier = [out / name for name in _RUN_OUTPUTS if os.path.lexists(out / name)]
    if earlier and not arguments.force and not any((out / name).is_dir() for name in _UNSEEN_DATA):
        raise InputError(
            f"{earlier[0]}: was not written by the demo. Choose another --out, or set it aside "
            "with --force"
        )
    print("1/3 Synthesising videos", flush=True)
    name, videos, frames = ("quick_data", 5, 8) if arguments.quick else ("data", 500, 12)
    data = synthesize(out / name, videos, frames)
    unseen = synthesize(out / f"{name}_unseen", min(videos, 60), 4 * frames, seed=1)

    if earlier:
        print(f"The earlier run is now in {_set_aside(earlier, out)}", flush=True)

    print("2/3 Training the detector and the recogniser side by side", flush=True)
    shorter = ["--cfg-options", "train_cfg.max_epochs=2"] if arguments.quick else []

    def train(model: str) -> None:
        command = [
            "train",
            "mmocr",
            configs / f"{model}_small_mmvtext.py",
            "--work-dir",
            out / model,
        ]
        _run_mim([*command, *shorter], model, out, data, max(usable_cores() // 2, 1))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(train, ["dbnet", "crnn"]))

    print("3/3 Testing on videos that neither has seen", flush=True)
    command = [
        "test",
        "mmocr",
        configs / "dbnet_crnn_small_mmvtext.py",
        "--work-dir",
        out / "spotter",
    ]
    command += ["--checkpoint", (out / "dbnet" / "last_checkpoint").read_text().strip()]
    recognizer, results = out / "crnn", out / "results"
    # mmengine reads brackets and commas in an option as a list, so these paths are relative.
    command += ["--cfg-options", f"model.recognizer_weights={recognizer.name}"]
    _run_mim(
        [*command, f"test_evaluator.out_dir={results.name}"], "test", out, unseen, usable_cores()
    )
    shutil.copy(results / "scores.json", out / "scores.json")
    scores = Scores(**json.loads((out / "scores.json").read_text()))
    report = write_report(unseen, results / "tracks", out / "report.html")
    print(f"\n{scores.table(per_video=False)}\nThe scores are in {out / 'scores.json'}")
    print(f"Open {report.path} to see where they were lost")


def _set_aside(paths: list[Path], out: Path) -> Path:
    """Move an earlier run's ``paths`` into a new folder ``out/earlier/<n>``, and return it."""
    numbered = (out / "earlier" / str(number) for number in count(1))
    folder = next(one for one in numbered if not one.exists())
    folder.mkdir(parents=True)
    for path in paths:
        path.rename(folder / path.name)
    # mmengine keeps an absolute path there, which would now lead to the new run's weights.
    for pointer in folder.glob("*/last_checkpoint"):
        checkpoint = pointer.with_name(Path(os.fsdecode(pointer.read_bytes()).strip()).name)
        write_atomically(pointer, os.fsencode(checkpoint))
    return folder


def _run_mim(arguments: list[object], label: str, out: Path, data: Path, threads: int) -> None:
    """Run a ``mim`` command, show its progress, and keep all of its output in a log."""
    words = list(map(str, arguments))
    print(f"$ mim {shlex.join(words)}", flush=True)
    environment = {
        **os.environ,
        "MMVTEXT_DATA": str(data),
        "OMP_NUM_THREADS": str(threads),
        "PYTHONUNBUFFERED": "1",
    }
    log_path = out / f"{label}.log"
    with log_path.open("w", encoding="utf-8") as log, subprocess.Popen(
        [sys.executable, "-m", "mim", *words],
        cwd=out,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            log.write(line)
            if step := _PROGRESS.search(line):
                print(
                    f"  {label}: {step[0].split('  lr')[0].split('  time')[0]}  {step[2] or ''}",
                    flush=True,
                )
            elif "Epoch(val)" in line and (score := _VALIDATION.search(line)):
                print(f"  {label}: validation {score[0]}", flush=True)
    if process.returncode:
        raise InputError(f"mim {words[0]} failed; its output is in {log_path}")

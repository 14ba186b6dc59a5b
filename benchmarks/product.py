"""Every command and its Python function, on a small and a large dataset. Usage: product.py [SEED]

The large one is the small one ten times over, so the ratio shows how each grows.
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Callable

from measure import MMVTEXT, measure, print_row

import mmvtext_plugins as mv

MODELS = Path(find_spec("rapidocr").origin).with_name("models")  # type: ignore[union-attr, arg-type]
TIMES = 10

# Each runs in a folder with ``data``, ``tracks`` and ``clip.mp4``, and writes to ``out``.
JOBS: dict[str, Callable[[], Any]] = {
    "stats data": lambda: mv.stats("data"),
    "check data": lambda: mv.check("data"),
    "extract data --out out": lambda: mv.extract("data", "out"),
    "convert data out --to cvat": lambda: mv.convert("data", "out", "cvat"),
    "interpolate data out": lambda: mv.interpolate("data", "out"),
    "track data --out out": lambda: mv.track("data", "out"),
    "eval data tracks": lambda: mv.evaluate("data", "tracks"),
    "compare data tracks tracks": lambda: mv.compare("data", "tracks", "tracks"),
    "submit tracks --out out/all.zip --to bovtext": lambda: mv.submit(
        "tracks", "out/all.zip", "bovtext"
    ),
    "report data tracks --out out/a.html": lambda: mv.write_report("data", "tracks", "out/a.html"),
    "spot clip.mp4 --out out": lambda: mv.spot_files("clip.mp4", "out"),
    "view clip.mp4 clip.json --out out/a.html": lambda: mv.view(
        "clip.mp4", "clip.json", "out/a.html"
    ),
    "render clip.mp4 clip.json --out out/a.mp4": lambda: mv.render(
        "clip.mp4", "clip.json", "out/a.mp4"
    ),
}

# These take the small configs, and train on as many samples of either dataset.
BRIEFLY = "--cfg-options train_cfg.max_epochs=1 train_dataloader.sampler.samples_per_epoch"
MIM_JOBS = {
    "mim train, detector": f"train mmocr configs/dbnet_small_mmvtext.py {BRIEFLY}=800",
    "mim train, recogniser": f"train mmocr configs/crnn_small_mmvtext.py {BRIEFLY}=3200",
    "mim test, spotter": "test mmocr configs/dbnet_crnn_small_mmvtext.py "
    "--checkpoint work_dirs/dbnet_small_mmvtext",
}


def lay_out(folder: Path, source: Path, copies: int, seed: int) -> None:
    for file in filter(Path.is_file, source.glob("T*/*/*/*")):
        for copy in range(copies):
            target = folder / "data" / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            target = target.with_name(f"{file.stem}{copy:03d}{file.suffix}")
            # Bytes after an mp4's end make it another file, as `check` would say otherwise.
            target.write_bytes(file.read_bytes() + b" " * copy)
    mv.track(folder / "data" / "Test", folder / "tracks")
    mv.copy_configs(folder / "configs")
    clip = mv.synthesize(
        folder / "clip", 1, 75 * copies, seed, size=(1280, 720), scenarios=["vlog"]
    )
    for suffix in ("mp4", "json"):
        shutil.copy(next(clip.rglob(f"*.{suffix}")), folder / f"clip.{suffix}")


def main(seed: str = "2701") -> None:
    os.environ.update(MMVTEXT_MODELS=str(MODELS), MMVTEXT_DATA="data")
    print_row("--help", f"{min(measure(MMVTEXT, '--help').seconds for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        source = mv.synthesize(Path(scratch, "source"), 10, 150, int(seed))
        folders = Path(scratch, "small"), Path(scratch, "large")
        for folder, copies in zip(folders, (1, TIMES)):
            lay_out(folder, source, copies, int(seed))
        for command, function in JOBS.items():
            cells = []
            for folder in folders:
                os.chdir(folder)
                shutil.rmtree("out", ignore_errors=True)
                run = measure(MMVTEXT, *command.split())
                shutil.rmtree("out", ignore_errors=True)
                start = time.perf_counter()
                function()
                cells += [f"{run.seconds:.1f} s", f"{time.perf_counter() - start:.1f} s"]
            print_row(command.split()[0], *cells)
        for name, command in MIM_JOBS.items():
            cells = []
            for folder in folders:
                os.chdir(folder)
                run = measure(sys.executable, "-m", "mim", *command.split())
                cells += [f"{run.seconds:.0f} s", ""]
            print_row(name, *cells)
        os.chdir("/")


if __name__ == "__main__":
    main(*sys.argv[1:])

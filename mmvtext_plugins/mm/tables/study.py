"""Training and testing every model. A finished step leaves a record, and is not run again."""

from __future__ import annotations

import gc
import json
import os
import time
from functools import partial
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

from mmengine.config import Config
from mmengine.dist import barrier, is_main_process
from mmengine.runner import Runner

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.mm.configs import read_config
from mmvtext_plugins.mm.datasets.base import default_root
from mmvtext_plugins.runtime.files import PathLike, write_atomically
from mmvtext_plugins.runtime.shipped import shipped

Record = Any  # as JSON

DETECTORS = {"east": "EAST", "psenet": "PSENet", "dbnet": "DB", "captiondb": "CaptionDB"}
RECOGNIZERS = {"crnn": "CRNN", "rare": "RARE", "grcnn": "GRCNN", "widecrnn": "WideCRNN"}


class Pair(NamedTuple):
    """One row of Table 4: the names of a detector, a recogniser and a tracker's preset."""

    detector: str
    recognizer: str
    tracker: str


PAIRS = [
    *(
        Pair(one, other, "paper")
        for one in ("east", "psenet", "dbnet")
        for other in ("crnn", "rare")
    ),
    Pair("dbnet", "rare", "default"),
    Pair("captiondb", "widecrnn", "paper"),
    Pair("captiondb", "widecrnn", "default"),
]


class Study:
    """A run that trains and tests every model of the paper's tables, and can be resumed.

    Under a launcher, every rank makes the same calls.

    Args:
        out: The folder for the work folders and the records.
        small: Use the small version of each config.
        options: Settings to change in every config, as in ``--cfg-options``.
        launcher: MMEngine's launcher, such as ``none``, ``pytorch`` or ``slurm``.
    """

    def __init__(
        self,
        out: PathLike,
        small: bool = False,
        options: dict[str, Any] | None = None,
        launcher: str = "none",
    ) -> None:
        self.out, self.options, self.launcher = Path(out).absolute(), options or {}, launcher
        self.size = "_small" if small else ""
        self.recipe = {
            "data": os.path.realpath(default_root()),
            "small": small,
            "options": self.options,
        }
        recipe, file = json.dumps(self.recipe, sort_keys=True), self.out / "recipe.json"
        if any(self.out.glob("*/*")) and file.is_file() and file.read_text() != recipe:
            raise InputError(f"{file}: that run has other data or settings; choose a new --out")
        write_atomically(file, recipe)

    def detector(self, name: str) -> Record:
        """Train and test the detector ``name``, and return its record."""
        return {**self._train(name), **self._once(name, "tested", lambda: self._test_video(name))}

    def recognizer(self, name: str) -> Record:
        """Pre-train and fine-tune the recogniser ``name``, and return each stage's record."""
        first, stages = f"{name}_pretrain", {}
        for stage, run, start in (
            ("pretrained", first, None),
            ("fine_tuned", name, self.out / first),
        ):
            trained = self._train(run, start)
            stages[stage] = {**trained, **self._once(run, "tested", partial(self._test_lines, run))}
        return stages

    def pair(self, pair: Pair) -> Record:
        """Test a ``pair`` on its detector's saved detections, and return its record."""

        def test() -> Record:
            config, recognizer = (self._config(model, name) for model in pair[:2])
            config.model = {
                "type": "VideoTextSpotter",
                "detector": {
                    "type": "SavedDetections",
                    "folder": str(self.out / pair.detector / "test" / "detections"),
                },
                "recognizer": {key: recognizer[key] for key in ("model", "test_pipeline")},
                "recognizer_weights": str(self.out / pair.recognizer),
                "track_head": {"type": "TextTrackHead", "preset": pair.tracker},
            }
            config.test_dataloader.dataset.pipeline = [
                {"type": "PackTextDetInputs", "meta_keys": ()}
            ]
            return self._score(config)

        name = "_".join(pair)
        return self._once(name, "tested", test)

    def run(self, only: Sequence[str] = ()) -> Record:
        """Run every step and return all records. With ``only``, run just the models it names."""
        for name in set(only) - {*DETECTORS, *RECOGNIZERS}:
            raise InputError(
                f"the models are {', '.join([*DETECTORS, *RECOGNIZERS])}, not {name!r}"
            )
        return {
            **self.recipe,
            "detectors": {n: self.detector(n) for n in DETECTORS if n in (only or DETECTORS)},
            "recognizers": {
                n: self.recognizer(n) for n in RECOGNIZERS if n in (only or RECOGNIZERS)
            },
            "pairs": [] if only else [{**pair._asdict(), **self.pair(pair)} for pair in PAIRS],
        }

    def _once(self, name: str, step: str, work: Callable[[], Record]) -> Record:
        file = self.out / name / f"{step}.json"
        if file.is_file():
            return json.loads(file.read_text())
        record = work()
        gc.collect()  # a runner is full of cycles, and holds its model's memory
        if is_main_process():
            write_atomically(file, json.dumps(record))
            print(f"{name}: {step}", flush=True)
        barrier()
        return record

    def _config(self, model: str, folder: str) -> Config:
        name, _, stage = model.partition("_")
        file = shipped("configs") / f"{name}{self.size}_mmvtext{'_' * bool(stage)}{stage}.py"
        place = {"work_dir": str(self.out / folder), "experiment_name": folder}
        return read_config(file, {**self.options, **place, "launcher": self.launcher})

    def _train(self, name: str, start: Path | None = None) -> Record:
        def train() -> Record:
            config = self._config(name, name)
            config.resume = (self.out / name / "last_checkpoint").is_file()
            config.load_from = None if config.resume or start is None else str(start)
            runner = Runner.from_cfg(config)
            began = time.perf_counter()
            runner.train()
            return {"training_seconds": None if config.resume else time.perf_counter() - began}

        return self._once(name, "trained", train)

    def _tested_config(self, name: str) -> Config:
        config = self._config(name, name)
        config.load_from, config.experiment_name = config.work_dir, f"{name}_test"
        return config

    def _test_lines(self, name: str) -> Record:
        scores = Runner.from_cfg(self._tested_config(name)).test()
        keys = [key for key in scores if key.startswith("paper/")]
        return {"overall": {key.partition("/")[2]: scores[key] for key in keys}}

    def _test_video(self, name: str) -> Record:
        return self._score(self._tested_config(name))

    def _score(self, config: Config) -> Record:
        folder = Path(config.work_dir, "test")
        config.test_evaluator.update(protocols=["paper"], breakdown=True, out_dir=str(folder))
        runner = Runner.from_cfg(config)
        runner.test()
        barrier()
        dataset, scores = (
            runner.test_dataloader.dataset,
            json.loads((folder / "scores.json").read_text()),
        )
        size = {"videos": len(dataset.videos), "frames": len(dataset)}
        return {**size, "overall": scores["overall"], "breakdown": scores["breakdown"]}

"""Finding the best or latest checkpoint of a work folder, and saving one without losing any."""

from __future__ import annotations

import itertools
import math
import operator
import re
from pathlib import Path
from typing import Any, ClassVar

from mmengine.dist import is_main_process
from mmengine.hooks import CheckpointHook
from mmengine.registry import HOOKS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.mm.checkpoints import read_checkpoint
from mmvtext_plugins.runtime.files import PathLike

_LATEST_NOTE = "last_checkpoint"
_PERIODIC = re.compile(r"(?:epoch|iter)_(\d+)\.pth")
_BEST = re.compile(r"best_(.+)_(?:epoch|iter)_\d+\.pth")


def find_checkpoint(path: PathLike) -> Path:
    """Resolve a path that a user gave to one checkpoint file.

    Args:
        path: A checkpoint, or a work folder.

    Returns:
        The checkpoint itself, or the folder's best checkpoint, or else its latest.
    """
    path = Path(path).expanduser()
    if not path.is_dir():
        return path
    found = _best_checkpoint(path) or latest_checkpoint(path)
    found = found or max(path.glob("*.pth"), key=_modified, default=None)
    if found is None:
        raise InputError(f"{path}: holds no checkpoint (.pth)")
    return found


def latest_checkpoint(folder: Path) -> Path | None:
    """Find the checkpoint from which to resume training.

    The file ``last_checkpoint`` holds a full path, which points to another folder once this one is
    moved or copied. So its name is looked up in this folder first.

    Args:
        folder: The work folder.

    Returns:
        The checkpoint that ``last_checkpoint`` names, or else the non-empty one with the highest
        number, or None.
    """
    note = folder / _LATEST_NOTE
    named = Path(note.read_text(errors="replace").strip() if note.is_file() else "")
    saved = [file for file in folder.glob("*.pth") if _PERIODIC.fullmatch(file.name)]
    saved.sort(key=lambda file: int(_PERIODIC.sub(r"\1", file.name)), reverse=True)
    candidates = folder / named.name, *saved, named
    return next((file for file in candidates if file.is_file() and file.stat().st_size), None)


def _best_checkpoint(folder: Path) -> Path | None:
    """Return the best checkpoint of all runs in the folder, by the metric of the newest."""
    found = sorted(folder.glob("best_*.pth"), key=_modified, reverse=True)
    rivals = [
        file for file in found if _BEST.sub(r"\1", file.name) == _BEST.sub(r"\1", found[0].name)
    ]
    return max(rivals, key=_recorded_score) if len(rivals) > 1 else next(iter(rivals), None)


def _recorded_score(path: Path) -> float:
    recorded = read_checkpoint(path).get("message_hub", {}).get("runtime_info", {})
    return float(recorded.get("best_score", -math.inf))


def _modified(path: Path) -> float:
    return path.stat().st_mtime


@HOOKS.register_module()
class LatestBestCheckpointHook(CheckpointHook):
    """A checkpoint hook that never replaces the checkpoints of another run.

    Before its first save, a run that does not resume the folder's own moves them to ``earlier_1``,
    ``earlier_2`` and so on. A tie for the best goes to the later epoch, since a score that stays
    at 0 would otherwise keep the first.

    It takes the arguments of MMEngine's ``CheckpointHook``.
    """

    rule_map: ClassVar[dict[str, Any]] = {"greater": operator.ge, "less": operator.le}

    def before_train(self, runner: Any) -> None:
        super().before_train(runner)
        folder, source = Path(self.out_dir).resolve(), runner._load_from
        resumed_here = source is None or folder in (
            Path(source).resolve(),
            Path(source).resolve().parent,
        )
        self._owns_folder = runner.iter > 0 and resumed_here
        best = getattr(self, "best_ckpt_path", None)
        if best:  # a resumed run deletes its former best, which must not be another folder's
            self.best_ckpt_path = str(folder / Path(best).name)

    def _save_checkpoint(self, runner: Any) -> None:
        self._set_earlier_aside(runner)
        super()._save_checkpoint(runner)

    def _save_best_checkpoint(self, runner: Any, metrics: Any) -> None:
        self._set_earlier_aside(runner)
        super()._save_best_checkpoint(runner, metrics)

    def _set_earlier_aside(self, runner: Any) -> None:
        if getattr(self, "_owns_folder", True) or not is_main_process():
            return
        self._owns_folder, folder = True, Path(self.out_dir)
        earlier = [
            file
            for file in folder.glob("*")
            if _PERIODIC.fullmatch(file.name) or _BEST.fullmatch(file.name)
        ]
        if earlier:
            places = (folder / f"earlier_{number}" for number in itertools.count(1))
            aside = next(place for place in places if not place.exists())
            aside.mkdir()
            for file in (*earlier, *folder.glob(_LATEST_NOTE)):
                file.rename(aside / file.name)
            runner.logger.warning("The checkpoints of an earlier run are now in %s", aside)

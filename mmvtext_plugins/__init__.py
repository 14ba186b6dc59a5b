"""Find, follow, read and score text in video. Each name is imported when first used."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

_MODULE_OF = {
    "InputError": "core.errors",
    "TextTable": "core.table",
    "read_labels": "formats.catalog",
    "write_result": "formats.catalog",
    "evaluate": "evaluation.evaluate",
    "compare": "evaluation.compare",
    "submit": "evaluation.submit",
    "to_motmetrics": "evaluation.motmetrics",
    "TextTracker": "tracking.tracker",
    "track": "tracking.files",
    "ablate": "report.ablation",
    "synthesize": "synth.dataset",
    "convert": "dataset.convert",
    "interpolate": "dataset.convert",
    "stats": "dataset.stats",
    "check": "dataset.check",
    "extract": "dataset.pixels",
    "with_keyframes": "core.keyframes",
    "spot": "api",
    "spot_files": "api",
    "iter_tracks": "api",
    "load_models": "api",
    "export": "mm.export",
    "finetune": "mm.finetuning.finetune",
    "copy_configs": "runtime.config_files",
    "write_report": "report.summary",
    "view": "report.player",
    "render": "report.movie",
    "save_strip": "report.strip",
}
__all__ = list(_MODULE_OF)

if TYPE_CHECKING:
    from mmvtext_plugins.api import iter_tracks as iter_tracks
    from mmvtext_plugins.api import load_models as load_models
    from mmvtext_plugins.api import spot as spot
    from mmvtext_plugins.api import spot_files as spot_files
    from mmvtext_plugins.core.errors import InputError as InputError
    from mmvtext_plugins.core.keyframes import with_keyframes as with_keyframes
    from mmvtext_plugins.core.table import TextTable as TextTable
    from mmvtext_plugins.dataset.check import check as check
    from mmvtext_plugins.dataset.convert import convert as convert
    from mmvtext_plugins.dataset.convert import interpolate as interpolate
    from mmvtext_plugins.dataset.pixels import extract as extract
    from mmvtext_plugins.dataset.stats import stats as stats
    from mmvtext_plugins.evaluation.compare import compare as compare
    from mmvtext_plugins.evaluation.evaluate import evaluate as evaluate
    from mmvtext_plugins.evaluation.motmetrics import to_motmetrics as to_motmetrics
    from mmvtext_plugins.evaluation.submit import submit as submit
    from mmvtext_plugins.formats.catalog import read_labels as read_labels
    from mmvtext_plugins.formats.catalog import write_result as write_result
    from mmvtext_plugins.mm.export import export as export
    from mmvtext_plugins.mm.finetuning.finetune import finetune as finetune
    from mmvtext_plugins.report.ablation import ablate as ablate
    from mmvtext_plugins.report.movie import render as render
    from mmvtext_plugins.report.player import view as view
    from mmvtext_plugins.report.strip import save_strip as save_strip
    from mmvtext_plugins.report.summary import write_report as write_report
    from mmvtext_plugins.runtime.config_files import copy_configs as copy_configs
    from mmvtext_plugins.synth.dataset import synthesize as synthesize
    from mmvtext_plugins.tracking.files import track as track
    from mmvtext_plugins.tracking.tracker import TextTracker as TextTracker


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

# The public names. Type checkers read this file, and so does lazy_loader at run time.

from .api import iter_tracks as iter_tracks
from .api import load_models as load_models
from .api import spot as spot
from .api import spot_files as spot_files
from .core.errors import InputError as InputError
from .core.keyframes import with_keyframes as with_keyframes
from .core.table import TextTable as TextTable
from .dataset.check import check as check
from .dataset.convert import convert as convert
from .dataset.convert import interpolate as interpolate
from .dataset.pixels import extract as extract
from .dataset.stats import stats as stats
from .evaluation.compare import compare as compare
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.motmetrics import to_motmetrics as to_motmetrics
from .evaluation.submit import submit as submit
from .formats.catalog import read_labels as read_labels
from .formats.catalog import write_result as write_result
from .mm.export import export as export
from .mm.finetuning.finetune import finetune as finetune
from .report.ablation import ablate as ablate
from .report.movie import render as render
from .report.player import view as view
from .report.strip import save_strip as save_strip
from .report.summary import write_report as write_report
from .runtime.config_files import copy_configs as copy_configs
from .synth.dataset import synthesize as synthesize
from .tracking.files import track as track
from .tracking.tracker import TextTracker as TextTracker

__version__: str

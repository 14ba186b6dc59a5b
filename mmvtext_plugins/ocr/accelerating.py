"""Faster versions of PP-OCR's networks for OpenVINO. Each is built once, checked and cached."""

from __future__ import annotations

import os
import platform
import tempfile
import timeit
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.ocr import ppocr_detection, ppocr_recognition
from mmvtext_plugins.ocr.quantizing import quantize
from mmvtext_plugins.ocr.rewriting import rewrite
from mmvtext_plugins.ocr.runtimes import (
    Network,
    cache_file,
    cached_on_disk,
    import_openvino,
    openvino_core,
    openvino_precision,
    with_openvino,
)
from mmvtext_plugins.ocr.synthetic_lines import draw_lines
from mmvtext_plugins.ocr.synthetic_scenes import draw_scene

# The faster version is used only if this share of its decisions agree with the original's.
_LEAST_AGREEMENT = 0.8
# An 8-bit version must also take less than this share of the original's time.
_MOST_TIME = 0.95
# The seeds of the synthetic inputs that calibrate the quantisation.
_CALIBRATION_SEEDS = range(12)
# The seeds of the held-out inputs on which the two versions are compared.
_CHECK_SEEDS = range(12, 16)
# The number of lines in each synthetic input of a recogniser.
_LINES_IN_A_BATCH = 6
# A pixel of a detector's map counts as text above this probability.
_TEXT_CHANCE = 0.3
# Raise this when the conversion changes, so that cached networks are built again.
_VERSION = 2


class Recipe(NamedTuple):
    """How one kind of network is calibrated for quantisation, and checked afterwards.

    Attributes:
        draw_batch: Makes an input from a seed.
        exact_layers: How many of the first convolutions stay in floating point, because they lose
            too much in 8 bits.
        decide: Turns an output into integer decisions, which are 0 where there is no text.
    """

    draw_batch: Callable[[int], np.ndarray]
    exact_layers: int
    decide: Callable[[np.ndarray], np.ndarray]


def _batch_of_lines(seed: int) -> np.ndarray:
    return ppocr_recognition.as_batch(draw_lines(_LINES_IN_A_BATCH, seed))


DETECTOR = Recipe(
    lambda seed: ppocr_detection.as_batch(draw_scene(seed)),
    1,
    lambda maps: maps[:, 0] > _TEXT_CHANCE,
)
RECOGNIZER = Recipe(_batch_of_lines, 11, lambda chances: chances.argmax(-1))


def uses_int8() -> bool:
    """Return whether to quantise: on a processor without bf16, unless ``MMVTEXT_INT8`` is 0."""
    return openvino_precision() == "f32" and os.environ.get("MMVTEXT_INT8") != "0"


def accelerated_file(path: Path, recipe: Recipe) -> Path:
    """Build, or find in the cache, a faster version of a network with nearly the same output.

    Args:
        path: The network's ONNX file.
        recipe: ``DETECTOR`` or ``RECOGNIZER``.

    Returns:
        A file in the cache, or ``path`` itself if nothing is gained on this machine.
    """
    openvino, int8 = import_openvino(), uses_int8()
    cache_key = f"accelerated {_VERSION} {int8} {openvino.__version__}"
    saved = cache_file(path, cache_key, ".xml")

    def made() -> Path:
        if not saved.is_file():
            model = openvino_core().read_model(path)
            rewrite(model)
            if int8:
                batches = list(map(recipe.draw_batch, _CALIBRATION_SEEDS))
                quantize(model, batches, recipe.exact_layers)
            saved.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=saved.parent) as folder:
                openvino.save_model(model, Path(folder, saved.name), compress_to_fp16=False)
                for file in (saved.with_suffix(".bin"), saved):
                    os.replace(Path(folder, file.name), file)
        return saved

    def pays() -> bool:
        # There may be no cache to write to, or the network may be an unusual one.
        with suppress(InputError, OSError, RuntimeError, ValueError):
            networks = with_openvino(made()), with_openvino(path)
            batches = list(map(recipe.draw_batch, _CHECK_SEEDS))
            # Without VNNI or its like, 8 bits may be slower.
            return _agree(networks, batches, recipe) and (not int8 or _gains(networks, batches[0]))
        return False

    machine = f"{platform.node()} {os.environ.get('ONEDNN_MAX_CPU_ISA')}"
    return made() if cached_on_disk(path, f"{cache_key} {machine}", pays) else path


def _agree(networks: Sequence[Network], batches: Sequence[np.ndarray], recipe: Recipe) -> bool:
    """Whether two networks mostly decide alike, where either of them finds text."""
    first, second = (np.array([recipe.decide(run(one)) for one in batches]) for run in networks)
    either = (first != 0) | (second != 0)
    return bool((first == second)[either].sum() >= _LEAST_AGREEMENT * either.sum())


def _gains(networks: Sequence[Network], batch: np.ndarray) -> bool:
    """Whether the first of two networks is clearly the quicker."""
    quick, slow = (min(timeit.repeat(partial(run, batch), number=1, repeat=5)) for run in networks)
    return quick < _MOST_TIME * slow

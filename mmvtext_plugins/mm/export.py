"""Writing a trained detector and recogniser as ONNX models that ``mmvtext spot`` runs."""

from __future__ import annotations

import dataclasses
import inspect
import tempfile
import warnings
from pathlib import Path
from typing import Any, Sequence

import msgspec
import numpy as np
import torch
from mmengine.config import Config
from mmocr.models.textrecog.postprocessors import AttentionPostprocessor, CTCPostProcessor
from torch import nn

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.mm.inference import load_spotter
from mmvtext_plugins.mm.models.detection.detector import MapDetector
from mmvtext_plugins.mm.models.detection.postprocessors import MapPostprocessor
from mmvtext_plugins.mm.models.ppocr import PPOCRDetector, PPOCRRecognizer
from mmvtext_plugins.mm.models.spotter import VideoTextSpotter
from mmvtext_plugins.ocr.exported import (
    DETECTOR_FILE,
    RECIPE_FILE,
    RECOGNIZER_FILE,
    DetectorRecipe,
    Pixels,
    Recipe,
    RecognizerRecipe,
)
from mmvtext_plugins.ocr.model_files import models_in
from mmvtext_plugins.ocr.runtimes import import_onnxruntime, load_network
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import Owner

_OPSET = 16  # the first with RARE's grid sampling
_FILES = DETECTOR_FILE, RECOGNIZER_FILE, RECIPE_FILE


def export(
    config: PathLike,
    out: PathLike,
    *,
    checkpoint: PathLike | None = None,
    detector: PathLike | None = None,
    recognizer: PathLike | None = None,
    force: bool = False,
) -> Path:
    """Write the spotter of ``config`` as ONNX models, for ``spot --models``.

    Args:
        config: A spotter's config.
        out: The folder to write to.
        checkpoint, detector, recognizer: A checkpoint or a work folder, of the whole spotter or of
            that part. By default the weights are those that the config names.
        force: Also replace models that ``export`` did not write, or that were changed since.

    Returns:
        The folder ``out``.
    """
    out, owner = Path(out), Owner("export", force)
    claim_models(out, owner)
    settings, spotter = load_spotter(config, checkpoint, detector, recognizer)
    parts = spotter.detector, spotter.recognizer
    from_ppocr = [isinstance(part, (PPOCRDetector, PPOCRRecognizer)) for part in parts]
    if all(from_ppocr):
        write_ppocr_pair(spotter, out, owner)
    elif any(from_ppocr):
        raise InputError(
            f"{config}: PP-OCR's detector and recogniser are exported only together. "
            "`spot --models` also takes this config itself"
        )
    else:
        _trace_pair(config, settings, spotter, out, owner)
    return out


def claim_models(out: Path, owner: Owner) -> None:
    """Raise an InputError unless a folder can take a pair of models, and holds no other model.

    Args:
        out: The folder.
        owner: The command that is going to write the models.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file, where a folder is to be written")
    owner.claim(out / name for name in _FILES)
    for other in (path for kind in ("det", "rec") for path in models_in(out, kind)):
        if other.parent != out or other.name not in _FILES:
            raise InputError(f"{out}: already holds the model {other}; choose another folder")


def write_ppocr_pair(spotter: VideoTextSpotter, out: Path, owner: Owner) -> None:
    """Write PP-OCR's own graphs with the spotter's weights, so that they run as fast as before.

    Args:
        spotter: A spotter whose detector and recogniser are both PP-OCR's.
        out: The folder to write into.
        owner: The command that writes the models.
    """
    owner.claim(out / name for name in _FILES)
    (out / RECIPE_FILE).unlink(missing_ok=True)  # an earlier export's, of another kind of pair
    for name, part in ((DETECTOR_FILE, spotter.detector), (RECOGNIZER_FILE, spotter.recognizer)):
        owner.write(out / name, part.to_onnx().SerializeToString())


def _trace_pair(
    config: PathLike, settings: Config, spotter: VideoTextSpotter, out: Path, owner: Owner
) -> None:
    with needs_extra("export"):
        import onnx  # noqa: F401

        import_onnxruntime()
    with located(config):
        recipe = Recipe(
            1,
            _detector_recipe(spotter.detector, settings),
            _recognizer_recipe(spotter.recognizer, spotter.crop_steps),
        )
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export", dir=out) as scratch:
        staged, noise = Path(scratch), np.random.default_rng(0).integers
        frames = [noise(0, 256, (*size, 3), np.uint8) for size in ((64, 96), (160, 128))]
        batches = [recipe.detector.pixels.batch([frame]) for frame in frames]
        _write(spotter.detector.network(), batches, staged / DETECTOR_FILE, (0, 2, 3))

        lines = [
            [noise(0, 256, (32, width, 3), np.uint8)] * count
            for count, width in ((1, 128), (3, 240))
        ]
        batches = [
            recipe.recognizer.pixels.batch(list(map(recipe.recognizer.resized, same)))
            for same in lines
        ]
        is_fixed = len(set(recipe.recognizer.widths)) == 1
        _write(spotter.recognizer, batches, staged / RECOGNIZER_FILE, (0,) if is_fixed else (0, 3))

        (staged / RECIPE_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(recipe)))
        # The recipe goes first and comes last, so a kill never leaves a mixed pair that loads.
        owner.claim(out / name for name in _FILES)
        (out / RECIPE_FILE).unlink(missing_ok=True)
        for name in _FILES:
            owner.write(out / name, (staged / name).read_bytes())


def _write(network: nn.Module, batches: list[np.ndarray], path: Path, free: Sequence[int]) -> None:
    """Trace with the first batch, and check every batch, so that no size is baked in."""
    tracing = (
        {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    )
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # of tracing in general; the check below is what counts
        torch.onnx.export(
            network,
            (torch.from_numpy(batches[0]),),
            str(path),
            input_names=["pixels"],
            output_names=["output"],
            dynamic_axes={"pixels": {axis: f"axis{axis}" for axis in free}},
            opset_version=_OPSET,
            **tracing,  # type: ignore[arg-type]
        )
        exported = load_network(path, "onnxruntime")
        for batch in batches:
            wanted = network(torch.from_numpy(batch)).numpy()
            # An attention decoder in torch stops once every line has ended.
            if not np.allclose(exported(batch)[:, : wanted.shape[1]], wanted, rtol=1e-2, atol=1e-2):
                raise InputError(f"as {path.name}, this network gives other outputs than in torch")


def _pixels(model: Any, steps: Sequence[Any]) -> Pixels:
    preprocessor = model.data_preprocessor
    channels: Any = "rgb" if preprocessor._channel_conversion else "bgr"
    if any(str(step.get("color_type")).startswith("grayscale") for step in steps):
        channels = "gray"
    mean, std = (
        getattr(preprocessor, name, torch.tensor(plain)).flatten().tolist()
        for name, plain in (("mean", 0.0), ("std", 1.0))
    )
    return Pixels(channels, mean, std, preprocessor.pad_size_divisor)


def _resizing(steps: Sequence[Any], part: str, known: dict[str, set[str]]) -> Any:
    """Return the pipeline's one resizing step, or raise an error if a recipe cannot hold it."""
    changes = [step for step in steps if not str(step["type"]).startswith(("Load", "Pack"))]
    if len(changes) != 1 or not set(changes[0]) <= {"type", *known.get(changes[0]["type"], ())}:
        raise InputError(
            f"to be exported, the {part}'s test pipeline may only load, do one plain "
            f"{' or '.join(known)}, and pack"
        )
    return changes[0]


def _detector_recipe(detector: Any, config: Config) -> DetectorRecipe:
    if not isinstance(detector, MapDetector) or not isinstance(
        detector.det_head.postprocessor, MapPostprocessor
    ):
        raise InputError(
            "to be exported, the detector must be a MapDetector with a DBQuadPostprocessor, "
            "PSEQuadPostprocessor or EASTPostprocessor. These load MMOCR's own checkpoints too"
        )
    steps, postprocessor = config.test_dataloader.dataset.pipeline, detector.det_head.postprocessor
    resize = _resizing(steps, "detector", {"Resize": {"scale", "keep_ratio"}})
    if not resize.get("keep_ratio"):
        raise InputError("to be exported, the detector's Resize must have keep_ratio=True")
    settings = dataclasses.asdict(postprocessor.decoder)
    kind: Any = postprocessor.kind
    return DetectorRecipe(_pixels(detector, steps), resize["scale"], kind, settings)


def _recognizer_recipe(recognizer: Any, steps: Sequence[Any]) -> RecognizerRecipe:
    postprocessor = recognizer.decoder.postprocessor
    if type(postprocessor) not in (CTCPostProcessor, AttentionPostprocessor):
        raise InputError("to be exported, the recogniser must decode by CTC or by attention")
    known = {
        "Resize": {"scale", "keep_ratio"},
        "RescaleToHeight": {"height", "min_width", "max_width", "width_divisor"},
    }
    resize = _resizing(steps, "recogniser", known)
    if resize.get("keep_ratio"):
        raise InputError("to be exported, the recogniser must keep its ratio by RescaleToHeight")
    if resize["type"] == "Resize":
        height, widths = resize["scale"][1], (resize["scale"][0],) * 2
    else:
        height = resize["height"]
        widths = resize.get("min_width") or 1, resize.get("max_width") or 1 << 20
    dictionary, silent = postprocessor.dictionary, postprocessor.ignore_indexes
    return RecognizerRecipe(
        _pixels(recognizer, steps),
        height,
        widths,
        resize.get("width_divisor", 1),
        ["" if code in silent else character for code, character in enumerate(dictionary.dict)],
        None if isinstance(postprocessor, CTCPostProcessor) else dictionary.end_idx,
    )

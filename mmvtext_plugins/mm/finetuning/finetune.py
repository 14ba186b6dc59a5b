"""The steps of ``finetune``: score, train, choose, and write the models."""

from __future__ import annotations

import copy
import math
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.mm.configs import read_config
from mmvtext_plugins.mm.devices import usable_device
from mmvtext_plugins.mm.export import claim_models, write_ppocr_pair
from mmvtext_plugins.mm.finetuning import validation
from mmvtext_plugins.mm.finetuning.holdout import HeldOutFrame, Holdout, hold_out
from mmvtext_plugins.mm.finetuning.result import Tuned
from mmvtext_plugins.mm.finetuning.training import Stage, Trained, train
from mmvtext_plugins.mm.finetuning.validation import Boxes, LineQuality, Quality
from mmvtext_plugins.mm.inference import build_spotter
from mmvtext_plugins.mm.models.spotter import VideoTextSpotter
from mmvtext_plugins.ocr.exported import DETECTOR_FILE, RECOGNIZER_FILE
from mmvtext_plugins.ocr.model_files import chosen_source, find_model_file
from mmvtext_plugins.runtime.files import PathLike, fingerprint, write_atomically
from mmvtext_plugins.runtime.ownership import Owner
from mmvtext_plugins.runtime.parallel import progress
from mmvtext_plugins.runtime.shipped import shipped

_WORK_FOLDER, _RESULT_FILE = ".finetune", "result.json"
# Shares of the time: for scoring the pretrained pair, and of the training for the recogniser.
_SCORING_SHARE, _RECOGNIZER_SHARE = 0.04, 0.2
_LEAST_SCORED_FRAMES = 4
# The end scores three pairs, and takes about this many times as long as scoring one did.
_CHOOSING_COST = 2.5
_WRITING_SECONDS, _LEAST_TRAINING_SECONDS = 5, 4
# The most samples that a network is trained on: for each different line, and for any dataset.
_SAMPLES = {"recognizer": (15, 480), "detector": (40, 1200)}
# With more frames than this, cutting every line out beforehand takes longer than it saves.
_MOST_FRAMES_IN_MEMORY = 2000


class _Baseline(NamedTuple):
    """The results of the pretrained pair, on the held-out frames that there was time to score."""

    frames: list[HeldOutFrame]
    boxes: list[Boxes]
    quality: Quality
    lines: LineQuality


class _Finished(msgspec.Struct):
    """The saved record of a finished run, which prevents the same run from being repeated."""

    identity: str
    result: Tuned


def finetune(
    data: PathLike,
    out: PathLike,
    *,
    minutes: float = 20,
    models: PathLike | None = None,
    encoding: str | None = None,
    force: bool = False,
    started: float | None = None,
) -> Tuned:
    """Fine-tune the pretrained detector and recogniser on labelled videos or photographs.

    Some of the data is held out. Each network is kept only if it beats the pretrained one there.
    A run that was stopped goes on when it is called again, and a finished one is not repeated.

    Args:
        data: The dataset's folder. Its test split, if it has one, is not read.
        out: The folder to write the models to, which then serves as ``models`` for ``spot``.
        minutes: The time limit for the whole run.
        models: The PP-OCR pair to start from. The default is ``$MMVTEXT_MODELS`` if that is set,
            and otherwise PP-OCR's small models.
        encoding: The encoding of the label files, if it is not UTF-8.
        force: Also replace models that ``finetune`` did not write, or that were changed since.
        started: The value of ``time.monotonic()`` from which the minutes count. The default is now.

    Returns:
        The scores before and after, and what was chosen.
    """
    if not 0 < minutes < math.inf:
        raise InputError(f"the minutes are a number above 0, not {minutes!r}")
    deadline = (time.monotonic() if started is None else started) + 60 * minutes
    root, out, owner = Path(data).expanduser().absolute(), Path(out), Owner("finetune", force)
    claim_models(out, owner)
    holdout, source = hold_out(root, encoding), chosen_source(models)
    spotter = _pretrained_spotter(source)
    networks = (fingerprint(find_model_file(source, kind)) for kind in ("det", "rec"))
    identity, work = " ".join([holdout.identity, *networks]), out / _WORK_FOLDER
    earlier = _earlier_result(out, owner, f"{identity} {minutes:g}")
    if earlier:
        return earlier

    scoring_began = time.monotonic()
    baseline = _score_pretrained(spotter, holdout, 60 * minutes * _SCORING_SHARE)
    end = deadline - _CHOOSING_COST * (time.monotonic() - scoring_began) - _WRITING_SECONDS
    seconds = end - time.monotonic()
    if seconds < _LEAST_TRAINING_SECONDS:
        needed = minutes + (_LEAST_TRAINING_SECONDS - seconds) / 60
        raise InputError(
            f"{minutes:g} minutes leave no time for training: loading and scoring need about "
            f"{needed:.1f}. Give it more with --minutes"
        )
    dataset = {"data_root": str(root), "split": "trainval", "encoding": encoding}
    stages = _stages(holdout, dataset, source, identity)
    recognizer = train(stages["recognizer"], work, _RECOGNIZER_SHARE * seconds, end)
    detector = train(stages["detector"], work, seconds - recognizer.seconds, end)

    spotter, result = _choose(spotter, baseline, detector, recognizer, holdout, out)
    write_ppocr_pair(spotter, out, owner)
    shutil.rmtree(work)
    finished = _Finished(f"{identity} {minutes:g}", result)
    write_atomically(work / _RESULT_FILE, msgspec.json.encode(finished))
    return result


def _pretrained_spotter(source: str) -> VideoTextSpotter:
    configs = shipped("configs")
    config = read_config(configs / "ppocr_mmvtext.py", {"model.detector.source": source})
    reader = read_config(configs / "ppocr_rec_mmvtext.py", {"model.source": source})
    config.model.recognizer = {"model": reader.model, "test_pipeline": reader.test_pipeline}
    spotter: VideoTextSpotter = build_spotter(config).to(usable_device())
    return spotter


def _earlier_result(out: Path, owner: Owner, identity: str) -> Tuned | None:
    with suppress(OSError, msgspec.DecodeError):
        saved = (out / _WORK_FOLDER / _RESULT_FILE).read_bytes()
        finished = msgspec.json.decode(saved, type=_Finished)
        models = out / DETECTOR_FILE, out / RECOGNIZER_FILE
        if finished.identity == identity and all(map(owner.owns, models)):
            finished.result.folder = str(out)
            finished.result.notes.append("This was done before, with the same data and time.")
            return finished.result
    return None


def _score_pretrained(spotter: VideoTextSpotter, holdout: Holdout, seconds: float) -> _Baseline:
    decoder, end = spotter.detector.det_head.postprocessor.decoder, time.monotonic() + seconds
    frames, boxes, results, lines = [], [], [], []
    with progress(holdout.frames, "scoring the pretrained pair", None, "frame") as waiting:
        for frame in waiting:
            frames.append(frame)
            boxes.append(validation.detect(spotter, frame))
            results.append(validation.read(spotter, frame, boxes[-1][decoder.unclip_ratio]))
            lines.append(validation.read_labelled_lines(spotter, frame))
            if time.monotonic() > end and len(frames) >= _LEAST_SCORED_FRAMES:
                break
    quality = validation.quality(frames, results, decoder.min_text_score)
    return _Baseline(frames, boxes, quality, validation.line_quality(frames, lines))


def _stages(
    holdout: Holdout, dataset: dict[str, Any], source: str, identity: str
) -> dict[str, Stage]:
    def stage(part: str, config: str, **settings: Any) -> Stage:
        settings.update(dataset, filter_cfg={"exclude": holdout.names})
        options = {f"train_dataloader.dataset.{key}": value for key, value in settings.items()}
        per_line, least = _SAMPLES[part]
        samples = max(per_line * holdout.training_lines, least)
        return Stage(part, config, {**options, "model.source": source}, samples, identity)

    in_memory = holdout.training_frames <= _MOST_FRAMES_IN_MEMORY
    return {
        # A run of minutes reads too few of a large dataset's lines to gain from the disk cache.
        "recognizer": stage("recognizer", "ppocr_rec_mmvtext.py", in_memory=in_memory, cache_gb=0),
        "detector": stage("detector", "ppocr_det_mmvtext.py"),
    }


def _choose(
    pretrained: VideoTextSpotter,
    baseline: _Baseline,
    detector: Trained,
    recognizer: Trained,
    holdout: Holdout,
    out: Path,
) -> tuple[VideoTextSpotter, Tuned]:
    """Choose the better recogniser, and then the better detector with its best thresholds."""
    frames, kept = baseline.frames, []
    usual = pretrained.detector.det_head.postprocessor.decoder
    chosen = copy.deepcopy(pretrained)
    chosen.detector.load_state_dict(detector.weights)
    chosen.recognizer.load_state_dict(recognizer.weights)
    boxes, readings = [], []
    for frame in progress(frames, "scoring the tuned pair", None, "frame"):
        boxes.append(validation.detect(chosen, frame))
        readings.append(validation.read_labelled_lines(chosen, frame))

    lines = validation.line_quality(frames, readings)
    if sum(lines) > sum(baseline.lines):
        kept.append("recognizer")
    else:
        chosen.recognizer, lines = pretrained.recognizer, baseline.lines
    as_trained = chosen.detector.det_head.postprocessor.decoder
    decoder, quality = validation.best_decoder(chosen, frames, boxes, as_trained)
    untuned = validation.best_decoder(chosen, frames, baseline.boxes, usual)
    if quality.mean > untuned[1].mean:
        kept.insert(0, "detector")
    else:
        chosen.detector, (decoder, quality) = pretrained.detector, untuned
    if quality.mean < baseline.quality.mean:  # better on labelled boxes, but not on the detector's
        chosen, kept, decoder = pretrained, [], usual
        quality, lines = baseline.quality, baseline.lines
    chosen.detector.det_head.postprocessor.decoder = decoder

    result = Tuned(
        str(out),
        _scores(baseline.quality, baseline.lines),
        _scores(quality, lines),
        holdout.names,
        len(frames),
        validation.count_lines(frames),
        kept,
        {"detector": detector.steps, "recognizer": recognizer.steps},
        decoder.min_text_score,
        decoder.unclip_ratio,
        [f"Training met {what}: {count:,}" for what, count in recognizer.counts.items()],
    )
    return chosen, result


def _scores(quality: Quality, lines: LineQuality) -> dict[str, float]:
    return {"DET_F": quality.detection, "TEXT_F": quality.spotting, "REC_ACC": lines.accuracy}

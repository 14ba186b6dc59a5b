"""Fit the coefficients in ``mmvtext_plugins/spotting/finish/plausibility.py``, and print them.

Each line or word that ``spot`` considers is an example. It is right on the frames for which TID_F1
credits it, and wrong on its other scored frames. All that is read in a video with no text is wrong.
"""

from __future__ import annotations

import argparse
import dataclasses
from pathlib import Path
from typing import Iterator

import numpy as np
from scipy.optimize import minimize

from mmvtext_plugins import TextTable, load_models, read_labels
from mmvtext_plugins.evaluation.error_analysis import CREDITED, UNSCORED, find_causes
from mmvtext_plugins.evaluation.matching import match_tracks
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.evaluation.scene import Scene
from mmvtext_plugins.ocr.models import Models
from mmvtext_plugins.spotting.finish.plausibility import Measures
from mmvtext_plugins.spotting.options import Options
from mmvtext_plugins.spotting.settings import FinishSettings, Settings
from mmvtext_plugins.spotting.video import Spotting

# No example counts for more than this many frames. The penalty is on standardised coefficients.
FULL_WEIGHT_FRAMES, PENALTY = 30, 5.0


def examples(video: Path, truth: TextTable | None, words: bool, models: Models) -> Iterator[list]:
    """Each candidate's measures, followed by its weights as a right and as a wrong example."""
    settings = dataclasses.replace(Settings(), finish=FinishSettings(0.0, words=words))
    spotted = Spotting(video, models, Options(words=words), settings=settings).run()
    result = spotted.table()
    truth = TextTable.of(labelled_frames=result.labelled_frames) if truth is None else truth
    scene = Scene(truth, result, get_protocol("paper"))
    causes = find_causes(scene, True, match_tracks(scene.task(True))).result
    for track in spotted.tracks:
        scored = causes[(result.track == track.id) & (causes != UNSCORED)]
        if track.parts and len(scored):
            right = np.mean(scored == CREDITED)
            weight = min(len(scored) / FULL_WEIGHT_FRAMES, 1)
            yield [*track.parts[0].measures, weight * right, weight * (1 - right)]


def fit(rows: np.ndarray) -> tuple[float, np.ndarray]:
    """The bias and the weights of a logistic regression."""
    measures, (right, wrong) = rows[:, :-2], rows[:, -2:].T
    mean, spread = measures.mean(0), measures.std(0) + 1e-9

    def loss(coefficients: np.ndarray) -> float:
        odds = coefficients[0] + (measures - mean) / spread @ coefficients[1:]
        misfit = right @ np.logaddexp(0, -odds) + wrong @ np.logaddexp(0, odds)
        return float(misfit + PENALTY * np.square(coefficients[1:]).sum())

    coefficients = minimize(loss, np.zeros(1 + len(mean))).x
    weights = coefficients[1:] / spread
    return coefficients[0] - weights @ mean, weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, meaning in (("words", "word by word"), ("lines", "line by line")):
        parser.add_argument(
            f"--{name}",
            nargs=2,
            type=Path,
            metavar=("VIDEOS", "LABELS"),
            required=True,
            help=f"folders of videos and of their labels, which go {meaning}",
        )
    parser.add_argument("--empty", nargs="*", type=Path, default=[], help="videos with no text")
    arguments, models = parser.parse_args(), load_models()
    rows = [row for video in arguments.empty for row in examples(video, None, True, models)]
    for words, (videos, labels) in ((True, arguments.words), (False, arguments.lines)):
        for truth in read_labels(labels):
            rows += examples(next(videos.glob(f"{truth.name}.*")), truth, words, models)
    bias, weights = fit(np.array(rows))
    named = ", ".join(f"{name}={value:.2f}" for name, value in zip(Measures._fields, weights))
    print(f"# From {len(rows)} examples.\nBIAS = {bias:.2f}\nWEIGHTS = Measures({named})")


if __name__ == "__main__":
    main()

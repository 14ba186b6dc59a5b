"""The peer: TrackEval's CLEAR and Identity, fed by vectorised shapely, under the paper protocol.

Usage: trackeval_peer.py GT PRED. Prints IDF1 and TID_F1.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from trackeval.metrics import CLEAR, Identity

from mmvtext_plugins.core.text import is_unreadable, normalize


def columns(frames: dict[str, list[dict[str, Any]]], keys: list[str]) -> dict[str, Any]:
    boxes = [box for key in keys for box in frames.get(key, ())]
    points = np.array([box["points"] for box in boxes], float).reshape(-1, 4, 2)
    hulls = shapely.convex_hull(shapely.linestrings(points))
    texts = [box.get("ID_transcription", "###") for box in boxes]
    texts = [
        box["transcription"] if is_unreadable(text) else text for box, text in zip(boxes, texts)
    ]
    return {
        "hull": hulls,
        "area": shapely.area(hulls),
        "id": np.unique([int(box["ID"]) for box in boxes], return_inverse=True)[1],
        "text": np.array(list(map(normalize, texts)), object),
        "ignored": np.array([is_unreadable(box["transcription"]) for box in boxes], bool),
        "edges": np.cumsum([0, *(len(frames.get(key, ())) for key in keys)]),
    }


def score(truth_file: Path, result_file: Path) -> list[dict[str, Any]]:
    frames = json.loads(truth_file.read_text())
    truth, result = (
        columns(frames, list(frames)),
        columns(json.loads(result_file.read_text()), list(frames)),
    )
    true_ids, predicted_ids, overlaps, with_text = [], [], [], []
    for frame in range(len(frames)):
        a, b = (slice(*side["edges"][frame : frame + 2]) for side in (truth, result))
        shared = np.zeros((a.stop - a.start, b.stop - b.start))
        if shared.size:  # only pairs that touch are clipped
            i, j = shapely.STRtree(result["hull"][b]).query(truth["hull"][a])
            shared[i, j] = shapely.area(
                shapely.intersection(truth["hull"][a][i], result["hull"][b][j])
            )
        iou = shared / np.maximum(truth["area"][a, None] + result["area"][b] - shared, 1e-9)
        real = ~truth["ignored"][a]
        kept = ~(shared[~real] > result["area"][b] / 2).any(0) | (iou[real] >= 0.5).any(0)
        true_ids.append(truth["id"][a][real])
        predicted_ids.append(result["id"][b][kept])
        overlaps.append(iou[real][:, kept])
        with_text.append(overlaps[-1] * (truth["text"][a][real, None] == result["text"][b][kept]))
    data = {
        "num_timesteps": len(frames),
        "gt_ids": true_ids,
        "tracker_ids": predicted_ids,
        "num_gt_ids": truth["id"].max() + 1,
        "num_tracker_ids": result["id"].max() + 1,
        "num_gt_dets": sum(map(len, true_ids)),
        "num_tracker_dets": sum(map(len, predicted_ids)),
    }
    metrics = CLEAR({"PRINT_CONFIG": False}), Identity({"PRINT_CONFIG": False})
    return [
        {
            key: value
            for metric in metrics
            for key, value in metric.eval_sequence({**data, "similarity_scores": scores}).items()
        }
        for scores in (overlaps, with_text)
    ]


if __name__ == "__main__":
    videos = [
        score(file, Path(sys.argv[2], file.name))
        for file in sorted(Path(sys.argv[1]).glob("*.json"))
    ]
    for task in zip(*videos):
        found, missed, false = (
            sum(video[key] for video in task) for key in ("IDTP", "IDFN", "IDFP")
        )
        print(2 * found / (2 * found + missed + false))

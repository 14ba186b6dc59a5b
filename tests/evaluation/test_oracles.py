import motmetrics
import numpy as np
import pytest
import shapely
from support import random_scene

from mmvtext_plugins import evaluate, to_motmetrics

THEIR_NAME = {
    "MOTA": "mota",
    "MOTP": "motp",
    "IDF1": "idf1",
    "MT": "mostly_tracked",
    "PT": "partially_tracked",
    "ML": "mostly_lost",
    "FP": "num_false_positives",
    "FN": "num_misses",
    "IDSW": "num_switches",
    "Frag": "num_fragmentations",
}


def assert_equal(accumulator, scores, with_text):
    theirs = motmetrics.metrics.create().compute(accumulator, metrics=list(THEIR_NAME.values()))
    for key, name in THEIR_NAME.items():
        ours = ("TID_F1" if key == "IDF1" else f"{key}_T") if with_text else key
        assert scores[ours] == pytest.approx(theirs[name].iloc[0], abs=1e-9), key


@pytest.mark.parametrize("with_text", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_paper_protocol_equals_shapely_and_motmetrics(seed, with_text):
    truth, result = random_scene(seed)
    accumulator = motmetrics.MOTAccumulator()
    for frame in truth.labelled_frames:
        true, found = truth[truth.frame == frame], result[result.frame == frame]
        a, b = (
            np.array([shapely.MultiPoint(quad).convex_hull for quad in rows.quad], object)
            for rows in (true, found)
        )
        shared = shapely.area(shapely.intersection(a[:, None], b))
        iou = shared / (shapely.area(a)[:, None] + shapely.area(b) - shared)
        real = np.array([text != "###" for text in true.text], bool)
        kept = ~(shared[~real] > shapely.area(b) / 2).any(0) | (iou[real] >= 0.5).any(0)
        allowed = iou >= 0.5
        if with_text:
            allowed &= np.array(list(true.text), object)[:, None] == np.array(
                list(found.text), object
            )
        cost = np.where(allowed, 1 - iou, np.nan)[real][:, kept]
        accumulator.update(true.track[real], found.track[kept], cost, frame)
    assert_equal(accumulator, evaluate(truth, result).overall, with_text)


@pytest.mark.parametrize("with_text", [False, True])
@pytest.mark.parametrize("protocol", ["paper", "mmvtext"])
def test_the_accumulator_holds_the_same_events(protocol, with_text):
    truth, result = random_scene(3)
    (accumulator,) = to_motmetrics(truth, result, protocol, with_text=with_text).values()
    assert_equal(accumulator, evaluate(truth, result, protocol).overall, with_text)
    assert "MATCH" in set(accumulator.mot_events.Type)

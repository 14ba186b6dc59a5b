"""The scores that the MMVText paper reports, as fractions under our keys."""

from __future__ import annotations

from typing import Sequence

TEST_VIDEOS, TEST_FRAMES = 179, 369_799


def _rows(keys: str, rows: dict[str, Sequence[float]]) -> dict[str, dict[str, float]]:
    return {name: dict(zip(keys.split(), values)) for name, values in rows.items()}


DETECTORS = _rows(
    "DET_P DET_R DET_F MOTP MOTA IDP IDR IDF1 GT MT ML",
    {
        "east": (0.522, 0.381, 0.441, 0.275, -0.301, 0.235, 0.229, 0.232, 48321, 9680, 35802),
        "psenet": (0.743, 0.652, 0.695, 0.112, 0.334, 0.347, 0.267, 0.299, 48321, 12755, 33410),
        "dbnet": (0.772, 0.645, 0.703, 0.102, 0.438, 0.337, 0.299, 0.317, 48321, 14958, 31444),
    },
)
RECOGNIZERS = _rows(
    "REC_ACC_CH REC_ACC_AN REC_ACC_ALL",
    {
        "crnn pretrained": (0.260, 0.321, 0.232),
        "crnn fine_tuned": (0.332, 0.471, 0.386),
        "rare pretrained": (0.252, 0.342, 0.235),
        "rare fine_tuned": (0.356, 0.457, 0.402),
        "grcnn pretrained": (0.231, 0.398, 0.267),
        "grcnn fine_tuned": (0.356, 0.492, 0.403),
    },
)
PAIRS = _rows(
    "TID_P TID_R TID_F1 MOTA_T MOTP_T MT_T ML_T",
    {
        "east crnn paper": (0.053, 0.051, 0.052, -0.835, 0.173, 1564, 45963),
        "east rare paper": (0.030, 0.036, 0.032, -1.130, 0.173, 1265, 47104),
        "psenet crnn paper": (0.147, 0.098, 0.118, -0.300, 0.197, 3790, 42957),
        "psenet rare paper": (0.152, 0.104, 0.124, -0.280, 0.201, 3821, 42417),
        "dbnet crnn paper": (0.156, 0.096, 0.119, -0.284, 0.230, 3356, 43246),
        "dbnet rare paper": (0.201, 0.152, 0.173, -0.293, 0.150, 4230, 39650),
    },
)
